"""An operator's order to give a task to a person or a pool."""

from taskwarden.plugin import Assign, Context, Json, Notice, Order, Reason, pool_named

_CHOSEN = "by_hand"


def reassign(ctx: Context, order: Order) -> None:
    to, task = str(order.details.get("to", "")), ctx.task
    if refusal := _refusal(ctx, to, order.details.get("was")):
        ctx.note("refuse", refusal)
    elif to != task.whereabouts:
        note = order.details.get("note")
        ctx.change(Assign(to), Reason("reassigned_with_note", {"note": note}) if note else Reason("reassigned"))
        if not ctx.task.waits_for:
            ctx.state[_CHOSEN] = to
            ctx.tell(Notice("assigned", to, {"pool": str(task.pool)} if task.pool else {}))


def is_with_operators_choice(ctx: Context) -> bool:
    """Such a task is not ours to take back, and may have no pool to go back to."""
    return bool(ctx.state.get(_CHOSEN) == ctx.task.assignee)


def forget_operators_choice(ctx: Context) -> None:
    ctx.state.pop(_CHOSEN, None)


def _refusal(ctx: Context, to: str, was: Json) -> Reason | None:
    if was is not None and was != (ctx.task.assignee or ""):
        return Reason("moved_meanwhile")
    if pool := pool_named(to):
        return None if ctx.directory.members(pool) else Reason("no_such_pool", {"to": to})
    # An operator may know better than the list of absences, but not than four eyes.
    if (why := ctx.unfit(to)) and why.code != "absent":
        return Reason("cannot_take", {"to": to, "passed_over": [(to, why)]})
    return None
