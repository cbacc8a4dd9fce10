"""Reads who has had a hand in a case."""

from collections.abc import Collection, Iterable
from functools import cached_property

from taskwarden.database import Connection, lookup
from taskwarden.engine.layout import Layout
from taskwarden.model.cases import Case, Holding
from taskwarden.model.people import pool_named
from taskwarden.model.tasks import Task

_LONG_AGO = "'1900-01-01'"


class CaseReader:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    async def read(self, connection: Connection, tasks: Collection[Task]) -> dict[str, Case]:
        cases: dict[str, Case] = {}
        in_history = await self._read_holdings(connection, self._from_history, tasks, cases)
        if blind := [task for task in tasks if task.id not in in_history]:
            await self._read_holdings(connection, self._from_runtime, blind, cases)
            await self._read_participants(connection, [cases[task.case_id] for task in blind])
        repeated = []
        finished = {(case.id, h.step) for case in cases.values() for h in case.holdings.values() if not h.is_open}
        for task in tasks:
            case = cases[task.case_id]
            if in_history.get(task.id) != (task.assignee, task.owner):
                case.unrecorded.add(task.id)
            if task.id not in in_history or (case.id, task.step) in finished:
                repeated.append(task)
        await self._read_rounds(connection, repeated, cases)
        return cases

    async def _read_holdings(
        self, connection: Connection, sql: str, tasks: Iterable[Task], cases: dict[str, Case]
    ) -> dict[str, tuple[str | None, str | None]]:
        """Fill in the cases, and return the assignee and owner that history shows for each open task."""
        seeds = {(task.case_id, instance) for task in tasks for instance in (task.case_id, task.instance_id)}
        in_history: dict[str, tuple[str | None, str | None]] = {}
        if not seeds:
            return in_history
        for case_id, instance, starter, steps in await connection.fetch(sql, *zip(*seeds, strict=True)):
            if (case := cases.get(case_id)) is None:
                case = cases[case_id] = Case(case_id, None, set(), {}, set(), set(), {})
            case.instances.add(instance)
            case.starter = case.starter or starter
            for task_id, step, assignee, owner, completer, began, is_open in steps:
                if is_open is None:
                    in_history[task_id] = assignee, owner
                else:
                    holding = Holding(task_id, instance, step, assignee, owner, completer, began, is_open)
                    case.holdings[task_id] = holding
        return in_history

    @cached_property
    def _from_history(self) -> str:
        schema = self._layout.schema
        if not self._layout.has_history:
            return self._holdings_of("select null::text as id where false")
        if self._layout.is_flowable:
            return self._holdings_of(
                f"select id_ as id from {schema}.act_hi_procinst where super_process_instance_id_ = tree.id"
            )
        return self._holdings_of(  # Activiti has no index on the column above
            f"""select call_proc_inst_id_ as id from {schema}.act_hi_actinst
                where proc_inst_id_ = tree.id and call_proc_inst_id_ is not null"""
        )

    @cached_property
    def _from_runtime(self) -> str:
        executions = f"{self._layout.schema}.act_ru_execution"
        return self._holdings_of(
            f"""select called.id_ as id from {lookup(executions, "proc_inst_id_ = tree.id")} call,
                     {lookup(executions, "super_exec_ = call.id_")} called"""
        )

    def _holdings_of(self, called_by_tree: str) -> str:
        layout, schema = self._layout, self._layout.schema
        starter = f"select start_user_id_ from {schema}.act_ru_execution where id_ = tree.id"
        if not layout.has("act_ru_execution", "start_user_id_"):
            starter = f"""select min(user_id_) from {schema}.act_ru_identitylink
                          where proc_inst_id_ = tree.id and type_ = 'starter'"""
        steps = f"""select (id_, task_def_key_, assignee_, owner_, null::varchar, create_time_, true)
                    from {schema}.act_ru_task where proc_inst_id_ = tree.id"""
        if layout.has_history:
            completer = "completed_by_" if layout.has("act_hi_taskinst", "completed_by_") else "null::varchar"
            steps += f"""
                union all
                select (id_, task_def_key_, assignee_, owner_, {completer}, start_time_,
                        case when end_time_ is not null then false end)
                from {schema}.act_hi_taskinst where proc_inst_id_ = tree.id"""
        return f"""
            with recursive tree (case_id, id) as (
                select * from unnest($1::text[], $2::text[])
                union
                select case_id, called.id::text from tree, lateral ({called_by_tree} offset 0) called)
            select case_id, id, case when id = case_id then ({starter}) end, array({steps}) from tree"""

    async def _read_participants(self, connection: Connection, cases: Iterable[Case]) -> None:
        case_of = {instance: case for case in cases for instance in case.instances}
        rows = await connection.fetch(
            f"""select proc_inst_id_, user_id_ from {self._layout.schema}.act_ru_identitylink
                where proc_inst_id_ = any($1::text[]) and type_ = 'participant' and user_id_ || '' is not null""",
            list(case_of),
        )
        for instance, person in rows:
            if pool_named(person) is None:
                case_of[instance].participants.add(person)

    async def _read_rounds(self, connection: Connection, tasks: Collection[Task], cases: dict[str, Case]) -> None:
        if not tasks:
            return
        rounds = dict(map(tuple, await connection.fetch(self._rounds, [task.execution_id for task in tasks])))
        zone = self._layout.zone
        for task in tasks:
            if began := rounds.get(task.execution_id):
                # When the clocks go back, a later copy can show an earlier time.
                repeated = zone.utcoffset(began) - zone.utcoffset(began.replace(fold=1))  # type: ignore[operator]
                cases[task.case_id].rounds[task.id] = began - abs(repeated)

    @cached_property
    def _rounds(self) -> str:
        """When the outermost multi-instance activity around each execution began."""
        schema = self._layout.schema
        copies = "null"
        if not self._layout.is_flowable:
            # Activiti makes a root of the execution that arrives, which may be as old as the case. Those of a
            # task's own copies are new in each round; those of a sequential subprocess are new for each copy.
            copies = f"""(select min(start_time_) from {schema}.act_ru_execution where parent_id_ = root.id_
                          having bool_or(id_ = above.asked))"""
        began = f"""select coalesce({copies}, start_time_, {_LONG_AGO}) as at from {schema}.act_ru_execution root
                    where id_ = above.id and is_mi_root_"""
        if not self._layout.has("act_ru_execution", "is_mi_root_"):
            # Activiti 5 marks a round only by its counter, whose age is in history.
            created = "null"
            if self._layout.has("act_hi_varinst"):
                created = f"(select create_time_ from {schema}.act_hi_varinst where id_ = v.id_)"
            began = f"""select coalesce({created}::timestamp, {_LONG_AGO}) as at from {schema}.act_ru_variable v
                        where execution_id_ = above.id and name_ = 'nrOfInstances'"""
        return f"""
            with recursive above (asked, id) as (
                select id, id from unnest($1::text[]) id
                union
                select asked, e.parent_id_::text from above, {lookup(f"{schema}.act_ru_execution", "id_ = above.id")} e)
            select asked, min(round.at) from above, lateral ({began} offset 0) round group by asked"""
