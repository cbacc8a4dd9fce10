"""Connections to PostgreSQL, and statements that are composed of several parts."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import urlsplit

import asyncpg
import msgspec

from taskwarden.model.errors import SettingsError, TaskwardenError

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[Any] | asyncpg.pool.PoolConnectionProxy[Any]
    Pool: TypeAlias = asyncpg.Pool[Any]
else:
    Connection, Pool = asyncpg.Connection, asyncpg.Pool

OUTAGES = (
    OSError,  # TimeoutError too
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.PostgresSystemError,
    asyncpg.ReadOnlySQLTransactionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.InternalClientError,
)
DATABASE_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
LockNotAvailable = asyncpg.LockNotAvailableError
CONTENTION = (asyncpg.LockNotAvailableError, asyncpg.TransactionRollbackError, asyncpg.QueryCanceledError)

# A batch reaches every row by its key. The planner must not think otherwise of a table that was empty
# when it was last analysed, and a plan is made once, not for every batch.
_KEYED = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_memoize": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "plan_cache_mode": "force_generic_plan",
    "default_transaction_isolation": "read committed",
    "lock_timeout": "10ms",
    "statement_timeout": "30s",
    "idle_in_transaction_session_timeout": "2s",
    "tcp_keepalives_idle": "10",
    "tcp_user_timeout": "10s",
}

COMMAND_SECONDS = 120
CANCEL_SECONDS = 1
SIGNATURE = "/* taskwarden */ "  # behind a pooler, nothing else tells our statements from the engine's


def is_outage(error: BaseException) -> bool:
    """Whether the database is at fault, and not the work that was in hand."""
    lost = isinstance(error, asyncpg.InterfaceError) and ("closed" in str(error) or "released" in str(error))
    lost |= type(error) is asyncpg.ObjectNotInPrerequisiteStateError and "connections" in str(error)
    return lost or (isinstance(error, OUTAGES) and not isinstance(error, CONTENTION))


def is_table_locked(error: BaseException) -> bool:
    """A wait for a row would have said where it waited."""
    return isinstance(error, asyncpg.LockNotAvailableError) and not error.as_dict().get("context")


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _quoted(element: str) -> str:
    return '"' + element.replace("\\", "\\\\").replace('"', '\\"') + '"'


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def lookup(table: str, key: str) -> str:
    """A FROM item that is reached by this key for each row before it.

    Given a join, the planner walks through a table that is small at the time, and keeps that plan as it grows.
    Where the table is the one being changed, `key = any(array[value])` does the same.
    """
    return f"lateral (select tableoid, ctid, * from {table} where {key} offset 0)"


class Database:
    """`pool` is for ordinary statements; `keyed` and `snapshot` are for the way of an event."""

    def __init__(self, pool: Pool, keyed: Pool, local_settings: str) -> None:
        self.pool = pool
        self._keyed = keyed
        self._local_settings = local_settings

    @property
    def behind_pooler(self) -> bool:
        return bool(self._local_settings)

    @asynccontextmanager
    async def keyed(self, *, transaction: bool = False) -> AsyncIterator[Connection]:
        """Without a transaction, a statement commits in the same round trip."""
        begin = "begin isolation level read committed" if transaction or self.behind_pooler else None
        async with self._session(begin) as connection:
            yield connection

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Connection]:
        async with self._session("begin isolation level repeatable read read only") as connection:
            yield connection

    @asynccontextmanager
    async def _session(self, begin: str | None) -> AsyncIterator[Connection]:
        async with self._keyed.acquire() as connection:
            if begin is None:
                yield connection
                return
            await connection.execute(f"{begin}; {self._local_settings}")
            try:
                yield connection
            except Exception as error:
                await (_drop(connection) if is_outage(error) else connection.execute("rollback"))
                raise
            except BaseException:
                await _drop(connection)
                raise
            await connection.execute("commit")


async def _drop(connection: Connection) -> None:
    try:
        connection.terminate()
    except asyncpg.InterfaceError:
        return  # the pool has already taken it back


class _Connection(asyncpg.Connection):
    """Signs its statements, and lets a time limit hold even if the database has fallen silent."""

    def _get_statement(self, query: str, *arguments: Any, **options: Any) -> Any:
        return super()._get_statement(SIGNATURE + query, *arguments, **options)  # type: ignore[misc]

    def _cancel_current_command(self, sent: asyncio.Future[None], confirmed: asyncio.Future[None]) -> None:
        """Whoever cancels a statement waits until the server confirms it, in a rollback or in the pool's release."""
        super()._cancel_current_command(sent, confirmed)  # type: ignore[misc]
        giving_up = asyncio.get_running_loop().call_later(CANCEL_SECONDS, self.terminate)
        confirmed.add_done_callback(lambda _: giving_up.cancel())

    @asynccontextmanager
    async def transaction(self, **options: Any) -> AsyncIterator[None]:  # type: ignore[override]
        try:
            async with super().transaction(**options):
                yield
        except (OSError, *DATABASE_ERRORS) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # a failed rollback must not swallow that
                raise asyncio.CancelledError from error
            raise


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    options: dict[str, Any] = {"timeout": 10, "command_timeout": COMMAND_SECONDS, "connection_class": _Connection}
    try:
        probe = await asyncpg.connect(url, statement_cache_size=0, **options)
    except (ValueError, IndexError, OverflowError):
        raise SettingsError(
            "The setting database.url is not a valid URL: write a password's @, :, / or # as %40, %3A, %2F or %23."
        ) from None
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
        cause = str(error).splitlines()[0].rstrip(".") if str(error) else "it did not answer in 10 seconds"
        raise TaskwardenError(f"Cannot connect to the database at {_address(url)}: {cause}.") from None
    try:
        # A pooler shows its clients a process id of its own, and keeps nothing between their transactions.
        behind_pooler = probe.get_server_pid() != await probe.fetchval("select pg_backend_pid()")
        known = await probe.fetch("select name from pg_settings where name = any($1)", list(_KEYED))
    finally:
        await probe.close()
    scope = "set local" if behind_pooler else "set"
    settings = "; ".join(f"{scope} {name} = '{_KEYED[name]}'" for (name,) in known)

    async def tune(connection: Connection) -> None:
        await connection.execute(settings)

    async def keep(connection: Connection) -> None:
        """Nothing needs resetting, and a round trip after every use would cost a lone event dearly."""

    options |= {"min_size": 0, "reset": keep, "statement_cache_size": 0 if behind_pooler else 200}
    if not behind_pooler:  # where the name would stay on a session, for a client that gives none
        options["server_settings"] = {"application_name": "taskwarden"}
    pool = await asyncpg.create_pool(url, max_size=4, init=_leave_jit_alone if behind_pooler else None, **options)
    keyed = await asyncpg.create_pool(url, max_size=3, init=_leave_jit_alone if behind_pooler else tune, **options)
    try:
        yield Database(pool, keyed, settings if behind_pooler else "")
    finally:
        pool.terminate()
        keyed.terminate()


async def _leave_jit_alone(connection: Any) -> None:
    """asyncpg turns JIT off for the whole session while it learns a type, and that session is the engine's next."""
    connection._server_caps = connection._server_caps._replace(jit=False)


def _address(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.path + parts.query + parts.fragment:  # a password that was not escaped may be anywhere
        return "database.url"
    return parts.netloc.rpartition("@")[2] + parts.path or "the default socket"


class Statement:
    """One statement made of named steps, so that no round trip falls between its first lock and its commit."""

    def __init__(self) -> None:
        self.arguments: list[Any] = []
        self._steps: list[str] = []

    def value(self, value: object, kind: str) -> str:
        self.arguments.append(value)
        return f"${len(self.arguments)}::{kind}"

    def rows(self, alias: str, columns: str, rows: Iterable[Sequence[Any]]) -> str:
        """A FROM item with these rows, of which there is at least one. Columns read `id text, rev int`."""
        names, kinds = zip(*(column.split() for column in columns.split(",")), strict=True)
        # unnest pads with nulls, and each null that is sent costs the driver more than a text does.
        values = (column if column.count(None) < len(column) else () for column in zip(*rows, strict=True))
        arrays = ", ".join(map(self._array, values, kinds))
        return f"unnest({arrays}) as {alias} ({', '.join(names)})"

    def _array(self, values: Sequence[Any], kind: str) -> str:
        """The driver's work on each element of an array costs several times the server's reading of a literal."""
        if kind not in ("text", "int", "bigint", "bool"):
            return self.value(values, f"{kind}[]")
        elements = to_json(values)[1:-1]
        if "\\" in elements:  # only its escapes set JSON apart from a literal
            elements = ",".join("null" if text is None else _quoted(text) for text in values)
        return f"{self.value(f'{{{elements}}}', 'text')}::{kind}[]"

    def step(self, name: str, sql: str) -> None:
        self._steps.append(f"{name} as materialized ({sql})")

    def text(self, result: str) -> str:
        return "with " + ",\n".join(self._steps) + f"\n{result}"
