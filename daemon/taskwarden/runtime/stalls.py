"""A frozen replica must not keep a snapshot, which would hold back the engine's vacuum. Any other one ends it."""

import asyncio

import structlog

from taskwarden.database import Pool
from taskwarden.model.errors import Rejected
from taskwarden.runtime.supervision import through_outages
from taskwarden.store import stalls

POLL_SECONDS = 2.0
STALLED_SECONDS = 3.0

log = structlog.get_logger()


class StallWatch:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._seen: set[stalls.Stall] = set()

    async def run(self) -> None:
        try:
            await through_outages("stalls", self._wait_and_look)
        except Rejected as error:
            log.warning("stalls_unwatched", cause=str(error))

    async def _wait_and_look(self) -> None:
        """One sighting proves nothing: a statement that had long waited for a lock may be just about to go on."""
        await asyncio.sleep(POLL_SECONDS)
        before, self._seen = self._seen, await stalls.find(self._pool, STALLED_SECONDS)
        if (lasting := before & self._seen) and (ended := await stalls.end(self._pool, STALLED_SECONDS, lasting)):
            log.warning("stalled_transaction_ended", backends=ended)
