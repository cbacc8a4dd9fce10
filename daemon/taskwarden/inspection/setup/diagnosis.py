"""Runs every check, going on past faults. To add one, write an async generator and give it a line in CHECKS."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from msgspec.structs import replace

from taskwarden.database import DATABASE_ERRORS
from taskwarden.inspection.setup import forecast, names, people, services, storage, timezone, writing
from taskwarden.inspection.setup.findings import NEEDS, Check, Examination, Finding
from taskwarden.logs import without_secrets
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.failures import cause_of
from taskwarden.runtime.startup import connect
from taskwarden.site import Site

# The topic, the check, and what it needs.
CHECKS: list[tuple[str, Check, str | None]] = [
    ("database", storage.server, "database"),
    ("engine", storage.engine, "database"),
    ("grants", storage.grants, "layout"),
    ("schema", storage.own_schema, "database"),
    ("history", storage.history, "tasks"),
    ("writing", writing.assignments, "tasks"),
    ("rest", writing.rest, None),
    ("timezone", timezone.check, "tasks"),
    ("directory", people.directory, "schema"),
    ("pools", people.pools, "tasks"),
    ("names", names.check, "tasks"),
    ("policies", forecast.policies, "tasks"),
    ("notices", services.notices, None),
    ("listeners", services.listeners, None),
    ("channels", services.channels, None),
]

_UNREACHABLE = (
    "Check the host, port, database, role and password in database.url. It must be PostgreSQL:"
    " an engine on MySQL, Oracle or SQL Server is not supported."
)


async def diagnose(site: Site) -> AsyncIterator[Finding]:
    seen = Examination(site)
    async with AsyncExitStack() as stack:
        try:
            seen.database = await stack.enter_async_context(connect(site, migrated=False))
            seen.known.add("database")
        except (TaskwardenError, OSError, *DATABASE_ERRORS) as error:
            yield Finding("fault", without_secrets(cause_of(error)), _UNREACHABLE, topic="database")
        for topic, check, need in CHECKS:
            if need and need not in seen.known:
                if topic != "database":
                    yield Finding("skipped", f"Not tried until {NEEDS[need]}.", topic=topic)
                continue
            try:
                async for finding in check(seen):
                    yield replace(finding, topic=topic, text=without_secrets(finding.text))
            except (TaskwardenError, OSError, *DATABASE_ERRORS) as error:  # our own errors say how to mend them
                yield Finding("fault", without_secrets(cause_of(error)), topic=topic)
