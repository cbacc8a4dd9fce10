import asyncio
import gzip
import json
import os
import signal
import subprocess
import tracemalloc

import pytest

from taskwarden.plugin import LARGEST_MESSAGE, Rejected
from taskwarden.site import build_listener
from taskwarden_listeners.file import BYTES_AT_ONCE
from tests.fixtures.daemon import TASKWARDEN, clean_environment, event, taskwarden, write_settings
from tests.listeners.support import Desk, listening, numbered, padded


async def lines_of(path, content):
    path.write_bytes(content)
    desk = Desk()
    await build_listener("file", {"path": path}).listen(desk, asyncio.Event())
    return desk


async def test_replay_reads_a_file_as_windows_saves_it(office, tmp_path):
    a, b, c, d = [await office.task() for _ in range(4)]
    lines = [b"\xef\xbb\xbf" + event(a), b"", b"  ", b"[%s,%s]" % (event(b), event(c)), event("x", "OTHER"), event(d)]
    name = os.fsdecode("事件.jsonl".encode("gbk"))
    (tmp_path / name).write_bytes(b"\r\n".join(lines))
    write_settings(tmp_path, office.url)

    done = taskwarden(tmp_path, "replay", name)

    assert (done.returncode, done.stdout, done.stderr) == (0, "Lines 6, allocated 4.\n", "")
    assert [await office.engine.assignee(task) for task in (a, b, c, d)] == ["u1001", "u1002"] * 2


async def test_each_bad_line_is_one_dead_letter_however_often_it_is_replayed(office, tmp_path):
    at_limit, over, last = [await office.task() for _ in range(3)]
    lines = [b"{oops", padded(at_limit, LARGEST_MESSAGE), padded(over, LARGEST_MESSAGE + 1), event(last)]
    (tmp_path / "e.jsonl").write_bytes(b"\r\n".join(lines))
    write_settings(tmp_path, office.url)

    first, second = (taskwarden(tmp_path, "replay", "e.jsonl", "--json") for _ in range(2))

    assert (first.returncode, second.returncode, json.loads(first.stdout)["unreadable"]) == (1, 1, 2)
    assert await office.is_allocated(at_limit, last)
    assert not await office.is_allocated(over)
    broken, oversized = await office.letters()
    assert (broken["origin"], broken["body"]) == ("e.jsonl:1", b"{oops")
    assert (oversized["origin"], oversized["body"]) == ("e.jsonl:3", lines[2][: 64 * 1024])
    assert "16,777,217 bytes" in oversized["cause"]


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b""])
@pytest.mark.parametrize("size", [BYTES_AT_ONCE - 1, LARGEST_MESSAGE - 1, LARGEST_MESSAGE, LARGEST_MESSAGE + 1])
async def test_a_line_is_measured_without_its_ending(tmp_path, size, ending):
    [message] = (await lines_of(tmp_path / "e", b"x" * size + ending)).messages
    assert (message.size, len(message.body)) == (size, min(size, LARGEST_MESSAGE))


async def test_lines_keep_their_order_and_numbers_across_chunks(tmp_path):
    desk = await lines_of(tmp_path / "e", b"\r\n".join(numbered(9000)) + b"\r\n")
    assert desk.bodies == numbered(9000)
    assert desk.messages[-1].origin == "e:9000"


async def test_an_endless_line_is_not_held(tmp_path):
    with (tmp_path / "e").open("wb") as file:
        file.write(b"text")
        file.truncate(10 * LARGEST_MESSAGE)
    tracemalloc.start()
    async with listening("file", {"path": tmp_path / "e"}) as desk:
        await desk.listener
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [message.size for message in desk.messages] == [10 * LARGEST_MESSAGE]
    assert peak < 3 * LARGEST_MESSAGE


EVENT = {"type": "TASK_CREATED", "taskId": "a"}


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (json.dumps(EVENT, indent=2).encode(), "over several lines"),
        (b"\xef\xbb\xbf\r\n" + json.dumps([EVENT], indent=2).encode(), "over several lines"),
        (b'[ {\n  "type" : "TASK_CREATED"\n} ]', "over several lines"),
        (b"[%s,\n%s]" % (event("a"), event("b")), "over several lines"),
        (json.dumps(EVENT).encode("utf-16"), "UTF-16"),
        (json.dumps(EVENT).encode("utf-16-le"), "not UTF-8"),
        (gzip.compress(event("a"), mtime=0), "compressed"),
    ],
)
async def test_a_file_of_another_kind_is_refused_whole(tmp_path, content, complaint):
    with pytest.raises(Rejected, match=complaint):
        await lines_of(tmp_path / "e", content)


async def test_a_pretty_printed_file_gives_one_sentence_and_no_dead_letter(office, tmp_path):
    (tmp_path / "e.json").write_text(json.dumps([EVENT] * 5, indent=2))
    write_settings(tmp_path, office.url)
    done = taskwarden(tmp_path, "replay", "e.json")
    assert (done.returncode, done.stderr.count("\n"), await office.letters()) == (1, 1, [])
    assert done.stderr.startswith("e.json spreads its JSON over several lines")


@pytest.mark.parametrize(("name", "ending", "status"), [("-", "close", 0), ("/dev/stdin", "signal", 1)])
async def test_a_pipe_is_handled_as_it_comes(office, tmp_path, name, ending, status):
    write_settings(tmp_path, office.url)
    reading, writing = os.pipe()  # the loop's own PIPE is a socket, which has no /dev/stdin
    child = await asyncio.create_subprocess_exec(
        TASKWARDEN, "replay", name, cwd=tmp_path, env=clean_environment(), stdin=reading, stdout=subprocess.PIPE
    )
    try:
        for _ in range(2):
            task = await office.task()
            os.write(writing, event(task) + b"\n")
            await office.allocated(task)
        if ending == "signal":
            child.send_signal(signal.SIGTERM)
            await asyncio.wait_for(child.wait(), 10)
    finally:
        os.close(writing)
    assert (await child.stdout.read(), await child.wait()) == (b"Lines 2, allocated 2.\n", status)
    assert os.get_blocking(reading), "a shell shares its terminal with us, and would be left unable to read"
    os.close(reading)


async def test_a_named_pipe_waits_for_its_writer(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    async with listening("file", {"path": tmp_path / "pipe"}) as desk:
        await asyncio.to_thread((tmp_path / "pipe").write_bytes, event("a"))
        await desk.listener
    assert desk.bodies == [event("a")]


async def test_check_names_a_missing_file(tmp_path):
    with pytest.raises(Rejected, match="No such file"):
        await build_listener("file", {"path": tmp_path / "e"}).check()
