"""The database and the engine's layout, for a command that only reads and needs our schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from taskwarden.database import Database
from taskwarden.engine.layout import Layout, probe
from taskwarden.runtime.startup import connect
from taskwarden.site import Site
from taskwarden.store.site import require_engine


@asynccontextmanager
async def open_for_reading(site: Site) -> AsyncIterator[tuple[Database, Layout]]:
    """A role that may only select is enough."""
    async with connect(site) as database:
        schema = site.settings.engine.schema_name
        await require_engine(database.pool, schema)
        yield database, await probe(database.pool, schema, site.zone)
