"""Reads the facts from which it follows who has had a hand in a case."""

from collections.abc import Collection, Iterable

from taskwarden.database import Connection, lookup
from taskwarden.engine.definitions import Definitions
from taskwarden.engine.layout import Layout, may_read
from taskwarden.engine.rounds import read_rounds
from taskwarden.model.cases import Case, Holding, Participant
from taskwarden.model.people import pool_named
from taskwarden.model.processes import Process
from taskwarden.model.tasks import Task

_Seeds = set[tuple[str, str]]  # a case, and one of its instances


class CaseReader:
    def __init__(self, layout: Layout, definitions: Definitions | None = None) -> None:
        self._layout = layout
        self.definitions = definitions or Definitions(layout)

    async def read(
        self, connection: Connection, tasks: Collection[Task], others: Iterable[str] = ()
    ) -> tuple[dict[str, Case], dict[str, Process]]:
        """The cases of these open tasks and the `others`, which may have ended, and all their models."""
        cases: dict[str, Case] = {}
        seeds = _seeds(tasks) | {(case_id, case_id) for case_id in others}
        in_history = await self._read_holdings(connection, self._from_history(), seeds, cases)
        if blind := [task for task in tasks if task.id not in in_history]:
            await self._read_holdings(connection, self._from_runtime(), _seeds(blind), cases)
            for task in blind:
                cases[task.case_id].has_history = False
        definitions = {holding.definition_id for case in cases.values() for holding in case.holdings.values()}
        definitions.update(case.definition_id for case in cases.values() if case.definition_id)
        models = await self.definitions.read(connection, definitions.union(task.definition_id for task in tasks))
        in_rounds, called = [], {}
        for task in tasks:
            case = cases[task.case_id]
            case.tenant = task.tenant
            if (shown := in_history.get(task.id)) != (task.assignee, task.owner):
                case.unrecorded[task.id] = shown[0] if shown else None
            step = models[task.definition_id].steps.get(task.step or "")
            if task.instance_id != case.id:
                called[case.id] = case
            if task.execution_id and (step is None or step.has_copies or task.instance_id != case.id):
                in_rounds.append(task)
        if in_rounds:
            rounds = await read_rounds(connection, self._layout, in_rounds)
            for task in in_rounds:
                if task.id in rounds:
                    cases[task.case_id].rounds[task.id] = rounds[task.id]
        if called := called | {case_id: cases[case_id] for case_id in others if len(cases[case_id].instances) > 1}:
            await self._read_calls(connection, called.values())
        if in_doubt := [case for case in cases.values() if _is_in_doubt(case)]:
            await self._read_participants(connection, in_doubt)
        return cases, models

    async def _read_holdings(
        self, connection: Connection, sql: str, seeds: _Seeds, cases: dict[str, Case]
    ) -> dict[str, tuple[str | None, str | None]]:
        """Fill in the cases, and return the assignee and owner that history shows for each open task."""
        in_history: dict[str, tuple[str | None, str | None]] = {}
        if not seeds:
            return in_history
        rows = await connection.fetch(sql, *zip(*seeds, strict=True))
        for case_id, instance, starter, is_running, model, steps in rows:
            if (case := cases.get(case_id)) is None:
                case = cases[case_id] = Case(case_id)
            case.instances.add(instance)
            naming, calls = case.tasks_naming, None
            if instance == case_id:
                case.starter, case.is_running, case.definition_id, calls = starter, bool(is_running), model or "", ""
            for task_id, step, assignee, owner, began, definition, parent, is_open, completer, ended, reason in steps:
                if not (is_open or ended):
                    in_history[task_id] = assignee, owner
                    continue
                case.holdings[task_id] = Holding(
                    task_id, instance, step, assignee, owner, completer, began, is_open, False, definition or model,
                    calls, None, not is_open, not is_open, ended, reason is not None, parent,
                )  # fmt: skip
                for person in (assignee, owner, completer):
                    if person:
                        naming.setdefault(person.casefold(), []).append(task_id)
        return in_history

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

    def _from_runtime(self) -> str:
        executions = f"{self._layout.schema}.act_ru_execution"
        return self._holdings_of(
            f"""select called.id_ as id from {lookup(executions, "proc_inst_id_ = tree.id")} call,
                     {lookup(executions, "super_exec_ = call.id_")} called"""
        )

    def _holdings_of(self, called_by_tree: str) -> str:
        layout, schema = self._layout, self._layout.schema
        starter = "start_user_id_"
        if not layout.has("act_ru_execution", "start_user_id_"):
            starter = f"""(select min(user_id_) from {schema}.act_ru_identitylink
                           where proc_inst_id_ = tree.id and type_ = 'starter')"""
        root = f"select {starter}::text, true, proc_def_id_ from {schema}.act_ru_execution where id_ = tree.id"
        # What is the same for most tasks comes as null, which costs least to read.
        definition = "nullif(proc_def_id_, root.definition)"
        steps = f"""select (id_, task_def_key_, assignee_, owner_, create_time_, {definition}, parent_task_id_, true,
                            null::varchar, null::timestamp, null::text)
                    from {schema}.act_ru_task where proc_inst_id_ = tree.id"""
        if layout.has_history:
            completer = "completed_by_" if layout.has("act_hi_taskinst", "completed_by_") else "null::varchar"
            steps += f"""
                union all
                select (id_, task_def_key_, assignee_, owner_, start_time_, {definition}, parent_task_id_, false,
                        {completer}, end_time_, nullif(delete_reason_::text, 'completed'))
                from {schema}.act_hi_taskinst where proc_inst_id_ = tree.id"""
            root += f""" union all
                select start_user_id_, false, proc_def_id_ from {schema}.act_hi_procinst where id_ = tree.id"""
        return f"""
            with recursive tree (case_id, id) as (
                select * from unnest($1::text[], $2::text[])
                union
                select case_id, called.id::text from tree, lateral ({called_by_tree} offset 0) called)
            select case_id, id, root.*, array({steps})
            from tree left join lateral ({root} limit 1) root (starter, is_running, definition) on true"""

    async def _read_calls(self, connection: Connection, cases: Collection[Case]) -> None:
        """Name each called instance by the call activities and processes that lead to it."""
        schema = self._layout.schema
        executions = f"{schema}.act_ru_execution"
        calls = f"""select called.id_, call.proc_inst_id_, call.act_id_, called.proc_def_id_
                    from unnest($1::text[]) asked, {lookup(executions, "id_ = asked")} called,
                         {lookup(executions, "id_ = called.super_exec_")} call"""
        if self._layout.has_history:
            activities = lookup(f"{schema}.act_hi_actinst", "proc_inst_id_ = asked and call_proc_inst_id_ is not null")
            calls += f""" union all select called.id_, asked, call.act_id_, called.proc_def_id_
                          from unnest($1::text[]) asked, {activities} call,
                               {lookup(f"{schema}.act_hi_procinst", "id_ = call.call_proc_inst_id_")} called"""
        rows = await connection.fetch(
            f"""select id, caller, concat(step, '>', (select key_ from {schema}.act_re_procdef where id_ = definition))
                from ({calls}) call (id, caller, step, definition)""",
            [instance for case in cases for instance in case.instances],
        )
        callers = {instance: (caller, call) for instance, caller, call in rows}
        for case in cases:
            for instance in case.instances - {case.id}:
                above, path = instance, ""
                while above in callers:
                    above, call = callers[above]
                    path = f"/{call}{path}"
                if above == case.id:
                    case.calls[instance] = path

    async def _read_participants(self, connection: Connection, cases: Iterable[Case]) -> None:
        """History's links outlive a called process, and Flowable's have a time."""
        layout, case_of = self._layout, {instance: case for case in cases for instance in case.instances}
        sources = {"act_ru_identitylink": "null::timestamp"}
        if await may_read(connection, layout, "act_hi_identitylink"):
            dated = layout.has("act_hi_identitylink", "create_time_")
            sources["act_hi_identitylink"] = "create_time_" if dated else "null::timestamp"
        links = " union all ".join(
            f"""select proc_inst_id_, user_id_, {since} as since from {layout.schema}.{table}
                where proc_inst_id_ = any($1::text[]) and type_ = 'participant' and user_id_ || '' is not null"""
            for table, since in sources.items()
        )
        sql = f"select proc_inst_id_, user_id_, min(since) from ({links}) link group by 1, 2"
        for row in await connection.fetch(sql, list(case_of)):
            if pool_named((participant := Participant(*row)).person) is None:
                case_of[participant.instance_id].participants.append(participant)


def _seeds(tasks: Iterable[Task]) -> _Seeds:
    return {(task.case_id, instance) for task in tasks for instance in (task.case_id, task.instance_id)}


def _is_in_doubt(case: Case) -> bool:
    return not case.has_history or any(holding.names_nobody for holding in case.holdings.values())
