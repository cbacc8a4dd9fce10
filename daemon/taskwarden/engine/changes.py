"""Writes changes to tasks as the engine's own API would, without ever waiting for one of its rows.

All of it is part of one statement. First each row is locked, skipping those that are busy; the tasks that
prove busy or changed are its conflicts. Only if there are none is anything written, each row once and at
the place where it was locked.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from taskwarden.database import Statement, lookup
from taskwarden.engine.layout import Layout
from taskwarden.model.cases import Case
from taskwarden.model.decisions import TaskChange
from taskwarden.model.tasks import Task, to_wall_time


class EngineWrite:
    def __init__(self, statement: Statement, layout: Layout, changes: Sequence[TaskChange], now: datetime) -> None:
        self._statement = statement
        self._layout = layout
        self._schema = layout.schema
        self._changes = changes
        self._now = now
        self._activity_tables = [table for table in ("act_ru_actinst", "act_hi_actinst") if layout.has(table)]
        self._writes: list[str] = []

    def lock(self, gate: str) -> str:
        """Add the locking steps, to run if `gate` holds. Returns a query for the ids of tasks in conflict."""
        columns = "n int, id text, rev int, instance text, execution text, step text, was text, assignee text"
        rows = self._statement.rows("c", f"{columns}, due timestamp, priority int", self._rows())
        self._statement.step("change", f"select * from {rows} where {gate}")
        # A site's own SQL may change the assignee and leave the revision.
        as_read = "id_ = c.id and coalesce(rev_, 0) = c.rev and assignee_ is not distinct from c.was"
        self._lock("act_ru_task", as_read, required=True)
        held = ["act_ru_task", *self._activity_tables, "act_ru_execution"]
        # With the instance, every index that has the step is entered by its first column.
        place = "execution_id_ = c.execution and proc_inst_id_ = c.instance and act_id_ = c.step and task_id_ = c.id"
        for table in self._activity_tables:
            self._lock(table, f"c.assignee is not null and {place}")
        if self._layout.has_history:
            self._lock("act_hi_taskinst", "id_ = c.id")
            held.append("act_hi_taskinst")
        self._lock_instances()
        conflicts = [f"select id from held_{table} where ours is not true" for table in held]
        return " union all ".join([*conflicts, *self._guards(gate)])

    def write(self, gate: str) -> str:
        """Add the writing steps. Returns a condition that is true, but only once they have all run."""
        fields = """assignee_ = coalesce(c.assignee, x.assignee_), due_date_ = coalesce(c.due, x.due_date_),
                    priority_ = coalesce(c.priority, x.priority_)"""
        now = self._statement.value(to_wall_time(self._now, self._layout.zone), "timestamp")
        prefix = self._statement.value(_id_prefix(), "text")
        self._statement.step("this", f"select {now} as now, {prefix} as prefix where {gate}")
        self._update("act_ru_task", fields)
        for table in self._activity_tables:
            self._update(table, "assignee_ = c.assignee")
        self._add_participants()
        if self._layout.has_history:
            if self._layout.has("act_hi_taskinst", "last_updated_time_"):
                fields += ", last_updated_time_ = this.now"
            self._update("act_hi_taskinst", fields)
            self._add_history()
        return " + ".join(f"(select count(*) from {name})" for name in self._writes) + " >= 0"

    def _rows(self) -> Iterator[tuple[object, ...]]:
        zone = self._layout.zone
        for n, change in enumerate(self._changes):
            before, after = change.before, change.after
            yield (
                n,
                before.id,
                before.rev,
                before.instance_id,
                before.execution_id,
                before.step,
                before.assignee,
                after.assignee if after.assignee != before.assignee else None,
                to_wall_time(after.due, zone) if after.due and after.due != before.due else None,
                after.priority if after.priority != before.priority else None,
            )

    def _lock(self, table: str, condition: str, *, required: bool = False, rows: str = "change") -> None:
        row = lookup(f"{self._schema}.{table}", condition)
        # A row that is there but does not come back from the lock is busy, or has just been replaced.
        # A place is unique only within one partition.
        self._statement.step(
            f"held_{table}" if rows == "change" else f"held_{rows}",
            f"""select c.*, x.tableoid as part, x.ctid as place, x.ctid = (
                    select ctid from {self._schema}.{table} where ctid = x.ctid and tableoid = x.tableoid
                    for no key update skip locked
                ) as ours
                from {rows} c {"left join" if required else "join"} {row} x on true""",
        )

    def _lock_instances(self) -> None:
        """Lock each instance that gains a participant: the link's foreign key would otherwise wait for it."""
        # Activiti adds none for someone who has a link of any kind.
        of_kind = "and type_ = 'participant'" if self._layout.is_flowable else ""
        # FOR KEY SHARE would do for the key, but it follows a row that is being updated to its next version,
        # and waits there in spite of SKIP LOCKED. A case's last completion updates its row and then deletes it.
        ours = f"""(select true from {self._schema}.act_ru_execution where id_ = c.instance
                    for no key update skip locked)"""
        # The person is compared in a form that no index serves: theirs would list all their cases.
        self._statement.step(
            "held_act_ru_execution",
            f"""select c.*, {ours} as ours from change c
                where c.assignee is not null and not exists (
                    select from {self._schema}.act_ru_identitylink
                    where proc_inst_id_ = c.instance and user_id_ || '' = c.assignee {of_kind} offset 0)""",
        )

    @property
    def _counts_links(self) -> bool:
        return not self._layout.is_flowable and self._layout.has("act_ru_execution", "id_link_count_")

    def _guards(self, gate: str) -> list[str]:
        """Queries for the tasks that must be decided again, for four eyes' sake."""
        if not (guarded := [(change.after, case) for change in self._changes if (case := change.guarded_in)]):
            return []
        rows = [(task.id, task.assignee, instance, case.id) for task, case in guarded for instance in case.instances]
        source = self._statement.rows("g", "id text, person text, instance text, case_id text", rows)
        self._statement.step("guard", f"select * from {source} where {gate}")
        return [self._news_of_assignees(guarded), *self._ended_siblings(guarded), self._unsettled()]

    def _news_of_assignees(self, guarded: Sequence[tuple[Task, Case]]) -> str:
        """A query for tasks whose new assignee is named on a task of the case on which we had not seen them.

        Whether that bars them is for the next decision to say.
        """
        weighed = [
            f"{task.id} {other}"
            for task, case in guarded
            for other in case.tasks_naming.get((task.assignee or "").casefold(), ())
        ]
        known = self._statement.value(weighed, "text[]")
        tables = {"act_ru_task": "true"} | (
            {"act_hi_taskinst": "end_time_ is not null"} if self._layout.has_history else {}
        )
        found = []
        for table, condition in tables.items():
            people = (column for column in ("assignee_", "owner_", "completed_by_") if self._layout.has(table, column))
            named = ", ".join(f'lower({column} collate "C")' for column in people)
            found.append(
                f"""exists (select from {self._schema}.{table} where proc_inst_id_ = g.instance
                            and lower(g.person collate "C") in ({named}) and {condition}
                            and id_ <> g.id and g.id || ' ' || id_ <> all({known}) offset 0)"""
            )
        return f"select id from guard g where {' or '.join(found)}"

    def _ended_siblings(self, guarded: Sequence[tuple[Task, Case]]) -> Iterator[str]:
        """A query for tasks whose case has lost another, of which no row may say who completed it."""
        changed = {task.id for task, _ in guarded}
        siblings = [
            (holding.task_id, case.id)
            for case in {case.id: case for _, case in guarded}.values()
            for holding in case.holdings.values()
            if holding.is_open and holding.task_id not in changed and not (holding.holder and case.has_history)
        ]
        if siblings:
            rows = self._statement.rows("s", "id text, case_id text", siblings)
            is_open = f"exists (select from {self._schema}.act_ru_task where id_ = s.id offset 0)"
            yield f"select id from guard where case_id = any(array(select case_id from {rows} where not {is_open}))"

    def _unsettled(self) -> str:
        """A query for tasks whose case has another that is busy: the new assignee may be claiming it just now."""
        self._statement.step("sibling", "select distinct instance, case_id from guard")
        self._lock("act_ru_task", "proc_inst_id_ = c.instance", rows="sibling")
        busy = "array(select distinct case_id from held_sibling where ours is not true)"
        return f"select id from guard where case_id = any({busy})"

    def _write(self, name: str, sql: str) -> None:
        self._statement.step(name, f"{sql} returning 1")
        self._writes.append(name)

    def _update(self, table: str, fields: str) -> None:
        if self._layout.has(table, "rev_"):
            fields += ", rev_ = coalesce(x.rev_, 0) + 1"
        self._write(
            f"changed_{table}",
            f"""update {self._schema}.{table} x set {fields} from held_{table} c, this
                where x.ctid = c.place and x.tableoid = c.part""",
        )

    def _insert(self, name: str, table: str, source: str, **columns: str) -> None:
        present = {column: value for column, value in columns.items() if self._layout.has(table, column)}
        self._write(
            name,
            f"""insert into {self._schema}.{table} ({", ".join(present)})
                select {", ".join(present.values())} from this, {source}""",
        )

    def _add_participants(self) -> None:
        self._statement.step(
            "joining",
            "select min(n) as n, instance, assignee from held_act_ru_execution group by 2, 3 order by 1",
        )
        self._insert("participants", "act_ru_identitylink", "joining c", rev_="1", **_PARTICIPANT)
        if self._counts_links:
            self._write(
                "counted",
                f"""update {self._schema}.act_ru_execution x
                    set id_link_count_ = id_link_count_ + c.links, rev_ = rev_ + 1
                    from this, (select instance, count(*) as links from joining group by 1) c
                    where x.id_ = any(array[c.instance]) and x.is_count_enabled_""",
            )

    def _add_history(self) -> None:
        """The history level is not in the database, but it shows in the rows that a task already has."""
        links, now = "act_hi_identitylink", "this.now"
        assigned = "select n, id, assignee from held_act_hi_taskinst where assignee is not null"
        if self._layout.is_flowable:
            trail = {"type_": "'assignee'", "user_id_": "c.assignee", "task_id_": "c.id"}
            self._insert("trail", links, f"({assigned}) c", id_=_new_id(2), create_time_=now, **trail)
            # The level `task` keeps tasks without their activities, and neither participants nor comments.
            assigned += " and (execution is null or n in (select n from held_act_hi_actinst))"
        self._statement.step("fully_kept", assigned)
        recorded = "joining c where n = any(array(select n from fully_kept))"
        self._insert("past_participants", links, recorded, create_time_=now, **_PARTICIPANT)
        commented = "fully_kept c"
        if not self._layout.is_flowable:  # Activiti comments at the level `activity` too
            commented = "(table fully_kept union select n, id, assignee from held_act_hi_actinst) c"
        self._insert(
            "comments",
            "act_hi_comment",
            commented,
            id_=_new_id(3),
            type_="'event'",
            time_=now,
            task_id_="c.id",
            action_="'AddUserLink'",
            message_="c.assignee || '_|_assignee'",
        )


def _id_prefix() -> str:
    """Most of a version 7 UUID. Ids that sort by time touch few pages of the engine's indexes."""
    digits = f"{time.time_ns() // 1_000_000:012x}7{secrets.token_hex(2)[:3]}8{secrets.token_hex(4)[:7]}"
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _new_id(kind: int) -> str:
    return f"this.prefix || to_hex({kind << 28} + c.n)"


_PARTICIPANT = {
    "id_": _new_id(1),
    "type_": "'participant'",
    "user_id_": "c.assignee",
    "proc_inst_id_": "c.instance",
}
