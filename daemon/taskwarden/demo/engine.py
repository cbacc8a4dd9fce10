"""A simulated engine: it writes the stand-in tables as Flowable would, one transaction a call.

It runs no models. The caller says which step comes next.
"""

import asyncio
import json
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any
from xml.sax.saxutils import quoteattr
from zoneinfo import ZoneInfo

from taskwarden.database import Connection, Pool
from taskwarden.model.tasks import to_wall_time

Row = dict[str, Any]

ACTIVE, SUSPENDED = 1, 2


class Refused(Exception):
    """The real engine would refuse this call too."""


async def create_tables(connection: Connection) -> None:
    await connection.execute(files("taskwarden.demo").joinpath("tables.sql").read_text())


class SimulatedEngine:
    """Times in and out are aware. If `events` is a queue, each call fills it after its commit."""

    def __init__(
        self,
        pool: Pool,
        zone: ZoneInfo,
        now: Callable[[], datetime] = lambda: datetime.now(UTC),
        history: bool = True,
    ) -> None:
        self.pool = pool
        self.zone = zone
        self.now = now
        self.history = history
        self.events: asyncio.Queue[bytes] | None = None

    async def deploy(self, process: str, model: str, tenant: str = "") -> None:
        """Give a process a model before its first start. It is only stored."""
        async with self._command() as command:
            await command.deploy(process, tenant, model)

    async def start(
        self,
        process: str = "claim",
        *,
        starter: str | None = None,
        business_key: str | None = None,
        tenant: str = "",
        variables: Mapping[str, object] | None = None,
        called_by: str | None = None,
    ) -> str:
        """Start an instance and return its id."""
        instance = _new_id()
        async with self._command() as command:
            row: Row = {
                "id_": instance,
                "proc_inst_id_": instance,
                "proc_def_id_": await command.deploy(process, tenant),
                "business_key_": business_key,
                "tenant_id_": tenant,
                "start_user_id_": starter,
                "start_time_": command.now,
            }
            root, call = instance, None
            if called_by is not None:
                call = await command.branch(called_by, f"call_{process}")
                root = call["root_proc_inst_id_"]
                await command.begin_activity(call, act_type_="callActivity", call_proc_inst_id_=instance)
            await command.add_execution(
                **row, root_proc_inst_id_=root, super_exec_=call and call["id_"], is_scope_=True
            )
            await command.insert("act_hi_procinst", **row, super_process_instance_id_=called_by)
            if starter is not None:
                await command.link(instance, starter, "starter")
            for name, value in (variables or {}).items():
                place = {"proc_inst_id_": instance, "execution_id_": instance, "name_": name}
                await command.insert("act_ru_variable", id_=_new_id(), rev_=1, **place, **_variable(value))
        return instance

    async def begin_round(self, instance: str, step: str) -> str:
        """Begin a multi-instance step. Pass the result as `round` when creating each of its copies."""
        async with self._command() as command:
            return str((await command.branch(instance, step, is_mi_root_=True, is_active_=False))["id_"])

    async def create_task(
        self,
        instance: str | None,
        step: str,
        assignee: str | None = None,
        *,
        name: str | None = None,
        due: datetime | None = None,
        owner: str | None = None,
        priority: int = 50,
        round: str | None = None,  # noqa: A002
        task_id: str | None = None,
    ) -> str:
        """Create a task and return its id. Without an instance it is a standalone task."""
        task_id = task_id or _new_id()
        row: Row = {
            "id_": task_id,
            "rev_": 1,
            "name_": name or step,
            "assignee_": assignee,
            "owner_": owner,
            "priority_": priority,
            "due_date_": due,
            "state_": "created",
        }
        async with self._command() as command:
            if instance is not None:
                execution = await command.branch(round or instance, step)
                row |= _place_of(execution) | {"task_def_key_": step}
                await command.begin_activity(
                    execution,
                    act_type_="userTask",
                    act_name_=row["name_"],
                    task_id_=task_id,
                    assignee_=assignee,
                )
            task = await command.insert(
                "act_ru_task",
                **row,
                create_time_=command.now,
                suspension_state_=ACTIVE,
                is_count_enabled_=True,
                id_link_count_=0,
            )
            await command.insert("act_hi_taskinst", **row, start_time_=command.now, last_updated_time_=command.now)
            for kind, person in (("assignee", assignee), ("owner", owner)):
                if person is not None:
                    await command.involve(task, person, kind)
            command.announce("TASK_CREATED", task)
        return task_id

    async def assign(self, task: str, person: str | None) -> None:
        async with self._command() as command:
            row = await command.active_task(task)
            if person != row["assignee_"]:
                await command.change_task(row, assignee_=person)
                comment = {"action_": "AddUserLink", "message_": f"{person}_|_assignee"}
                if person is None:
                    comment = {"action_": "DeleteUserLink", "message_": f"{row['assignee_']}_|_assignee"}
                await command.insert(
                    "act_hi_comment",
                    id_=_new_id(),
                    type_="event",
                    time_=command.now,
                    task_id_=task,
                    **comment,
                )

    async def delegate(self, task: str, person: str) -> None:
        async with self._command() as command:
            row = await command.active_task(task)
            owner = row["owner_"] or row["assignee_"]
            await command.change_task(row, assignee_=person, owner_=owner, delegation_="PENDING")

    async def resolve(self, task: str) -> None:
        """Hand a delegated task back to its owner."""
        async with self._command() as command:
            row = await command.active_task(task)
            await command.change_task(row, assignee_=row["owner_"], delegation_="RESOLVED")

    async def set_due(self, task: str, when: datetime | None) -> None:
        async with self._command() as command:
            await command.change_task(await command.active_task(task), due_date_=when)

    async def suspend(self, instance: str) -> None:
        async with self._command() as command:
            await command.set_suspension(instance, SUSPENDED)

    async def activate(self, instance: str) -> None:
        async with self._command() as command:
            await command.set_suspension(instance, ACTIVE)

    async def complete(self, task: str) -> None:
        async with self._command() as command:
            row = await command.active_task(task)
            if row["delegation_"] == "PENDING":
                raise Refused(f"Task {task} is delegated: resolve it first.")
            await command.end_task(row, reason=None)

    async def cancel(self, task: str) -> None:
        async with self._command() as command:
            await command.end_task(await command.lock("act_ru_task", task), reason="cancelled")

    async def finish(self, instance: str) -> None:
        """End an instance and all that it called, cancelling their open tasks."""
        async with self._command() as command:
            await command.end_instance(instance)

    async def task(self, task: str) -> Row | None:
        """The row of an open task, by column name."""
        row = await self.pool.fetchrow("select * from act_ru_task where id_ = $1", task)
        if row is None:
            return None
        return {
            column: value.replace(tzinfo=self.zone, fold=1) if isinstance(value, datetime) else value
            for column, value in row.items()
        }

    async def assignee(self, task: str) -> str | None:
        row = await self.task(task)
        return None if row is None else row["assignee_"]

    @asynccontextmanager
    async def _command(self) -> AsyncIterator["_Command"]:
        async with self.pool.acquire() as connection, connection.transaction():
            command = _Command(connection, self.zone, self.now(), self.history)
            yield command
        if self.events is not None:
            for event in command.events:
                await self.events.put(event)


@dataclass
class _Command:
    """One transaction of the engine."""

    connection: Connection
    zone: ZoneInfo
    now: datetime
    history: bool
    events: list[bytes] = field(default_factory=list)

    async def deploy(self, process: str, tenant: str, model: str | None = None) -> str:
        unique = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{tenant}/{process}"))
        definition = readable if len(readable := f"{process}:1:{unique}") <= 64 else unique
        await self.connection.execute(
            """with new as (
                   insert into act_re_procdef
                       (id_, key_, name_, version_, tenant_id_, suspension_state_, deployment_id_, resource_name_)
                   values ($1, $2, $2, 1, $3, 1, $4, 'model.bpmn') on conflict do nothing returning *)
               insert into act_ge_bytearray select deployment_id_, 1, resource_name_, deployment_id_, $5 from new""",
            definition,
            process,
            tenant,
            unique,
            (model or f"<definitions><process id={quoteattr(process)}/></definitions>").encode(),
        )
        return definition

    async def add_execution(self, **columns: object) -> Row:
        flags = {"is_active_": True, "is_scope_": False, "is_mi_root_": False, "is_count_enabled_": True}
        usual = {"rev_": 1, "suspension_state_": ACTIVE, "id_link_count_": 0, **flags}
        return await self.insert("act_ru_execution", **usual | columns)

    async def branch(self, parent_id: str, step: str, **flags: bool) -> Row:
        parent = await self.lock("act_ru_execution", parent_id)
        inherited = {c: parent[c] for c in ("proc_def_id_", "proc_inst_id_", "root_proc_inst_id_", "tenant_id_")}
        return await self.add_execution(
            id_=_new_id(), parent_id_=parent_id, act_id_=step, start_time_=self.now, **inherited, **flags
        )

    async def begin_activity(self, execution: Row, **columns: object) -> None:
        row = {"id_": _new_id(), "act_id_": execution["act_id_"], "start_time_": self.now, **columns}
        for table in ("act_ru_actinst", "act_hi_actinst"):
            await self.insert(table, **row, **_place_of(execution))

    async def change_activity(self, execution: str | None, **columns: object) -> None:
        for table in ("act_ru_actinst", "act_hi_actinst"):
            await self.update(table, "execution_id_", execution, **columns)

    async def end_branch(self, execution: str | None, reason: str | None) -> None:
        await self.change_activity(execution, end_time_=self.now, delete_reason_=reason)
        await self.delete("act_ru_execution", "id_", execution)

    async def link(self, instance: str, person: str, kind: str) -> None:
        row = {"id_": _new_id(), "type_": kind, "user_id_": person, "proc_inst_id_": instance}
        await self.insert("act_ru_identitylink", **row, rev_=1)
        await self.insert("act_hi_identitylink", **row, create_time_=self.now)

    async def involve(self, task: Row, person: str | None, kind: str) -> None:
        """Add to the task's trail of assignees or owners, and make the person a participant."""
        trail = {"type_": kind, "user_id_": person, "task_id_": task["id_"], "create_time_": self.now}
        await self.insert("act_hi_identitylink", id_=_new_id(), **trail)
        if person is None or task["proc_inst_id_"] is None:
            return
        links = await self.select("act_ru_identitylink", "proc_inst_id_", task["proc_inst_id_"])
        if not any(link["user_id_"] == person and link["type_"] == "participant" for link in links):
            await self.link(task["proc_inst_id_"], person, "participant")

    async def active_task(self, task: str) -> Row:
        row = await self.lock("act_ru_task", task)
        if row["suspension_state_"] == SUSPENDED:
            raise Refused(f"Task {task} is suspended.")
        return row

    async def change_task(self, task: Row, **columns: Any) -> None:
        await self.update("act_ru_task", "id_", task["id_"], **columns)
        recorded = {column: value for column, value in columns.items() if column != "delegation_"}
        await self.update("act_hi_taskinst", "id_", task["id_"], **recorded, last_updated_time_=self.now)
        changed = task | columns
        if changed["owner_"] != task["owner_"]:
            await self.involve(task, changed["owner_"], "owner")
        if changed["assignee_"] != task["assignee_"]:
            await self.change_activity(task["execution_id_"], assignee_=changed["assignee_"])
            await self.involve(task, changed["assignee_"], "assignee")
            self.announce("TASK_ASSIGNED", task)
        else:
            self.announce("TASK_UPDATED", task)

    async def end_task(self, task: Row, reason: str | None) -> None:
        ending = {"end_time_": self.now, "last_updated_time_": self.now, "delete_reason_": reason}
        await self.update("act_hi_taskinst", "id_", task["id_"], **ending, state_="completed")
        await self.delete("act_ru_task", "id_", task["id_"])
        await self.end_branch(task["execution_id_"], reason)
        self.announce("TASK_COMPLETED" if reason is None else "TASK_CANCELLED", task)

    async def set_suspension(self, instance: str, state: int) -> None:
        await self.lock("act_ru_execution", instance)
        for table in ("act_ru_execution", "act_ru_task"):
            await self.update(table, "proc_inst_id_", instance, suspension_state_=state)
        for task in await self.select("act_ru_task", "proc_inst_id_", instance):
            self.announce("TASK_UPDATED", task)

    async def end_instance(self, instance: str) -> None:
        row = await self.lock("act_ru_execution", instance)
        for activity in await self.select("act_ru_actinst", "proc_inst_id_", instance):
            if activity["call_proc_inst_id_"] and activity["end_time_"] is None:
                await self.end_instance(activity["call_proc_inst_id_"])
        for task in await self.select("act_ru_task", "proc_inst_id_", instance):
            await self.end_task(task, reason="cancelled")
        await self.update("act_hi_procinst", "id_", instance, end_time_=self.now)
        for table in ("act_ru_variable", "act_ru_identitylink", "act_ru_actinst", "act_ru_execution"):
            await self.delete(table, "proc_inst_id_", instance)
        await self.end_branch(row["super_exec_"], reason=None)

    def announce(self, kind: str, task: Row) -> None:
        self.events.append(json.dumps({"type": kind, "taskId": task["id_"]}).encode())

    async def lock(self, table: str, row_id: str) -> Row:
        row = await self.connection.fetchrow(f"select * from {table} where id_ = $1 for no key update", row_id)
        if row is None:
            raise Refused(f"There is no {row_id} in {table}.")
        return dict(row)

    async def select(self, table: str, column: str, key: str) -> list[Row]:
        return [dict(row) for row in await self.connection.fetch(f"select * from {table} where {column} = $1", key)]

    async def insert(self, table: str, **columns: object) -> Row:
        places = ", ".join(f"${number}" for number in range(1, len(columns) + 1))
        statement = f"insert into {table} ({', '.join(columns)}) values ({places}) returning *"
        return await self._write(table, statement, *columns.values())

    async def update(self, table: str, column: str, key: str | None, **columns: object) -> None:
        changes = ", ".join(f"{name} = ${number}" for number, name in enumerate(columns, start=2))
        statement = f"update {table} set {changes}, rev_ = rev_ + 1 where {column} = $1"
        await self._write(table, statement, key, *columns.values())

    async def delete(self, table: str, column: str, key: str | None) -> None:
        await self._write(table, f"delete from {table} where {column} = $1", key)

    async def _write(self, table: str, statement: str, *values: object) -> Row:
        if table.startswith("act_hi_") and not self.history:
            return {}
        stored = (to_wall_time(value, self.zone) if isinstance(value, datetime) else value for value in values)
        return dict(await self.connection.fetchrow(statement, *stored) or {})


def _new_id() -> str:
    return str(uuid.uuid4())


def _place_of(execution: Row) -> Row:
    shared = {column: execution[column] for column in ("proc_def_id_", "proc_inst_id_", "tenant_id_")}
    return shared | {"execution_id_": execution["id_"]}


def _variable(value: object) -> Row:
    match value:
        case None:
            return {"type_": "null"}
        case bool():
            return {"type_": "boolean", "long_": int(value)}
        case int():
            return {
                "type_": "integer" if value.bit_length() < 32 else "long",
                "long_": value,
                "text_": str(value),
            }
        case float():
            return {"type_": "double", "double_": value}
        case str():
            return {"type_": "string", "text_": value}
        case datetime():
            return {"type_": "date", "long_": round(value.timestamp() * 1000)}
        case _:
            return {"type_": "json", "text_": json.dumps(value, ensure_ascii=False, separators=(",", ":"))}
