"""Takes an approval from its own applicant, where `four_eyes.on_breach` asks for that."""

from taskwarden.plugin import Assign, Context, Notice, Pool, Reason
from taskwarden_handlers.allocate.routes import BY_CANDIDATES, Routes
from taskwarden_handlers.managers import anyone_fit, manager_of


def take_from_applicant(ctx: Context, routes: Routes) -> None:
    """It goes to its pool, else to that of its route or its candidates, else to the applicant's manager."""
    task = ctx.task
    why = Reason("applicant_had_it", {"holder": task.assignee})
    if (pool := _pool(ctx, routes)) and anyone_fit(ctx, pool):
        ctx.change(Assign(str(pool)), why)
    elif manager := manager_of(ctx, ())[0]:
        ctx.change(Assign(manager), why)
        ctx.tell(Notice("assigned", manager))
    elif pool:
        ctx.change(Assign(str(pool)), why)
    elif not ctx.state.get("nowhere_to_go"):
        ctx.state["nowhere_to_go"] = True
        ctx.note("leave", Reason("nowhere_to_go", why.facts))


def _pool(ctx: Context, routes: Routes) -> Pool | None:
    task = ctx.task
    if task.pool:
        return ctx.directory.pool_of(task.candidates) if task.pool.is_of_candidates else task.pool
    route = entry.route if (entry := routes.find(task)) else BY_CANDIDATES
    return route.pool_for(task, ctx) if entry or route.fits(task) else None
