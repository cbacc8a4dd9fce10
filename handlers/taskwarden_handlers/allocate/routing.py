"""Whether a route may take a task. It does so once: a task that is released stays released."""

from datetime import timedelta

from taskwarden.plugin import Context, Reason, resolved
from taskwarden_handlers.allocate.routes import Entry, Routes

_TAKEN, _REPLACING = "taken", "replacing"
_CLOCK_SLACK = timedelta(minutes=5)


def route_that_takes(ctx: Context, routes: Routes) -> Entry | None:
    task, state = ctx.task, ctx.state
    if state.get(_TAKEN):
        return None
    entry = None if _is_spoken_for(ctx) else routes.find(task)
    if _REPLACING in state:
        if entry and entry.route.replace and state[_REPLACING] == task.assignee and not task.claimed:
            return entry
    elif not task.assignee:
        return entry
    elif entry and entry.route.replace:
        if (doubt := _doubt(ctx, entry)) is None:
            state[_REPLACING] = task.assignee
            return entry
        ctx.note("leave", Reason(doubt, {"route": str(entry), "holder": task.assignee}))
    mark_taken(ctx)
    return None


def mark_taken(ctx: Context) -> None:
    ctx.state.pop(_REPLACING, None)
    ctx.state[_TAKEN] = True


def _is_spoken_for(ctx: Context) -> bool:
    task, in_case = ctx.task, ctx.in_case
    is_applicants = in_case.is_applicants_own if task.assignee else in_case.at_applicants_step
    return bool(task.owner) or is_applicants or in_case.has_added_signer


def _doubt(ctx: Context, entry: Entry) -> str | None:
    """Why the task stays with the person whom the application chose."""
    task, in_case = ctx.task, ctx.in_case
    if not ctx.may_fire or task.created > ctx.now + _CLOCK_SLACK:
        return "creation_in_doubt"
    if task.created < ctx.live_since(entry.key):
        return "before_route"
    if not ctx.as_created:
        return "may_have_moved"
    step = in_case.step
    if in_case.round or (step and step.has_copies):
        all_copies_go_to = resolved(step.assignee, {}) if step and step.assignee else None
        return None if all_copies_go_to == task.assignee else "named_signer"
    return None
