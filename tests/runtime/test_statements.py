"""The rows that a statement is given reach PostgreSQL as they were."""

import pytest

from taskwarden.database import Statement

PLAIN = ["null", "NULL", "", " a ", "{b,c}", "张三", "\u2028", "\x7f", "'", None]
ESCAPED = ['say "no"', "back\\slash", "\\n", "line\nbreak\t\x01", "\\"]


@pytest.mark.parametrize("texts", [PLAIN, ESCAPED + PLAIN, [None, None]])
async def test_every_text_stays_the_text_that_it_was(engine, texts):
    rows = [(text, number - 1, number % 2 == 0 if text else None) for number, text in enumerate(texts)]
    statement = Statement()
    sql = f"select * from {statement.rows('r', 'word text, number int, flag bool', rows)}"
    assert list(map(tuple, await engine.pool.fetch(sql, *statement.arguments))) == rows
