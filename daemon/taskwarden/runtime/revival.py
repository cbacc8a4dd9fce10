"""Tries dead letters again, or throws them away."""

from collections.abc import Sequence

from taskwarden.database import Pool
from taskwarden.model.causes import Look
from taskwarden.model.decisions import BY_RETRY
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.events import Message, Unreadable, read_causes
from taskwarden.runtime.backlog import BATCH
from taskwarden.runtime.worker import Worker
from taskwarden.store import dead_letters, outbox_letters
from taskwarden.store.dead_letters import Letter


async def find(pool: Pool, letter_id: str, shadow: bool) -> Letter:
    if letter_id.isprintable() and (letter := await dead_letters.find(pool, letter_id, shadow)):
        return letter
    raise TaskwardenError(f"There is no dead letter {letter_id!r}.")


async def retry(worker: Worker, letter: Letter) -> str | None:
    """Returns why it has failed again, if it has. A delivery is only put back into the outbox."""
    pool = worker.database.pool
    if letter["kind"] == "delivery":
        revived = await outbox_letters.revive(pool, letter["id"], worker.site.clock.now())
        return None if revived else "Its entry is gone."
    if letter["kind"] == "task":
        [decision] = await worker.handle([Look(letter["task_id"])], BY_RETRY)
        return decision.failures.get(letter["task_id"])
    letter = await find(pool, letter["id"], worker.site.settings.shadow)  # a listing leaves the bytes out
    try:
        causes = [cause for cause, _ in read_causes(Message(letter["body"], letter["origin"]))]
    except Unreadable:
        return str(letter["cause"])
    await worker.handle(causes, letter["origin"])
    await dead_letters.discard(pool, [letter["id"]])
    return None


async def discard(pool: Pool, letters: Sequence[Letter]) -> None:
    for start in range(0, len(letters), BATCH):
        portion = letters[start : start + BATCH]
        await outbox_letters.discard(pool, [letter["id"] for letter in portion if letter["kind"] == "delivery"])
        await dead_letters.discard(pool, [letter["id"] for letter in portion if letter["kind"] != "delivery"])
