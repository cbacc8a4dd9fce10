"""One task on one ladder: when each step is due, and which of them fire now.

A step's place is its distance from the deadline, in the policy's own kind of time. Only how often each has fired
is stored, so a moved date or a changed policy needs no timers to be rewritten.
"""

from datetime import datetime, timedelta
from operator import itemgetter

from taskwarden.plugin import Context, Json, Reason
from taskwarden_handlers.escalate import restraints
from taskwarden_handlers.escalate.handover import HandOver
from taskwarden_handlers.escalate.policies import Plan
from taskwarden_handlers.escalate.progress import Progress
from taskwarden_handlers.escalate.steps import Firing
from taskwarden_handlers.escalate.timing import NOTHING

ON_TIME = timedelta(seconds=1)
NEVER = timedelta(days=20 * 366)  # sites write the year 9999 for a task with no deadline


def adopt(progress: Progress, plan: Plan) -> list[str]:
    """Carry over what has fired, and return the steps that are new or edited.

    A step that has gone counts for a new one of its kind: best one with its effect, else one with its time.
    """
    if progress.fired.keys() == plan.steps.keys():
        return []
    gone = [name for name in progress.fired if name not in plan.steps]
    edited = [name for name in plan.steps if name not in progress.fired]
    former = {name: name for name in plan.steps if name in progress.fired}
    for likeness in (itemgetter(0, 1), itemgetter(0, 2), itemgetter(0)):
        for name in edited:
            alike = (old for old in gone if likeness(old.split()) == likeness(name.split()))
            if name not in former and (old := next(alike, None)):
                gone.remove(former.setdefault(name, old))
    progress.fired = {name: progress.fired[former[name]] if name in former else 0 for name in plan.steps}
    return edited


class Ladder:
    def __init__(self, ctx: Context, plan: Plan, progress: Progress) -> None:
        self._ctx, self._plan, self._progress = ctx, plan, progress
        task = ctx.task
        self._due: datetime | None = None
        self._allowed = NOTHING
        if task.due and task.due - task.created < NEVER:
            self._due = max(task.due, task.created)
            paused = progress.paused if progress.own else NOTHING
            self._allowed = max(plan.scale.between(task.created, self._due) - paused, NOTHING)

    def rearm(self) -> None:
        """The date has moved: what now lies ahead is to fire again."""
        if (due := self._due) is None:
            return
        now, progress = self._ctx.now, self._progress
        if due > now:
            progress.slip = NOTHING
        for name in self._plan.steps:
            while progress.fired[name] and self._time(due, self._place(name, progress.fired[name] - 1)) > now:
                progress.fired[name] -= 1

    def has_overtaken(self, names: list[str]) -> bool:
        """Whether the task is overdue, and one of these steps would at once give it away or decide it."""
        due, now = self._due, self._ctx.now
        decisive = (name for name in names if self._plan.steps[name].decisive and self._is_left(name))
        return due is not None and due <= now and any(self._time(due, self._next_place(n)) <= now for n in decisive)

    def fire_due(self) -> bool:
        """Fire what is due or was called by a timer of the model. Returns whether anything decisive was."""
        steps, progress, now = self._plan.steps, self._progress, self._ctx.now
        due: list[tuple[str, dict[str, Json]]] = []
        while (upcoming := self._next()) and upcoming[0] <= now:
            at, name = upcoming
            progress.fired[name] += 1
            due.append((name, {}))
            if steps[name].decisive and now - at > ON_TIME:
                progress.slip += self._plan.scale.between(at, now)
                progress.caught_up = now
        if progress.timers:
            due += self._called_by_timers()
        decisive = any(steps[name].decisive for name, _ in due)
        while due:
            (name, facts), *due = due
            left = len(due)
            if due and not steps[name].decisive:
                due = [other for other in due if steps[other[0]].effect() != steps[name].effect()]
            self._fire(name, facts, merged=1 + left - len(due))
        return decisive

    def _called_by_timers(self) -> list[tuple[str, dict[str, Json]]]:
        progress = self._progress
        called: list[tuple[str, dict[str, Json]]] = []
        for name, step in self._plan.steps.items():
            if step.timer in progress.timers and not progress.fired[name]:
                # One that fired during our downtime must not add a second escalation to the one made for that.
                was_missed = progress.caught_up is not None and progress.timers[step.timer] <= progress.caught_up
                if not (step.decisive and was_missed):
                    progress.fired[name] = 1
                    called.append((name, {"timer": step.timer}))
        progress.timers = {}
        return called

    def trigger(self) -> None:
        """Fire the next escalation now. On a ladder with none, a call stands for it."""
        steps = self._plan.steps
        escalations = [name for name, step in steps.items() if isinstance(step, HandOver)]
        escalations = escalations or [name for name, step in steps.items() if step.decisive]
        if not (left := [name for name in escalations if self._is_left(name)]):
            code = "no_escalation_left" if self._plan.number else "no_policy"
            self._ctx.note("skip", Reason(code, {"policy": self._plan.number} if self._plan.number else {}))
        elif self._fire(name := min(left, key=self._next_place), {"triggered": True}):
            self._progress.fired[name] += 1

    def arm(self) -> None:
        if upcoming := self._next():
            self._ctx.wake_at(upcoming[0])

    def _fire(self, name: str, facts: dict[str, Json], merged: int = 1) -> bool:
        step = self._plan.steps[name]
        facts = {"policy": self._plan.number, "at": step.at.text} | facts
        ctx, match = self._ctx, self._plan.policy.match
        spares_applicant = ctx.in_case.is_applicants_own and not (match and match.step)
        firing = Firing(ctx, self._progress, facts, merged, spares_applicant, self._plan.later_steps)
        if step.decisive and (why := restraints.restraint(firing)):
            restraints.hold_back(firing, why)
            return False
        if (worked := step.fire(firing)) and step.decisive:
            restraints.note_fired(firing)
        return worked

    def _is_left(self, name: str) -> bool:
        return self._progress.fired[name] < self._plan.steps[name].times

    def _next(self) -> tuple[datetime, str] | None:
        if self._due is None or not (left := [name for name in self._plan.steps if self._is_left(name)]):
            return None
        name = min(left, key=self._next_place)
        return self._time(self._due, self._next_place(name) + self._progress.slip), name

    def _next_place(self, name: str) -> timedelta:
        return self._place(name, self._progress.fired[name])

    def _place(self, name: str, repeat: int) -> timedelta:
        step, scale = self._plan.steps[name], self._plan.scale
        place = step.at.from_due(scale, self._allowed)
        return place + repeat * scale.length(step.every) if repeat and step.every else place

    def _time(self, due: datetime, place: timedelta) -> datetime:
        scale = self._plan.scale
        # A warning is of more use when the office opens than when it closed the evening before.
        return scale.next_open(scale.shift(due, place)) if place < NOTHING else scale.shift(due, place)
