"""The one source of time. It reaches SQL as a parameter."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

LARGEST_SKEW = timedelta(seconds=30)


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def wait(self, until: datetime, alarm: asyncio.Event) -> None:
        """Return at that time, or as soon as the alarm is set."""
        with suppress(TimeoutError):
            async with asyncio.timeout((until - self.now()).total_seconds()):
                await alarm.wait()

    def agrees_with(self, other_now: datetime) -> bool:
        return abs(self.now() - other_now) <= LARGEST_SKEW


class ManualClock(Clock):
    """Stands still until it is moved."""

    def __init__(self, now: datetime | None = None) -> None:
        self._now = (now or datetime.now(UTC)).astimezone(UTC)
        self._sleepers: dict[asyncio.Timeout, datetime] = {}

    def now(self) -> datetime:
        return self._now

    def __reduce__(self) -> tuple[object, ...]:
        return ManualClock, (self._now,)  # without those who sleep on it

    def advance(self, by: timedelta) -> None:
        self.move_to(self._now + by)

    def move_to(self, moment: datetime) -> None:
        self._now = moment.astimezone(UTC)
        for sleeper, until in self._sleepers.items():
            if until <= self._now and not sleeper.expired():
                sleeper.reschedule(0)

    async def wait(self, until: datetime, alarm: asyncio.Event) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(0 if until <= self._now else None) as sleeper:
                self._sleepers[sleeper] = until
                try:
                    await alarm.wait()
                finally:
                    del self._sleepers[sleeper]

    def agrees_with(self, other_now: datetime) -> bool:
        return True
