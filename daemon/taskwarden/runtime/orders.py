"""An operator's orders, and what came of them."""

import uuid
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from taskwarden.model.brake import UNDO, Taking
from taskwarden.model.causes import Order
from taskwarden.model.events import could_be_id
from taskwarden.model.intents import Json
from taskwarden.model.watches import AuditEntry
from taskwarden.model.wording import describe
from taskwarden.runtime.backlog import BATCH
from taskwarden.runtime.worker import Worker


class Answer(Struct, frozen=True):
    status: Literal["done", "nothing_to_do", "refused", "deferred", "failed", "unknown_task"]
    entries: Sequence[AuditEntry] = ()
    cause: str | None = None  # of a failure, after which the order is tried again


async def give_order(
    worker: Worker, task_id: str, kind: str, actor: str, order_id: str | None = None, **details: Json
) -> Answer:
    if not could_be_id(task_id):
        return Answer("unknown_task")
    order = Order(task_id, kind, actor, order_id or uuid.uuid4().hex, details)
    [decision] = await worker.handle([order], kind)
    entries = [entry for entry in decision.audit if entry.task_id == task_id]
    if cause := decision.failures.get(task_id):
        return Answer("failed", entries, cause)
    if task_id in decision.absent:
        return Answer("unknown_task")
    if (watch := decision.watches.get(task_id)) and order in watch.memo.deferred:
        return Answer("deferred")
    actions = {entry.action for entry in entries}
    if "refuse" in actions:
        return Answer("refused", entries)
    return Answer("done" if actions - {"skip", "stay", "hold", "wait"} else "nothing_to_do", entries)


def report(task_id: str, answer: Answer, *, shadow: bool) -> dict[str, Json]:
    """The answer as the command line and the API give it."""
    done = "; ".join(map(describe, answer.entries)).rstrip(".")
    detail = {
        "unknown_task": f"There is no open task {task_id} in any process.",
        "deferred": f"Task {task_id} is busy in the engine. The daemon carries the order out as soon as it is free.",
        "failed": f"The order is kept for another try, as task {task_id} failed: {answer.cause}",
    }.get(answer.status, f"Task {task_id}: {done or 'there is nothing to do'}.")
    if shadow and answer.status == "done":
        detail += " This is shadow mode, so the engine is unchanged and nothing is sent."
    changes = [{"action": e.action, "was": e.was, "became": e.became} for e in answer.entries if e.became is not None]
    return {"taskId": task_id, "status": answer.status, "detail": detail, "changes": changes, "shadow": shadow}


async def give_back(worker: Worker, takings: Sequence[Taking], actor: str) -> int:
    """Returns how many went back."""
    order_id, given = uuid.uuid4().hex, 0
    orders = (Order(taking.task_id, UNDO, actor, order_id, taking._asdict()) for taking in takings)
    while portion := list(islice(orders, 8 * BATCH)):
        entries = (entry for decision in await worker.handle(portion, UNDO) for entry in decision.audit)
        given += sum(entry.handler == UNDO for entry in entries)
    return given


async def release(worker: Worker, task_ids: Sequence[str], actor: str, *, dry_run: bool) -> Counter[str]:
    """Free held deadlines. Returns what that does, or would do, by kind."""
    order_id, effects = uuid.uuid4().hex, Counter({"tasks moved": 0})
    orders = (Order(task_id, "release", actor, order_id) for task_id in task_ids)
    while portion := list(islice(orders, BATCH if dry_run else 8 * BATCH)):
        decisions = [await worker.preview(portion)] if dry_run else await worker.handle(portion, "release")
        entries = [entry for decision in decisions for entry in decision.audit if entry.ordered_by]
        effects["tasks moved"] += len({entry.task_id for entry in entries if entry.action == "assign"})
        effects.update(f"calls to {entry.became}" for entry in entries if entry.action == "call")
        effects.update(f"steps to {entry.action}" for entry in entries if entry.action in ("complete", "jump"))
        effects.update("notices" for decision in decisions for _ in decision.notices)
    return effects
