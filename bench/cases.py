"""The kinds of case that are multiplied. A real Flowable 7 runs one of each, once for all benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.harness import connected, exists
from stack.bpmn import UserTask, process
from stack.client import Engine
from stack.engine import running_engine
from taskwarden.demo.postgres import Server

ZONE = "Asia/Shanghai"
STEPS = ("register", "assess", "review", "approve")
KEY, PLACEHOLDER, STARTER, HOLDERS = "key", "#role#department", "u0", ("u1", "u2", "u3")
DATABASE = "cases"


@dataclass(frozen=True)
class Kind:
    process: str
    earlier: tuple[str, ...]  # the steps that are done
    waiting: int = 1  # copies of the last step: several make a countersign, and none a case that has ended

    @property
    def holders(self) -> list[str]:
        return [f"u{number + 1}" for number in range(len(self.earlier))]


PLAIN = Kind("claim", STEPS[:-1])
LONG = Kind("appeal", tuple(f"step{number}" for number in range(10 * len(HOLDERS))))
COUNTERSIGN = Kind("contract", STEPS[:-1], waiting=3)
ENDED = Kind("archive", STEPS[:-1], waiting=0)


def words(key: str, last: str, starter: str, holders: Sequence[str]) -> list[str]:
    """The cells in which one copy of a case differs from another. `last` is the assignee of its open step."""
    return [key, last, starter, *holders, *(f"{holder}_|_assignee" for holder in holders)]


async def copy_originals(server: Server, database: str) -> dict[Kind, str]:
    """Create a database that has one case of each kind, and return their instances."""
    kinds = (PLAIN, LONG, COUNTERSIGN, ENDED)
    if not await exists(server, DATABASE):
        server.create_database(DATABASE)
        with running_engine("flowable-7", server.url(DATABASE), zone=ZONE) as engine:
            for kind in kinds:
                await _run(engine, kind)
    server.create_database(database, DATABASE)
    async with connected(server.socket_url(database)) as connection:
        instances = await connection.fetch(
            "select p.id_, d.key_ from act_hi_procinst p join act_re_procdef d on d.id_ = p.proc_def_id_"
        )
    return {kind: instance for kind in kinds for instance, key in instances if key == kind.process}


async def _run(engine: Engine, kind: Kind) -> None:
    steps = [UserTask(step, "${pool}", due="P30D") for step in kind.earlier]
    if kind.waiting:
        steps.append(UserTask(STEPS[-1], "${pool}", due="P30D", copies=kind.waiting if kind.waiting > 1 else None))
    await engine.deploy(process(kind.process, *steps))
    instance = await engine.start(kind.process, starter=STARTER, business_key=KEY, variables={"pool": PLACEHOLDER})
    for holder in kind.holders:
        [task] = await engine.tasks(instance)
        await engine.set_assignee(task.id, holder)
        await engine.complete(task.id)
