"""The `escalate` step: hands a task to the manager, a pool or a named person."""

from pydantic import field_validator

from taskwarden.plugin import Assign, Context, Inventory, Json, Match, Notice, Reason
from taskwarden_handlers.escalate import newcomers
from taskwarden_handlers.escalate.progress import Progress
from taskwarden_handlers.escalate.steps import RECIPIENTS, Firing, Step, expect_recipient, is_pool_or_role, pool_meant
from taskwarden_handlers.managers import answerable, anyone_fit, manager_of


class HandOver(Step):
    decisive = True

    to: str = "manager"

    @field_validator("to")
    @classmethod
    def _names_someone(cls, to: str) -> str:
        if not to or (to.startswith("#") and not is_pool_or_role(to)) or (to in RECIPIENTS and to != "manager"):
            raise ValueError(f"{to!r} is none of manager, #role, #role#department or a person's id")
        return to

    def check_names(self, there: Inventory, place: str, match: Match | None) -> None:
        super().check_names(there, place, match)
        expect_recipient(there, place, self.to)

    def fire(self, firing: Firing) -> bool:
        ctx, progress = firing.ctx, firing.progress
        if ctx.task.delegated:
            return stay(firing, "delegated")
        if progress.trail[-1:] != [ctx.task.holder]:  # someone else has moved it since
            progress.trail = [ctx.task.holder] if ctx.task.holder else []
        if self.to == ctx.task.whereabouts:
            ctx.note("skip", firing.reason("already_there", to=self.to))
            return True
        if self.to == "manager":
            manager, passed_over = manager_of(ctx, progress.trail, firing.later_steps.sole_people(ctx))
            if manager is None:
                return stay(firing, "no_manager", passed_over=passed_over)
            return _move(firing, manager, firing.reason("to_manager", passed_over=passed_over))
        if self.to.startswith("#"):
            return self._to_pool(firing)
        if why := ctx.unfit(self.to):
            return stay(firing, "person_unfit", to=self.to, passed_over=[(self.to, why)])
        return _move(firing, self.to, firing.reason("to_person"))

    def _to_pool(self, firing: Firing) -> bool:
        ctx, trail = firing.ctx, firing.progress.trail
        pool = pool_meant(self.to, ctx)
        # A task is better off with its holder than waiting for a pool in which nobody can take it.
        if pool is None or not anyone_fit(ctx, pool, trail):
            return stay(firing, "empty_pool", to=str(pool or self.to))
        for person in trail:
            ctx.bar(person, Reason("escalated_from"), while_waiting=True)
        needed_later = firing.later_steps.sole_people(ctx)
        for person in needed_later if anyone_fit(ctx, pool, {*trail, *needed_later}) else ():
            ctx.bar(person, Reason("needed_later"), while_waiting=True)
        return _move(firing, str(pool), firing.reason("to_pool"))


def follow_pool_handover(ctx: Context, progress: Progress) -> None:
    """Who has the task after a handover to a pool is known only once `allocate` has chosen."""
    if holder := _arrived_with(ctx, progress):
        if any(notice.kind == "assigned" and notice.recipient == holder for notice in ctx.notices):
            before = progress.trail[-1] if progress.trail else str(ctx.task.pool)
            for person in dict.fromkeys([*progress.left_with, holder]):
                ctx.tell(Notice("escalated", person, {"from": before, "to": holder}))
        _note_arrival(ctx, progress)
    elif progress.left_with and not progress.wait_is_told:
        progress.wait_is_told = True
        told = {notice.recipient for notice in ctx.notices if notice.kind == "overdue"}
        for person in progress.left_with if ctx.task.due and ctx.task.due <= ctx.now else ():
            if person not in told:
                ctx.tell(Notice("overdue", person, {"holder": ctx.task.assignee}))


def _note_arrival(ctx: Context, progress: Progress) -> None:
    if holder := _arrived_with(ctx, progress):
        progress.in_transit, progress.left_with, progress.wait_is_told = False, [], False
        progress.trail.append(holder)
        newcomers.remember(ctx, holder)


def _arrived_with(ctx: Context, progress: Progress) -> str | None:
    return ctx.task.holder if progress.in_transit and not ctx.task.waits_for else None


def _move(firing: Firing, to: str, why: Reason) -> bool:
    ctx, progress = firing.ctx, firing.progress
    facts, before = {"from": ctx.task.assignee, "to": to}, answerable(ctx)
    ctx.change(Assign(to), why)
    progress.pinned = progress.in_transit = True
    if ctx.task.handed_to_pool:
        progress.left_with = before
        return True
    _note_arrival(ctx, progress)
    for person in (*before, ctx.task.holder):
        if person:
            firing.tell("escalated", person, facts)
    return True


def stay(firing: Firing, problem: str, to: str | None = None, passed_over: Json = None) -> bool:
    ctx, task = firing.ctx, firing.ctx.task
    ctx.note("stay", firing.reason(problem, to=to, passed_over=passed_over))
    facts = {"holder": task.assignee}
    ctx.tell_administrators(Notice("unassignable", None, facts | {"problem": problem} | ({"to": to} if to else {})))
    firing.tell_if_overdue(facts)
    return False
