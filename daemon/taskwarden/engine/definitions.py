"""Process definitions: their keys, and which declare an assignment listener, which a write by SQL would skip."""

from collections.abc import Iterable
from xml.parsers import expat

from taskwarden.database import Connection, Pool
from taskwarden.engine.layout import Layout

LARGEST_MODEL = 16 * 1024 * 1024
_EVENTS = ("assignment", "all")


class ProcessKeys(dict[str, str]):
    """By the id of a definition."""

    async def learn(self, connection: Connection, layout: Layout, ids: set[str]) -> None:
        if unknown := ids - self.keys():
            sql = f"select id_, key_ from {layout.schema}.act_re_procdef where id_ = any($1::text[])"
            self.update(map(tuple, await connection.fetch(sql, unknown)))


class Definitions:
    """A deployed definition never changes, so each is read once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._known: set[str] = set()
        self.listened: dict[str, str] = {}  # by id: a clause that says what was found

    async def learn(self, connection: Connection | Pool, ids: Iterable[str]) -> list[str]:
        """Returns those that it has added to `listened`."""
        schema, added = self._layout.schema, []
        for definition in set(ids) - self._known:
            row = await connection.fetchrow(
                f"""select d.key_, case when length(b.bytes_) <= {LARGEST_MODEL} then b.bytes_ end
                    from {schema}.act_re_procdef d join {schema}.act_ge_bytearray b
                         on b.deployment_id_ = d.deployment_id_ and b.name_ = d.resource_name_
                    where d.id_ = $1""",
                definition,
            )
            if row and (found := _examine(*row)):
                self.listened[definition] = f"The process definition {definition} {found}"
                added.append(definition)
            self._known.add(definition)
        return added


async def in_use(connection: Connection | Pool, layout: Layout) -> list[str]:
    """The definitions that have an open task, and the newest of each process."""
    schema = layout.schema
    rows = await connection.fetch(
        f"""select id_ from {schema}.act_re_procdef d
            where exists (select from {schema}.act_ru_task where proc_def_id_ = d.id_)
            union (select distinct on (key_, tenant_id_) id_ from {schema}.act_re_procdef
                   order by key_, tenant_id_, version_ desc)"""
    )
    return [definition for (definition,) in rows]


def _examine(process: str, model: bytes | None) -> str | None:
    if model is None:
        return "is too large to read, and so may have an assignment listener"
    try:
        steps = listened_steps(model, process)
    except (expat.ExpatError, ValueError, LookupError):
        return "cannot be read, and so may have an assignment listener"
    return f"has an assignment listener on {', '.join(steps[:3])}{', …' if steps[3:] else ''}" if steps else None


def listened_steps(model: bytes, process: str) -> list[str]:
    """One file can hold several processes."""
    search = _Search(process)
    try:
        return search.through(model)
    except ValueError:  # expat decodes no multi-byte encoding, such as GBK
        return search.through(model.decode(search.encoding or "utf-8"))


class _Search:
    def __init__(self, process: str) -> None:
        self.encoding: str | None = None
        self._process = process
        self._inside = False
        self._step = process
        self._steps: dict[str, None] = {}

    def through(self, model: bytes | str) -> list[str]:
        parser = expat.ParserCreate()
        parser.XmlDeclHandler = self._declaration
        parser.EntityDeclHandler = self._entity
        parser.StartElementHandler = self._element
        parser.Parse(model, True)
        return list(self._steps)

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self.encoding = encoding

    def _entity(self, *declaration: object) -> None:
        raise expat.ExpatError("entities are not expanded")

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        match name.rpartition(":")[2]:  # whichever prefix the modeller gave the vendor's namespace
            case "process":
                self._inside = attributes.get("id") == self._process
            case "userTask":
                self._step = attributes.get("id", self._process)
            case "taskListener" if self._inside and attributes.get("event") in _EVENTS:
                self._steps[self._step] = None
