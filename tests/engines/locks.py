"""What PostgreSQL itself says of waits and deadlocks, and a way to stop the engine in mid-transaction."""

import asyncio
import re
from contextlib import asynccontextmanager

from tests.fixtures.daemon import eventually

_WAIT = re.compile(r"still waiting for \w+ on (?!extension|advisory).*\n.*\n.*|due to lock timeout")


class ServerLog:
    """The server's log from now on."""

    def __init__(self, postgres):
        self._path = postgres.folder / "server.log"
        self._start = self._path.stat().st_size

    def _text(self):
        return self._path.read_bytes()[self._start :].decode(errors="replace")

    def waits(self):
        """Of sessions opened with `watched`."""
        return _WAIT.findall(self._text())

    def deadlocks(self):
        """Of any session."""
        return self._text().count("ERROR:  deadlock detected")


def watched(url):
    """The server logs each wait of such a session that lasts a millisecond."""
    return f"{url}?log_lock_waits=on&deadlock_timeout=1ms"


async def blocked(connection, kind):
    query = "select count(*) from pg_locks where locktype = $1 and not granted"
    await eventually(lambda: connection.fetchval(query, kind))


BEFORE_ANY_LOCK = "trigger stall before insert on act_ru_task for each statement"
BEFORE_COMMIT = """constraint trigger stall after update or delete on act_ru_task
                   initially deferred for each row"""
BEFORE_THE_TASK = "trigger stall before delete on act_ru_task for each statement"


@asynccontextmanager
async def stalled(connection, place, call):
    """Hold an engine's call at that place, with the locks that it has by then. Yields the running call."""
    await connection.execute(f"""
        create schema probe;
        create function probe.stall() returns trigger language plpgsql as $$ begin
            if current_setting('application_name') like '%JDBC%' then perform pg_advisory_xact_lock(1); end if;
            return null;
        end $$;
        create {place} execute function probe.stall();
        select pg_advisory_lock(1)""")
    running = asyncio.create_task(call)
    try:
        await blocked(connection, "advisory")
        yield running
    finally:
        await connection.execute("select pg_advisory_unlock(1)")
        await asyncio.wait([running])
