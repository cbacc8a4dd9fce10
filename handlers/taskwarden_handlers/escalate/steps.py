"""The kinds of step. To add one, write its class and list it in `policies.KINDS`."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, Self

from pydantic import Field, PlainValidator, model_validator

from taskwarden.plugin import (
    ANY,
    Call,
    Context,
    Inventory,
    Json,
    Match,
    Names,
    Notice,
    NoticeKind,
    Pool,
    Reason,
    Section,
    SetPriority,
    Site,
    WorkingDuration,
    pool_named,
    unknown_name,
)
from taskwarden_handlers.escalate.later_steps import LaterSteps
from taskwarden_handlers.escalate.progress import Progress
from taskwarden_handlers.escalate.timing import DUE, Position, parse_position
from taskwarden_handlers.managers import answerable, department_of, manager_of, members_from

MOST_TIMES = 100
RECIPIENTS = ("holder", "owner", "manager", "starter", "applicant", "administrators")


@dataclass
class Firing:
    """One act of a step."""

    ctx: Context
    progress: Progress
    facts: dict[str, Json]  # for the audit: which step, and what set it off
    merged: int  # how many missed ones it stands for
    spares_applicant: bool  # the task is the applicant's own, and the policy does not name its step
    later_steps: LaterSteps

    @property
    def about_holder(self) -> dict[str, Json]:
        """A notice's facts. A parked task is with whoever can act now."""
        acting = self.ctx.in_case.acting_instead()
        return {"holder": acting[0] if acting else self.ctx.task.assignee}

    def reason(self, code: str, **facts: Json) -> Reason:
        return Reason(code, self.facts | {name: fact for name, fact in facts.items() if fact})

    def tell(self, kind: NoticeKind, person: str, facts: dict[str, Json]) -> None:
        """Steps that fire together tell nobody the same thing twice."""
        if (kind, person) not in self._told:
            self._told.add((kind, person))
            self.ctx.tell(Notice(kind, person, facts))

    def tell_if_overdue(self, facts: dict[str, Json]) -> None:
        """Tell those who answer for the task."""
        ctx = self.ctx
        if ctx.task.due and ctx.task.due <= ctx.now:
            for person in answerable(ctx):
                self.tell("overdue", person, facts)

    @cached_property
    def _told(self) -> set[tuple[str, str | None]]:
        return {(notice.kind, notice.recipient) for notice in self.ctx.notices}


def pool_meant(name: str, ctx: Context) -> Pool | None:
    """`#role#department`, or `#role` in the task's own department."""
    return pool_named(name) or pool_named(f"{name}#{department_of(ctx) or ''}")


def is_pool_or_role(name: str) -> bool:
    return bool(pool_named(name) or pool_named(f"{name}#own"))


def expect_recipient(there: Inventory, place: str, name: str) -> None:
    if name.startswith("#"):
        role, _, department = name[1:].partition("#")
        there.expect_pool(place, [role], filter(None, [department]))
    elif name not in RECIPIENTS:
        there.expect_person(place, name)


class Step(Section):
    decisive: ClassVar[bool] = False
    """Such a step gives someone new a turn, so after downtime those behind it wait. The others merge."""

    do: str
    at: Annotated[Position, PlainValidator(parse_position)] = DUE
    every: WorkingDuration | None = None
    times: int = Field(default=1, ge=1, le=MOST_TIMES, strict=True)
    timer: str | None = None  # the id of a timer in the model, which fires the step early

    @model_validator(mode="after")
    def _repeats_with_a_limit(self) -> Self:
        if self.every is None and self.times > 1:
            raise ValueError("times needs every, which says how far apart they are")
        if self.every is not None and "times" not in self.model_fields_set:
            raise ValueError("every needs times, which says how often at most")
        if self.every is not None and not self.every.elapsed:
            raise ValueError("every must be longer than nothing")
        return self

    def check(self, site: Site) -> None:
        """Raise ValueError if the site lacks something that the step needs."""

    def check_names(self, there: Inventory, place: str, match: Match | None) -> None:
        if self.timer and there.can_read(match):
            there.expect(place, "timer", [self.timer], {t for found in there.models(match) for t in found.model.timers})

    def effect(self) -> object:
        """Missed steps with equal effects are fired as one."""
        return [setting for setting in self if setting[0] == "do" or setting[0] not in Step.model_fields]

    @abstractmethod
    def fire(self, firing: Firing) -> bool:
        """Returns whether it could do its work."""


class Remind(Step):
    def fire(self, firing: Firing) -> bool:
        ctx = firing.ctx
        if not (people := answerable(ctx)):
            ctx.note("skip", firing.reason("nobody_to_remind"))
            return False
        facts: dict[str, Json] = {"merged": firing.merged} if firing.merged > 1 else {}
        for person in people:
            firing.tell("reminder", person, facts | firing.about_holder)
        ctx.note("remind", firing.reason("step", told=people, **facts))
        return True


class Notify(Step):
    to: Names = Field(default=("holder", "manager"), min_length=1)

    def fire(self, firing: Firing) -> bool:
        ctx, task = firing.ctx, firing.ctx.task
        kind: NoticeKind = "overdue" if task.due and task.due <= ctx.now else "reminder"
        facts = firing.about_holder
        names = ("holder",) if firing.spares_applicant else self.to
        told = list(dict.fromkeys(person for name in names for person in self._people(name, firing)))
        for person in told:
            firing.tell(kind, person, facts)
        at_work = (known.active for person in told if (known := ctx.directory.people.get(person)))
        if to_administrators := "administrators" in names or not (any(at_work) or firing.spares_applicant):
            ctx.tell_administrators(Notice(kind, None, facts))
        ctx.note("notify", firing.reason("step", told=told, administrators=to_administrators))
        return True

    def _people(self, name: str, firing: Firing) -> list[str]:
        ctx = firing.ctx
        match name:
            case "administrators":
                return []
            case "holder":
                return answerable(ctx)
            case "applicant":
                return ctx.in_case.applicants
            case "starter":
                person = ctx.in_case.starter
            case "owner":
                person = ctx.task.owner
            case "manager":
                person = manager_of(ctx, firing.progress.trail)[0]
            case _ if name.startswith("#"):
                return _nearest_members(ctx, pool_meant(name, ctx) or Pool(name[1:], ANY))
            case _:
                person = name
        return [person] if person else []

    def check_names(self, there: Inventory, place: str, match: Match | None) -> None:
        super().check_names(there, place, match)
        for name in self.to:
            expect_recipient(there, place, name)

    @model_validator(mode="after")
    def _names_people(self) -> Self:
        for name in self.to:
            if not name or (name.startswith("#") and not is_pool_or_role(name)):
                raise ValueError(
                    f"{name!r} is none of {', '.join(RECIPIENTS)}, #role, #role#department or a person's id"
                )
        return self


def _nearest_members(ctx: Context, pool: Pool) -> list[str]:
    """Those of the first level, from the pool's own upwards, that has any in the task's tenant."""
    people, tenants = ctx.directory.people, (None, ctx.task.tenant)
    for level in members_from(ctx, pool):
        if found := [id_ for id_ in level if people[id_].active and (people[id_].tenant in tenants or not tenants[1])]:
            return found
    return []


class RaisePriority(Step):
    to: int = Field(ge=0, lt=2**31, strict=True)

    def fire(self, firing: Firing) -> bool:
        if firing.ctx.task.priority < self.to:
            firing.ctx.change(SetPriority(self.to), firing.reason("step"))
            firing.progress.pinned = True
        return True


class CallApplication(Step):
    decisive = True

    channel: str
    action: str = Field(min_length=1)
    data: dict[str, Json] = Field(default_factory=dict)

    def check(self, site: Site) -> None:
        if self.channel not in site.channels:
            raise ValueError(unknown_name("channel", self.channel, site.channels))
        if not site.channels[self.channel].takes_calls:
            raise ValueError(f"the channel {self.channel!r} cannot carry a call, so use a webhook with a secret")

    def fire(self, firing: Firing) -> bool:
        firing.ctx.change(
            Call(self.channel, self.action, self.data, for_deadline=True), firing.reason("step", channel=self.channel)
        )
        return True
