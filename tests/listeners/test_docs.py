import asyncio
import re
import tomllib

from tests.fixtures import manual
from tests.fixtures.daemon import event, eventually, site_for
from tests.listeners.support import Desk

PAGE = "events.md"


def test_the_examples_are_valid_and_every_setting_is_listed(monkeypatch):
    examples = [block for block in manual.examples(PAGE, "toml") if "listeners" in tomllib.loads(block)]
    assert len(examples) == 3
    for example in examples:
        with monkeypatch.context() as environment:
            for variable in re.findall(r"TASKWARDEN_\w+", example):
                environment.setenv(variable, "007")
            [listener] = site_for("postgresql://unused", example).listeners.values()
        assert [name for name, _ in listener.settings if f"`{name}`" not in manual.page(PAGE)] == []


async def test_the_example_listener_works(tmp_path):
    [source], module = manual.examples(PAGE, "python"), {"__name__": "spool"}
    exec(source, module)
    kind, desk, stop = module["SpoolListener"], Desk(), asyncio.Event()
    (tmp_path / "a.json").write_bytes(event("a"))
    listening = asyncio.create_task(kind(kind.Settings(folder=tmp_path)).listen(desk, stop))
    await eventually(lambda: not (tmp_path / "a.json").exists())
    stop.set()
    await listening
    assert desk.bodies == [event("a")]
