"""Chooses a task's policy, decides whether its deadline is held, and has its ladder climbed."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from msgspec.structs import replace

from taskwarden.plugin import Context, Handler, Inventory, Order, Reason, Site, TimerFired
from taskwarden_handlers.escalate import newcomers
from taskwarden_handlers.escalate.dates import keep_date
from taskwarden_handlers.escalate.handover import HandOver, follow_pool_handover
from taskwarden_handlers.escalate.ladder import Ladder, adopt
from taskwarden_handlers.escalate.policies import DeadlineSettings, Plan, Policy, plans_of
from taskwarden_handlers.escalate.progress import Progress
from taskwarden_handlers.keys import digest

SWITCHED_OFF = "off"


class Escalate(Handler):
    can_pause = True
    sections: ClassVar[Mapping[str, tuple[Any, Any]]] = {
        "policies": (tuple[Policy, ...], ()),
        "deadlines": (DeadlineSettings, DeadlineSettings()),
    }

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        switch: DeadlineSettings = site.section("deadlines")
        self._enabled, self._excepted = switch.enabled, frozenset(switch.except_processes)
        self._plans = plans_of(site)
        *self._policies, self._fallback = self._plans.values()
        self._hands_over = any(isinstance(step, HandOver) for plan in self._policies for step in plan.steps.values())
        # It goes live anew whenever a task may have come under a policy that was already there.
        self._arrangement = f"all-{digest([*self._plans, *sorted(self._excepted)])}"

    def rules(self) -> Iterable[str]:
        return [*self._plans, self._arrangement] if self._enabled else []

    def check(self, there: Inventory) -> None:
        there.expect_processes("deadlines.except_processes", sorted(self._excepted))
        for plan in self._policies:
            for number, step in enumerate(plan.policy.steps, 1):
                step.check_names(there, f"policies[{plan.number}].steps[{number}]", plan.policy.match)

    async def handle(self, ctx: Context) -> None:
        task = ctx.task
        if not self._enabled or task.process in self._excepted:
            if self._enabled:
                ctx.state["policy"] = SWITCHED_OFF
            _decline_trigger(ctx, "deadlines_off")
            return
        if self._hands_over and (holder := task.holder) and ctx.barred(holder):
            newcomers.report_second_step(ctx, holder)
        if ctx.state:
            progress = Progress.of(ctx)
            plan = self._plan_for(ctx, progress)
        else:
            plan = self._plan_for(ctx, None) if self._policies else self._fallback
            if plan is self._fallback and (task.due is None or task.due > ctx.now) and type(ctx.cause) is not Order:
                # Most tasks end here, and have no state.
                if task.due and not task.suspended:
                    (ctx.wake_at if ctx.in_case.is_applicants_own else ctx.watch_deadline)(task.due)
                return
            progress = Progress()
        self._look(ctx, plan, progress)
        progress.keep(ctx)

    def _plan_for(self, ctx: Context, progress: Progress | None) -> Plan:
        """Our own changes to a task take it out of no policy."""
        task = ctx.task
        if progress is not None:
            if progress.pinned and progress.policy in self._plans:
                return self._plans[progress.policy]
            progress.pinned = False
            if progress.own and task.due == progress.due:
                task = replace(task, due=None)
        for plan in self._policies:
            if plan.policy.fits(task):
                return plan
        return self._fallback

    def _look(self, ctx: Context, plan: Plan, progress: Progress) -> None:
        cause = ctx.cause
        order = cause.kind if type(cause) is Order else None
        follow_pool_handover(ctx, progress)
        if type(cause) is TimerFired and cause.activity_id:
            progress.timers.setdefault(cause.activity_id, cause.at or ctx.now)
        if ctx.task.suspended:
            progress.paused_since = progress.paused_since or ctx.now
            _decline_trigger(ctx, "suspended")
            return

        if not ctx.may_fire:  # nor is a date given: it would be counted from a time that is in doubt
            _decline_trigger(ctx, "clock_untrusted")
            ctx.wake_at(ctx.now)
            return

        was_held, same_policy = progress.held, progress.policy == plan.key
        moved = keep_date(ctx, plan, progress)
        self._judge_hold(ctx, plan, progress)
        edited = adopt(progress, plan)
        ladder = Ladder(ctx, plan, progress)
        if edited and same_policy and ladder.has_overtaken(edited):
            progress.held = True
        if progress.held and order in ("release", "trigger"):
            progress.held = False
            ctx.note("release", Reason("released"))
        elif progress.held and not was_held:
            ctx.note("hold", Reason("passed_before_policy", {"policy": plan.number}))

        if moved:
            ladder.rearm()
        if due := ctx.task.due:
            is_applicants = ctx.in_case.is_applicants_own
            if is_applicants and due <= ctx.now:
                progress.missed_by_applicant = due
            if progress.held or not (is_applicants or due == progress.missed_by_applicant):
                ctx.watch_deadline(due, held=progress.held)
        if progress.held:
            progress.timers = {}
            return
        if not ladder.fire_due() and order == "trigger":
            ladder.trigger()
        ladder.arm()

    def _judge_hold(self, ctx: Context, plan: Plan, progress: Progress) -> None:
        """No avalanche: hold a deadline that had passed before the settings put the task under this policy."""
        task, former = ctx.task, progress.policy
        live = since = ctx.live_since(plan.key)
        if (former, progress.live) != (plan.key, live):
            progress.policy, progress.live = plan.key, live
            if former is not None and (former not in self._plans or progress.arrangement != self._arrangement):
                since = max(live, ctx.live_since(self._arrangement))
            # Widening a policy's match makes it a new one, which must not stop a task that is half way up.
            same_ladder = former not in (plan.key, SWITCHED_OFF) and progress.fired.keys() == plan.steps.keys()
            if not (same_ladder and any(progress.fired.values())):
                progress.held |= task.due is not None and task.due < since and task.created <= since
        progress.arrangement = self._arrangement
        if task.due is None or task.due > ctx.now:
            progress.held = False


def _decline_trigger(ctx: Context, code: str) -> None:
    if type(ctx.cause) is Order and ctx.cause.kind == "trigger":
        ctx.note("skip", Reason(code))
