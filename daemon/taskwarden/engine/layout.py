"""What an engine's tables have. Versions are told apart by their columns, never by their number."""

from collections import defaultdict
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from taskwarden.database import Connection, Pool, quote_name
from taskwarden.model.errors import TaskwardenError

# The privileges that allocating needs, on those of these tables that the engine has. PostgreSQL asks
# for UPDATE even to lock a row, which is why act_ru_execution is listed so.
PRIVILEGES = {
    "act_ge_bytearray": ("select",),
    "act_re_procdef": ("select",),
    "act_ru_task": ("select", "update"),
    "act_ru_execution": ("select", "update"),
    "act_ru_identitylink": ("select", "insert"),
    "act_ru_variable": ("select",),
    "act_ru_actinst": ("select", "update"),
    "act_hi_procinst": ("select",),
    "act_hi_taskinst": ("select", "update"),
    "act_hi_actinst": ("select", "update"),
    "act_hi_varinst": ("select",),
    "act_hi_identitylink": ("insert",),
    "act_hi_comment": ("insert",),
}
_REQUIRED = ("act_ru_task", "act_ru_execution", "act_ru_identitylink", "act_ru_variable", "act_re_procdef")


@dataclass(frozen=True)
class Layout:
    schema: str  # quoted
    zone: ZoneInfo
    columns: dict[str, set[str]]  # changed in place by `probe_again`, so that all who share it follow
    discreet: bool = False  # of a job's failure, read only what is unlikely to quote a variable

    def has(self, table: str, column: str | None = None) -> bool:
        return table in self.columns and (column is None or column in self.columns[table])

    @property
    def is_flowable(self) -> bool:
        return self.has("act_ru_task", "scope_id_")

    @property
    def has_history(self) -> bool:
        return self.has("act_hi_taskinst")


async def probe(connection: Connection | Pool, schema: str, zone: ZoneInfo) -> Layout:
    # The catalogue, unlike information_schema, also shows tables that we may not use.
    rows = await connection.fetch(
        r"""select n.nspname, c.relname, a.attname
            from pg_class c join pg_namespace n on n.oid = c.relnamespace
            join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
            where c.relkind in ('r', 'p') and c.relname like 'act\_%'"""
    )
    columns: defaultdict[str, set[str]] = defaultdict(set)
    for place, table, column in rows:
        if place == schema:
            columns[table].add(column)
    if missing := [table for table in _REQUIRED if table not in columns]:
        elsewhere = sorted({place for place, table, _ in rows if table == missing[0]})
        advice = "check database.url, and start the engine once so that it creates them"
        if elsewhere:
            advice = f"set engine.schema to {' or '.join(elsewhere)}"
        raise TaskwardenError(f"The engine's tables {', '.join(missing)} are not in schema {schema}: {advice}.")
    if "follow_up_date_" in columns["act_ru_task"]:
        raise TaskwardenError(
            f"The tables in schema {schema} are those of Camunda 7 or a fork of it, such as Operaton or CIB seven."
            " Taskwarden works only with Flowable and Activiti, whose tables have the same names but other rules."
        )
    return Layout(quote_name(schema), zone, dict(columns))


async def probe_again(connection: Connection, layout: Layout, schema: str) -> bool:
    """Returns whether the tables have changed."""
    columns = (await probe(connection, schema, layout.zone)).columns
    if changed := columns != layout.columns:
        layout.columns.clear()
        layout.columns.update(columns)
    return changed


def checksum(layout: Layout) -> str:
    """A cheap expression whose value changes when a table that we use comes, goes or gains a column."""
    schema = layout.schema.replace("'", "''")
    return f"""(select sum(oid::bigint + relnatts)::bigint from pg_catalog.pg_class
                where relname = any('{{{",".join(PRIVILEGES)}}}') and relnamespace = to_regnamespace('{schema}'))"""


async def may_read(connection: Connection, layout: Layout, table: str) -> bool:
    sql = "select coalesce(has_table_privilege(to_regclass($1), 'select'), false)"
    return bool(await connection.fetchval(sql, f"{layout.schema}.{table}"))


async def missing_grants(connection: Connection | Pool, layout: Layout, *, writing: bool) -> list[str]:
    """The GRANT statements that our role still needs."""
    role, may_use = await connection.fetchrow(  # type: ignore[misc]
        "select quote_ident(current_user), has_schema_privilege($1::text::regnamespace, 'usage')",
        layout.schema,
    )
    needed = [
        (table, privilege)
        for table, privileges in PRIVILEGES.items()
        for privilege in privileges
        if writing or privilege == "select"
    ]
    # Tables go by their oid: looking one up by name would need the schema's grant first.
    rows = await connection.fetch(
        """select string_agg(privilege, ', '), name from unnest($1::text[], $2::text[]) as need (name, privilege)
           join pg_class c on c.relname = name and c.relnamespace = $3::text::regnamespace
           where not case privilege when 'update' then has_any_column_privilege(c.oid, privilege)
                                    else has_table_privilege(c.oid, privilege) end
           group by name order by name""",
        *zip(*needed, strict=True),
        layout.schema,
    )
    usage = [] if may_use else [f"grant usage on schema {layout.schema} to {role};"]
    return usage + [f"grant {privileges} on {layout.schema}.{table} to {role};" for privileges, table in rows]
