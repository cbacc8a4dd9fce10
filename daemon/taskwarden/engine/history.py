"""Reads tasks from the engine's history, whether or not they have ended."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from taskwarden.database import Connection
from taskwarden.engine.cases import CaseReader
from taskwarden.engine.definitions import ProcessKeys
from taskwarden.engine.layout import Layout
from taskwarden.engine.variables import decode
from taskwarden.engine.wall_times import wall_time_reader
from taskwarden.model.cases import Case, Holding
from taskwarden.model.people import pool_named
from taskwarden.model.processes import Process
from taskwarden.model.tasks import NO_VARIABLES, Task, to_wall_time

STRETCH = 5000  # rows of history in one statement


class PastTask(Struct, gc=False):
    task: Task  # as it last was
    ended: datetime | None = None
    completed: bool = False
    starter: str | None = None
    case_began: datetime | None = None
    case_ended: datetime | None = None


class HistoryReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._instant = wall_time_reader(layout.zone)
        self._process_keys = ProcessKeys()
        self._cases = CaseReader(layout)

    async def read(self, connection: Connection, ids: Collection[str]) -> dict[str, PastTask]:
        """Those that history knows, and that were part of a process."""
        if not self._layout.has_history:
            return {}
        rows = await connection.fetch(self._tasks(), ids)
        keys, instant = self._process_keys, self._instant
        await keys.learn(connection, self._layout, {row[3] for row in rows})
        return {
            task_id: PastTask(
                Task(
                    task_id, 1, name, keys.get(definition, ""), step, definition, instance, execution, case,
                    business_key, tenant, assignee, owner, False, False, priority,
                    instant(created), due and instant(due), pool_named(assignee),
                    NO_VARIABLES,
                ),
                ended and instant(ended), completed, starter,
                case_began and instant(case_began), case_ended and instant(case_ended),
            )
            for (
                task_id, name, step, definition, instance, execution, case, business_key, tenant, assignee, owner,
                priority, created, due, ended, completed, starter, case_began, case_ended,
            ) in rows
        }  # fmt: skip

    def _tasks(self) -> str:
        schema = self._layout.schema
        columns = "id_, super_process_instance_id_, business_key_, start_user_id_, start_time_, end_time_"
        return f"""
            select t.id_, coalesce(t.name_, ''), t.task_def_key_, coalesce(t.proc_def_id_, ''), t.proc_inst_id_,
                   t.execution_id_, coalesce(root.id_, t.proc_inst_id_), root.business_key_,
                   coalesce(t.tenant_id_, ''), t.assignee_, t.owner_, coalesce(t.priority_, 50), t.start_time_,
                   t.due_date_, t.end_time_,
                   t.end_time_ is not null and coalesce(t.delete_reason_, 'completed') = 'completed',
                   root.start_user_id_, root.start_time_, root.end_time_
            from {schema}.act_hi_taskinst t
            left join lateral (
                with recursive caller as (
                    select {columns} from {schema}.act_hi_procinst where id_ = t.proc_inst_id_
                    union all
                    select above.* from caller, lateral (
                        select {columns} from {schema}.act_hi_procinst
                        where id_ = caller.super_process_instance_id_) above)
                select * from caller where super_process_instance_id_ is null limit 1
            ) root on true
            where t.id_ = any($1::text[]) and t.proc_inst_id_ is not null"""

    async def began_between(
        self, connection: Connection, after: str, since: datetime | None, until: datetime
    ) -> tuple[list[tuple[float, str]], str | None]:
        """Of one stretch of history, the tasks of that period with a key for their order, and the stretch's last id.

        No engine indexes the time at which a task began, so a page in that order would cost a scan of them all.
        """
        zone = self._layout.zone
        wanted = (
            "filter (where proc_inst_id_ is not null and start_time_ >= coalesce($2, start_time_) and start_time_ < $3)"
        )
        last, keys, ids = await connection.fetchrow(  # type: ignore[misc]
            f"""select max(id_), array_agg(date_part('epoch', start_time_)) {wanted}, array_agg(id_::text) {wanted}
                from (select id_, proc_inst_id_, start_time_ from {self._layout.schema}.act_hi_taskinst
                      where id_ > $1 order by id_ limit {STRETCH}) stretch""",
            after,
            since and to_wall_time(since, zone),
            to_wall_time(until, zone),
        )
        return list(zip(keys or (), ids or (), strict=True)), last

    async def variables(
        self, connection: Connection, tasks: Collection[Task], names: Collection[str] | None = None
    ) -> dict[str, dict[str, Any]]:
        """By instance: the last values of its own variables, or of those named."""
        found: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        if self._layout.has("act_hi_varinst"):
            rows = await connection.fetch(
                f"""select proc_inst_id_, name_, var_type_, text_, long_, double_
                    from {self._layout.schema}.act_hi_varinst
                    where proc_inst_id_ = any($1::text[]) and task_id_ || '' is null
                      and coalesce(execution_id_, proc_inst_id_) = proc_inst_id_
                      and ($2::text[] is null or name_ || '' = any($2))""",
                {instance for task in tasks for instance in (task.instance_id, task.case_id)},
                names,
            )
            for instance, name, *stored in rows:
                if (value := decode(*stored)) is not None:
                    found[instance][name] = value
        return found

    async def cases_at_creation(
        self, connection: Connection, pasts: Collection[PastTask]
    ) -> tuple[dict[str, Case], dict[str, Process]]:
        """By task: its case with the steps that had begun when it did, each under its last holder. Also the models."""
        cases, models = await self._cases.read(connection, (), {past.task.case_id for past in pasts})
        found = {}
        for past in pasts:
            task, case = past.task, cases[past.task.case_id]
            dated = map(self._in_utc, case.holdings.values())
            holdings = {h.task_id: h for h in dated if h.began and h.began <= task.created}
            if own := holdings.get(task.id):
                holdings[task.id] = replace(own, is_open=False)  # so that times say which others were in its round
            found[task.id] = Case(
                case.id, past.starter or case.starter, case.instances, holdings, is_running=case.is_running,
                calls=case.calls, tenant=task.tenant,
            )  # fmt: skip
        return found, models

    def _in_utc(self, holding: Holding) -> Holding:
        began, ended = (moment and self._instant(moment) for moment in (holding.began, holding.ended))
        return replace(holding, began=began, ended=ended)
