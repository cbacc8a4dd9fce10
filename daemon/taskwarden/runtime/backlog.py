"""What waits to be handled, and who waits to hear of its commit."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from taskwarden.model.decisions import Arrival, Decision
from taskwarden.model.tasks import Task
from taskwarden.model.watches import DeadLetter

BATCH = 500
ROOM = 2 * BATCH  # beyond this, intake waits


class Ticket:
    """Its future is done once all that was handed in with it is committed."""

    def __init__(self, size: int, keep_decisions: bool) -> None:
        self.done: asyncio.Future[list[Decision]] = asyncio.get_running_loop().create_future()
        self._left = size
        self._decisions: list[Decision] | None = [] if keep_decisions else None
        if not size:
            self.done.set_result([])

    def punch(self, decision: Decision) -> None:
        if self._decisions is not None and not (self._decisions and self._decisions[-1] is decision):
            self._decisions.append(decision)
        self._left -= 1
        if not self._left and not self.done.done():
            self.done.set_result(self._decisions or [])


class Item(Arrival, kw_only=True, gc=False):
    ticket: Ticket | None = None
    since: float | None = None  # on the monotonic clock; the sweep's items have no due time
    letter: DeadLetter | None = None  # an unreadable message, whose cause names no task


@dataclass(slots=True)
class Batch:
    items: list[Item]
    troubles: dict[str, Exception | None] = field(default_factory=dict)  # by task; None means busy
    conflicts: int = 0
    timer_tasks: list[str] = field(default_factory=list)  # those that its timers proved to be about
    queue_heads: list[str] = field(default_factory=list)  # those that came along
    tasks: Mapping[str, Task] = field(default_factory=dict)  # as last read

    def halves(self) -> tuple[Self, Self]:
        middle = len(self.items) // 2
        first, second = self.items[:middle], self.items[middle:]
        return type(self)(first, dict(self.troubles)), type(self)(second, dict(self.troubles))


class Backlog:
    """Batches to redo go first, then live work, then the sweep's."""

    def __init__(self) -> None:
        self._again: deque[Batch] = deque()
        self._queues: tuple[deque[Item], deque[Item]] = deque(), deque()
        self._room = asyncio.Event()
        self.arrived = asyncio.Event()

    def __len__(self) -> int:
        return sum(len(batch.items) for batch in self._again) + sum(map(len, self._queues))

    async def put(
        self, items: Sequence[Item], *, background: bool = False, keep_decisions: bool = False
    ) -> asyncio.Future[list[Decision]]:
        queue = self._queues[background]
        while len(queue) >= ROOM:
            self._room.clear()
            await self._room.wait()
        ticket = Ticket(len(items), keep_decisions)
        for item in items:
            item.ticket = ticket
        queue.extend(items)
        self.arrived.set()
        return ticket.done

    def put_back(self, batches: Iterable[Batch]) -> None:
        self._again.extendleft(reversed(list(batches)))

    def take(self) -> Batch | None:
        """Whatever has arrived: a lone event does not wait for company."""
        if self._again:
            return self._again.popleft()
        live, background = self._queues
        # The sweep keeps a tenth of each batch, so that no flood of events can starve it.
        from_live = min(len(live), BATCH - min(len(background), BATCH // 10))
        from_background = min(len(background), BATCH // 10 if live else BATCH)
        items = [live.popleft() for _ in range(from_live)] + [background.popleft() for _ in range(from_background)]
        if not items:
            self.arrived.clear()
            return None
        self._room.set()
        return Batch(items)
