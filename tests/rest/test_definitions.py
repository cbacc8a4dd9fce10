import pytest

from stack.bpmn import UserTask, process
from taskwarden.engine import definitions
from taskwarden.engine.definitions import Definitions, with_listeners
from taskwarden.engine.layout import probe
from taskwarden.model.bpmn import read_process

MODEL = process("claim", UserTask("first"), UserTask("审核", listener=True))


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "GBK", "GB2312", "GB18030"])
def test_a_listener_is_found_in_any_encoding(encoding):
    model = f'<?xml version="1.0" encoding="{encoding}"?>\n{MODEL}'.encode(encoding)
    assert read_process(model, "claim").listeners == "has an assignment listener on 审核"


@pytest.mark.parametrize(
    ("model", "found"),
    [
        ("\ufeff" + MODEL, True),
        (MODEL.replace('"assignment"', '"all"'), True),
        (MODEL.replace("activiti:", "ns0:").replace("xmlns:activiti", "xmlns:ns0"), True),
        (MODEL.replace('"assignment"', '"complete"'), False),
        (MODEL.replace("<extensionElements>", "<!--").replace("</extensionElements>", "-->"), False),
        (MODEL.replace('<process id="claim"', '<process id="claim"/><process id="other"'), False),
    ],
    ids=["byte order mark", "all", "own prefix", "other event", "comment", "other process"],
)
def test_only_this_process_and_these_events_count(model, found):
    assert bool(read_process(model.encode(), "claim").listeners) is found


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (MODEL.encode(), "has an assignment listener on 审核"),
        (b"<definitions", "cannot be read"),
        (b'<?xml version="1.0" encoding="unheard-of"?><definitions/>', "cannot be read"),
        (b'<!DOCTYPE d [<!ENTITY e "assignment">]><definitions/>', "cannot be read"),
        (b"<definitions/>", "is not in its model's file"),
        (b"<definitions/>".ljust(5001), "too large"),
    ],
    ids=["listener", "broken", "unknown encoding", "entity", "other process", "large"],
)
async def test_a_model_is_read_once_and_counts_as_listened_if_it_cannot_be(engine, monkeypatch, model, words):
    monkeypatch.setattr(definitions, "LARGEST_MODEL", 5000)
    pool = engine.pool
    await pool.execute("insert into act_re_procdef values ('claim:1', 'claim', 1, '', 'd1', 'claim.bpmn')")
    await pool.execute("insert into act_ge_bytearray values ('b1', 1, 'claim.bpmn', 'd1', $1)", model)
    known = Definitions(await probe(pool, "public", engine.zone))
    assert words in with_listeners(models := await known.read(pool, ["claim:1"]))["claim:1"]
    assert await known.read(None, ["claim:1"]) == models


@pytest.mark.parametrize("loss", ["delete from act_ge_bytearray", "update act_ge_bytearray set bytes_ = null"])
async def test_a_model_whose_bytes_are_missing_counts_as_listened_until_they_are_back(engine, loss):
    await engine.start()
    pool, known = engine.pool, Definitions(await probe(engine.pool, "public", engine.zone))
    definition = await pool.fetchval("select id_ from act_re_procdef")
    await pool.execute(f"create table backup as table act_ge_bytearray; {loss}")
    assert "has lost its model's file" in with_listeners(await known.read(pool, [definition]))[definition]
    await pool.execute("delete from act_ge_bytearray; insert into act_ge_bytearray table backup")
    assert with_listeners(await known.read(pool, [definition])) == {}
