"""Turns the few cases that a real engine has left in a database into many, by copying their rows in bulk.

Each copy gets random ids of its own, its own people and its own times. All else is as the engine wrote it.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import asyncpg

from bench.harness import BenchError, connected
from taskwarden.database import Connection

Variation = tuple[timedelta, Sequence[str]]  # how much older the copy is, and its text for each marker

SESSION = {"maintenance_work_mem": "256MB", "synchronous_commit": "off"}


class Original(NamedTuple):
    instance: str
    markers: Sequence[str]  # each is the whole text of a cell of this case
    variations: Iterable[Variation]


async def multiply(url: str, markers: Sequence[str], variations: Iterable[Variation]) -> None:
    """For a database with one case."""
    async with connected(url) as connection:
        instance = await connection.fetchval("select id_ from act_hi_procinst")
    await multiply_cases(url, [Original(instance, markers, variations)])


async def multiply_cases(url: str, originals: Sequence[Original]) -> None:
    """Leave one copy for each variation, and no other case."""
    workers = min(os.cpu_count() or 1, 8)
    async with asyncpg.create_pool(url, min_size=1, max_size=workers, server_settings=SESSION) as pool:
        async with pool.acquire() as connection:
            tables = await _set_aside(connection)
            words = [await _plan_copies(connection, tables, *numbered) for numbered in enumerate(originals)]
        async with _without_indexes(pool, tables):
            await asyncio.gather(*(_copy_rows(pool, table, originals, words) for table in tables))
        await pool.execute("drop schema originals cascade")


async def _set_aside(connection: Connection) -> list[str]:
    """Keep the rows of each table that has any, together with their case."""
    names = await connection.fetch("select tablename from pg_tables where tablename ~ '^act_(ru|hi)_'")
    tables = [table for (table,) in names if await connection.fetchval(f"select exists (table {table})")]
    await connection.execute("create schema originals")
    for table in tables:
        await connection.execute(
            f"""create table originals.{table} as
                select *, coalesce(to_jsonb(r) ->> 'proc_inst_id_', to_jsonb(r) ->> 'process_instance_id_',
                                   (select proc_inst_id_ from act_hi_taskinst where id_ = to_jsonb(r) ->> 'task_id_')
                          ) as instance
                from {table} r"""
        )
        if await connection.fetch(f"select from originals.{table} where instance is null"):
            raise BenchError(f"{table} has a row whose case is not known, so it cannot be copied.")
    return tables


async def _plan_copies(connection: Connection, tables: Sequence[str], number: int, original: Original) -> list[str]:
    """Returns the words that each copy has its own version of: the markers and the ids."""
    every_id = " union ".join(f"select id_ from originals.{table} where instance = $1" for table in tables)
    ids = [id_ for (id_,) in await connection.fetch(every_id, original.instance)]
    await connection.execute("create temporary table variations (age interval, words text[])")
    await connection.copy_records_to_table("variations", records=original.variations)
    fresh = ", ".join(["gen_random_uuid()::text"] * len(ids))
    await connection.execute(
        f"""create unlogged table originals.copies{number} as
                select age, words || array[{fresh}] as words from variations;
            drop table variations"""
    )
    return [*original.markers, *ids]


async def _copy_rows(
    pool: "asyncpg.Pool[Any]", table: str, originals: Sequence[Original], words: Sequence[Sequence[str]]
) -> None:
    async with pool.acquire() as connection, connection.transaction():
        columns = (await connection.prepare(f"table {table}")).get_attributes()
        texts = [column.name for column in columns if column.type.name == "varchar"]
        places = ", ".join(f"array_position($1::text[], {name}::text) as {name}place" for name in texts)
        varied = {"varchar": "coalesce(words[{0}place], {0})", "timestamp": "{0} - age"}
        values = ", ".join(varied.get(column.type.name, "{0}").format(column.name) for column in columns)
        await connection.execute(f"truncate {table}")
        for number, original in enumerate(originals):
            await connection.execute(
                f"""create temporary table original{number} on commit drop as
                    select *, {places} from originals.{table} where instance = $2""",
                words[number],
                original.instance,
            )
            # The lateral join keeps the rows of a case together, and the cases in their order. Appending nothing
            # to a long array fetches it once, where each subscript would fetch it again.
            await connection.execute(
                f"""insert into {table}
                    select copied.*
                    from (select age, words || '{{}}'::text[] as words from originals.copies{number} offset 0) copies,
                         lateral (select {values} from original{number} offset 0) copied"""
            )


@asynccontextmanager
async def _without_indexes(pool: "asyncpg.Pool[Any]", tables: Sequence[str]) -> AsyncIterator[None]:
    """Building an index once is far quicker than adding to it. The keys that come back check the copies."""
    constraints = await pool.fetch(
        """select contype = 'f' as is_foreign,
                  format('alter table %s drop constraint %I', conrelid::regclass, conname) as removal,
                  format('alter table %s add constraint %I %s',
                         conrelid::regclass, conname, pg_get_constraintdef(oid)) as creation
           from pg_constraint
           where contype in ('f', 'p', 'u')
             and array[conrelid::regclass::text, confrelid::regclass::text] && $1
           order by is_foreign desc""",
        tables,
    )
    for constraint in constraints:
        await pool.execute(constraint["removal"])
    indexes = await pool.fetch("select indexname, indexdef from pg_indexes where tablename = any($1)", tables)
    for index in indexes:
        await pool.execute(f"drop index {index['indexname']}")
    yield
    await asyncio.gather(*(pool.execute(index["indexdef"]) for index in indexes))
    await asyncio.gather(*(pool.execute(key["creation"]) for key in constraints if not key["is_foreign"]))
    for key in constraints:
        if key["is_foreign"]:
            await pool.execute(key["creation"])
