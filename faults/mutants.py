"""Runs the daemon with one of its safeguards taken out: `python -m faults.mutants NAME[,NAME] run`."""

import asyncio
import sys
from collections.abc import Callable
from typing import Any
from unittest.mock import patch


def no_sweep() -> None:
    """Not a fault by itself, but the sweep would heal what an early acknowledgement loses."""

    async def rest(self: object) -> None:
        await asyncio.Event().wait()

    patch("taskwarden.runtime.sweep.Sweep.run", rest).start()


def early_ack() -> None:
    from taskwarden.runtime.intake import MessageIntake

    submit = MessageIntake.submit

    async def acknowledge_at_once(*arguments: Any) -> asyncio.Future[list[Any]]:
        await submit(*arguments)
        done: asyncio.Future[list[Any]] = asyncio.Future()
        done.set_result([])
        return done

    patch.object(MessageIntake, "submit", acknowledge_at_once).start()


def no_lock() -> None:
    def take_any_stamp(statement: Any, stamp: int) -> str:
        statement.step("site", "select serial from taskwarden.site")
        return "exists (select from site)"

    patch("taskwarden.store.site.lock", take_any_stamp).start()
    patch("taskwarden.store.site.announce", lambda *_: "true").start()


def no_revision_check() -> None:
    from taskwarden.engine.changes import EngineWrite

    lock = EngineWrite._lock

    def lock_any_revision(self: EngineWrite, table: str, condition: str, **options: Any) -> None:
        lock(self, table, "id_ = c.id" if "rev_" in condition else condition, **options)

    patch.object(EngineWrite, "_lock", lock_any_revision).start()


MUTANTS: dict[str, Callable[[], None]] = {
    mutate.__name__: mutate for mutate in (no_sweep, early_ack, no_lock, no_revision_check)
}

if __name__ == "__main__":
    from taskwarden.cli import main

    for name in sys.argv.pop(1).split(","):
        MUTANTS[name]()
    main()
