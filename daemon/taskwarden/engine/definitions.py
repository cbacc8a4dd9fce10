"""Process definitions: their keys and their models."""

from collections.abc import Iterable

from taskwarden.database import Connection, Pool
from taskwarden.engine.layout import Layout
from taskwarden.model.bpmn import read_process
from taskwarden.model.inventory import Deployed
from taskwarden.model.processes import Process

LARGEST_MODEL = 16 * 1024 * 1024
_MISSING = "has lost its model's file"


class ProcessKeys(dict[str, str]):
    """By the id of a definition."""

    async def learn(self, connection: Connection, layout: Layout, ids: set[str]) -> None:
        if unknown := ids - self.keys():
            sql = f"select id_, key_ from {layout.schema}.act_re_procdef where id_ = any($1::text[])"
            self.update(map(tuple, await connection.fetch(sql, unknown)))


class Definitions:
    """A deployed model never changes, so each is read once. One that is missing may yet be restored."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._known: dict[str, Process] = {}

    async def read(self, connection: Connection | Pool, ids: Iterable[str | None]) -> dict[str, Process]:
        return {
            definition: self._known.get(definition) or await self._read(connection, definition)
            for definition in set(ids)
            if definition is not None
        }

    async def in_use(self, connection: Connection | Pool) -> dict[str, Deployed]:
        """The definitions that have an open task, and the newest of each process. Newer ones come later."""
        schema = self._layout.schema
        rows = await connection.fetch(
            f"""select id_, coalesce(tenant_id_, '') from {schema}.act_re_procdef d
                where exists (select from {schema}.act_ru_task where proc_def_id_ = d.id_)
                   or id_ in (select distinct on (key_, tenant_id_) id_ from {schema}.act_re_procdef
                              order by key_, tenant_id_, version_ desc)
                order by key_, tenant_id_, version_"""
        )
        models = await self.read(connection, (definition for definition, _ in rows))
        return {definition: Deployed(tenant, models[definition]) for definition, tenant in rows}

    async def _read(self, connection: Connection | Pool, definition: str) -> Process:
        schema = self._layout.schema
        row = await connection.fetchrow(
            f"""select d.key_, length(b.bytes_), case when length(b.bytes_) <= {LARGEST_MODEL} then b.bytes_ end
                from {schema}.act_re_procdef d left join {schema}.act_ge_bytearray b
                     on b.deployment_id_ = d.deployment_id_ and b.name_ = d.resource_name_
                where d.id_ = $1""",
            definition,
        )
        key, size, model = row or ("", None, None)
        if size is None:
            return Process(key, unreadable=_MISSING)
        known = Process(key, unreadable="is too large to read") if model is None else read_process(model, key)
        return self._known.setdefault(definition, known)


def with_listeners(models: dict[str, Process]) -> dict[str, str]:
    """The definitions in which an assignment by SQL might skip a listener, each with a clause that says why."""
    return {id_: f"The process definition {id_} {found}" for id_, model in models.items() if (found := model.listeners)}
