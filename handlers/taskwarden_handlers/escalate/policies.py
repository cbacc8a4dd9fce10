"""The settings: `[[policies]]` and `[deadlines]`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, PlainValidator, model_validator

from taskwarden.plugin import Identifiers, Rule, Section, SettingsError, Site, WorkingDuration, unknown_name
from taskwarden_handlers.escalate.endings import CompleteTask, Ending, JumpToStep
from taskwarden_handlers.escalate.handover import HandOver
from taskwarden_handlers.escalate.later_steps import LaterSteps
from taskwarden_handlers.escalate.steps import CallApplication, Notify, RaisePriority, Remind, Step
from taskwarden_handlers.escalate.timing import Elapsed, Scale
from taskwarden_handlers.keys import digest, key_of

MOST_STEPS = 50
NO_POLICY = "none"
_ANY_SPAN = timedelta(seconds=1_000_003)  # from creation to deadline; no round share of it is a round duration

KINDS: dict[str, type[Step]] = {
    "remind": Remind,
    "notify": Notify,
    "escalate": HandOver,
    "raise_priority": RaisePriority,
    "call": CallApplication,
    "complete": CompleteTask,
    "jump": JumpToStep,
}


def _step(given: object) -> Step:
    if not isinstance(given, dict) or "do" not in given:
        raise ValueError('a step is a table that says what to do, such as { at = "due", do = "escalate" }')
    if (kind := KINDS.get(str(given["do"]))) is None:
        raise ValueError(unknown_name("step", str(given["do"]), KINDS))
    return kind.model_validate(given)


class DeadlineSettings(Section):
    enabled: bool = True
    except_processes: Identifiers = ()


class Policy(Rule):
    deadline: WorkingDuration | None = None
    calendar: str | None = None
    steps: tuple[Annotated[Step, PlainValidator(_step)], ...] = Field(
        default_factory=lambda: (Notify(do="notify"),), max_length=MOST_STEPS
    )

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.deadline is not None and not self.deadline.elapsed:
            raise ValueError("deadline must be longer than nothing")
        return self


@dataclass(frozen=True)
class Plan:
    """A policy, ready for use."""

    key: str
    number: int | None  # its place in the settings
    policy: Policy
    scale: Scale
    steps: dict[str, Step]  # by a name that outlasts other changes to the ladder
    later_steps: LaterSteps


def plans_of(site: Site) -> dict[str, Plan]:
    """By key, in the order in which they are tried. The last fits every task."""
    plans: dict[str, Plan] = {}
    later = LaterSteps(site)
    for number, policy in enumerate(site.section("policies"), 1):
        key = key_of(policy)
        if key in plans:
            raise SettingsError(
                f"Wrong setting in policies[{number}]: it is for the same tasks as policies[{plans[key].number}],"
                " and only the first would apply, so put their steps into one."
            )
        plans[key] = Plan(key, number, policy, _checked_scale(site, policy, number), _named(policy.steps), later)
        _refuse_double_handover(plans[key])
    plans[NO_POLICY] = Plan(NO_POLICY, None, fallback := Policy(), Elapsed(), _named(fallback.steps), later)
    return plans


def _checked_scale(site: Site, policy: Policy, number: int) -> Scale:
    for place, step in enumerate(policy.steps, 1):
        try:
            step.check(site)
        except ValueError as error:
            raise SettingsError(f"Wrong setting in policies[{number}].steps[{place}]: {error}.") from None
    if policy.calendar is None:
        return Elapsed()
    if policy.calendar not in site.calendars:
        complaint = unknown_name("calendar", policy.calendar, site.calendars)
        raise SettingsError(f"Wrong setting in policies[{number}].calendar: {complaint}.")
    return site.calendars[policy.calendar]


def _refuse_double_handover(plan: Plan) -> None:
    seen: dict[object, Step] = {}
    for step in plan.steps.values():
        if isinstance(step, HandOver | Ending):
            for occasion, name in ((step.at.from_due(plan.scale, _ANY_SPAN), step.at.text), (step.timer, step.timer)):
                if name and occasion in seen:
                    clash = f"two steps escalate at {name!r}, so the first to get the task could not act"
                    if isinstance(step, Ending) or isinstance(seen[occasion], Ending):
                        clash = f"a step ends the task at {name!r}, so no other can move or end it then"
                    raise SettingsError(f"Wrong setting in policies[{plan.number}]: {clash}.")
                seen[occasion] = step


def _named(steps: Iterable[Step]) -> dict[str, Step]:
    named: dict[str, Step] = {}
    for step in steps:
        name = f"{step.do} {digest(step.effect())[:6]} {step.at.text}"
        while name in named:
            name += "'"
        named[name] = step
    return named
