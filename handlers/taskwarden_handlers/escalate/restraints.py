"""When a step that would give a task away, or decide it, must not fire."""

from taskwarden_handlers.escalate.steps import Firing

_ROUNDS = "rounds"  # in the case's state: by round, the one copy that escalates


def restraint(firing: Firing) -> str | None:
    ctx, in_case = firing.ctx, firing.ctx.in_case
    if in_case.is_parked:
        return "parked"
    if firing.spares_applicant:
        return "applicants_own"
    if (round_id := _any_one_round(firing)) and "triggered" not in firing.facts:
        chosen = ctx.case_state.get(_ROUNDS, {}).get(round_id, ctx.task.id)
        return None if chosen == ctx.task.id or not in_case.is_open(chosen) else "other_copy"
    return None


def hold_back(firing: Firing, why: str) -> None:
    """Nothing is wrong, so no administrator is told."""
    firing.ctx.note("stay", firing.reason(why))
    firing.tell_if_overdue(firing.about_holder)


def note_fired(firing: Firing) -> None:
    if round_id := _any_one_round(firing):
        firing.ctx.case_state.setdefault(_ROUNDS, {})[round_id] = firing.ctx.task.id


def _any_one_round(firing: Firing) -> str | None:
    in_case = firing.ctx.in_case
    return in_case.round if in_case.step and in_case.step.any_one_signs else None
