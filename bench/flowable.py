"""A real Flowable 7 that is set up to be timed."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench.cases import ZONE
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
