"""Takes events by HTTP. Every command builds the listeners, so this module imports no web framework."""

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import structlog

from taskwarden.model.contracts import Intake, Listener
from taskwarden.model.events import LARGEST_MESSAGE, Message
from taskwarden.model.sections import Section
from taskwarden.runtime.intake import Allowance
from taskwarden.web.refusal import Refusal

if TYPE_CHECKING:
    from taskwarden.runtime.daemon import Daemon

BYTES_BEING_READ = 2 * LARGEST_MESSAGE
PATIENCE_SECONDS = 10.0  # the forwarder waits 30 s for an answer
BYTES_A_SECOND = 128 * 1024  # a large body is given more time, at this rate
SILENCE_SECONDS = 5.0  # a stalled upload must not keep its room from the others

log = structlog.get_logger()


class HttpListener(Listener):
    """The daemon's own server does the listening."""

    class Settings(Section):
        pass

    async def listen(self, intake: Intake, stop: asyncio.Event) -> None:
        intake.report(connected=True)
        await stop.wait()


class Receiver:
    def __init__(self, daemon: "Daemon") -> None:
        self._intake = daemon.intakes["http"]
        self._pipeline = daemon.worker.pipeline
        self._allowance = Allowance(BYTES_BEING_READ)

    async def receive(self, chunks: AsyncIterator[bytes], length: int | None, origin: str) -> dict[str, str]:
        """Returns after the commit. An unreadable body is no refusal: we have kept it, and a sender would not."""
        room = LARGEST_MESSAGE if length is None else length
        _refuse_oversized(room, origin)
        if self._pipeline.down_since is not None:
            raise Refusal(503, "The database is unavailable: send the events again later.")
        try:
            async with asyncio.timeout(PATIENCE_SECONDS) as limit:
                await self._allowance.take(room)  # until then, the body waits in the sender's socket
                try:
                    committed = await self._intake.submit([Message(await _body(chunks, origin, limit), origin)])
                finally:
                    self._allowance.give_back(room)
                letters = await committed
        except TimeoutError:
            raise Refusal(503, "The events were not committed in time: send them again, which is safe.") from None
        if letters:
            return {"status": "dead_letter", "id": letters[0].id, "detail": letters[0].cause}
        return {"status": "committed"}


async def _body(chunks: AsyncIterator[bytes], origin: str, limit: asyncio.Timeout) -> bytes:
    body, deadline = bytearray(), limit.when() or 0.0
    try:
        async with asyncio.timeout(SILENCE_SECONDS) as silence:
            async for chunk in chunks:
                _refuse_oversized(len(body) + len(chunk), origin)
                body += chunk
                limit.reschedule(deadline + len(body) / BYTES_A_SECOND)
                silence.reschedule(asyncio.get_running_loop().time() + SILENCE_SECONDS)
    except TimeoutError:
        raise Refusal(408, "The body stopped coming, and nothing was taken.") from None
    return bytes(body)


def _refuse_oversized(size: int, origin: str) -> None:
    if size > LARGEST_MESSAGE:
        log.warning("message_refused", origin=origin, cause="The body is over 16 MiB.")
        raise Refusal(413, "The body is over 16 MiB, and nothing was taken: send the events in smaller arrays.")
