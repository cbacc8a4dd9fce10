"""What is kept about one task between looks."""

from datetime import datetime, timedelta

import msgspec

from taskwarden.plugin import Context
from taskwarden_handlers.escalate.timing import NOTHING


class Progress(msgspec.Struct, omit_defaults=True):
    policy: str | None = None  # the key of the one that it was last under
    live: datetime | None = None  # when that went live
    arrangement: str | None = None  # of all policies, at that look
    pinned: bool = False  # a step has changed the task, which must not take it out of that policy

    due: datetime | None = None  # as last seen
    own: bool = False  # we wrote that date
    provisional: list[int] = []  # the years with unknown holidays that it was counted across
    held: bool = False
    missed_by_applicant: datetime | None = None  # that deadline is no timeout of the office's, whoever has it now
    paused: timedelta = NOTHING
    paused_since: datetime | None = None

    fired: dict[str, int] = {}  # how often, for every step of the ladder
    slip: timedelta = NOTHING  # how far the steps left have been put back, after downtime
    caught_up: datetime | None = None  # when they last were
    timers: dict[str, datetime] = {}  # the model's timers that have fired, until we can act on them
    trail: list[str] = []  # who has held it in an unbroken run of escalations
    in_transit: bool = False  # we handed it over, and no person has it yet
    left_with: list[str] = []  # who still have it meanwhile, and are told when it goes
    wait_is_told: bool = False

    @classmethod
    def of(cls, ctx: Context) -> "Progress":
        return msgspec.convert(ctx.state, cls)

    def keep(self, ctx: Context) -> None:
        state = ctx.state
        state.clear()
        state.update(msgspec.to_builtins(self))
