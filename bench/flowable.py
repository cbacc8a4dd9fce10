"""A real Flowable 7 that is set up to be timed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager

from bench.cases import ZONE
from bench.harness import connected
from stack.client import Engine
from stack.engine import running_engine
from taskwarden.demo.postgres import Server

CONNECTIONS = 40  # more than its threads, so that none waits for one and none is opened twice


@contextmanager
def flowable(server: Server, database: str) -> Iterator[Engine]:
    """Its async executor is not started."""
    pool = {"JdbcMaxActiveConnections": CONNECTIONS, "JdbcMaxIdleConnections": CONNECTIONS}
    with running_engine("flowable-7", server.url(database), zone=ZONE, properties=pool, bench=True) as engine:
        yield engine


@asynccontextmanager
async def restorable(url: str) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Yields a way to bring the cases back under a running engine: a small input is too little to warm a JVM up."""
    async with connected(url) as connection:
        names = await connection.fetch("select tablename from pg_tables where tablename ~ '^act_(ru|hi)_'")
        tables = [table for (table,) in names]
        await connection.execute("create schema kept; set session_replication_role = replica")
        for table in tables:
            await connection.execute(
                f"create unlogged table kept.{table} with (autovacuum_enabled = off) as table {table}"
            )
        await connection.execute("checkpoint")

        async def restore() -> None:
            refill = "; ".join(f"insert into {table} table kept.{table}" for table in tables)
            await connection.execute(f"truncate {', '.join(tables)}; {refill}")
            await connection.execute("vacuum analyze")
            await connection.execute("checkpoint")

        yield restore
