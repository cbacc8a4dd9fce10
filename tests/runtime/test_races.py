"""Events that come early, late or twice, and people and replicas that act while we do."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from datetime import timedelta
from itertools import permutations

import pytest

from taskwarden.plugin import Handler
from tests.fixtures.daemon import driven, event, prepare
from tests.runtime.support import POOL, SECOND, assignees, assignments, clerks, new_task

MEDDLING = '[[chains]]\nhandlers = ["allocate", "meddle"]'


def meddling(task_id, act):
    """A handler that lets something happen once, between our read of that task and our write."""
    acts = [act]

    class Meddle(Handler):
        async def handle(self, ctx):
            if ctx.task.id == task_id and acts:
                await acts.pop()()

    return {"meddle": Meddle}


@pytest.mark.parametrize("act", ["claim", "complete"])
async def test_a_persons_act_between_our_read_and_our_write_stands_and_costs_no_turn(engine, database_url, clock, act):
    first, contested, last = [await new_task(engine) for _ in range(3)]
    acts = {"claim": lambda: engine.assign(contested, "z"), "complete": lambda: engine.complete(contested)}
    handlers = meddling(contested, acts[act])
    async with driven(database_url, MEDDLING, people=clerks("a", "b", "c"), handlers=handlers, clock=clock) as warden:
        await warden.look(first, contested, last)
        await warden.advance(20 * SECOND)
        assert await assignments(warden) == [(first, "a"), (last, "b")]
        assert await warden.rows("dead_letter") == []
        assert len(await warden.rows("watch")) == {"claim": 3, "complete": 2}[act]
    if act == "claim":
        assert await engine.assignee(contested) == "z"


async def test_someone_who_takes_another_step_before_our_write_is_barred(engine, database_url, clock):
    instance = await engine.start()
    other = await engine.create_task(instance, "accept")
    task = await engine.create_task(instance, "review", POOL)
    handlers = meddling(task, lambda: engine.assign(other, "a"))
    async with driven(database_url, MEDDLING, people=clerks("a", "b"), handlers=handlers, clock=clock) as warden:
        await warden.look(task)
        await warden.advance(SECOND)
        assert await assignments(warden) == [(task, "b")]


async def test_someone_whose_claim_of_another_step_is_in_flight_is_barred(engine, database_url, clock):
    instance = await engine.start()
    other = await engine.create_task(instance, "accept")
    task = await engine.create_task(instance, "review", POOL)
    async with driven(database_url, people=clerks("a", "b"), clock=clock) as warden:
        async with engine.pool.acquire() as user, user.transaction():
            await user.execute("update act_ru_task set assignee_ = 'a', rev_ = rev_ + 1 where id_ = $1", other)
            await warden.look(task)
        await warden.advance(SECOND)
        assert await assignments(warden) == [(task, "b")]


async def test_a_directory_imported_before_our_write_is_the_one_that_counts(engine, database_url):
    task = await new_task(engine)
    handlers = meddling(task, lambda: prepare(warden.worker.site, clerks("b")))
    async with driven(database_url, MEDDLING, people=clerks("a"), handlers=handlers) as warden:
        await warden.look(task)
        assert await assignments(warden) == [(task, "b")]


@pytest.mark.parametrize(
    "rows",
    [
        "act_ru_task where id_ = $1",
        "act_hi_taskinst where id_ = $1",
        "act_ru_actinst where task_id_ = $1",
        "act_hi_actinst where task_id_ = $1",
        "act_ru_execution where id_ = (select proc_inst_id_ from act_ru_task where id_ = $1)",
    ],
)
async def test_a_locked_row_delays_its_own_task_alone(engine, database_url, clock, rows):
    first, busy, last = [await new_task(engine) for _ in range(3)]
    async with driven(database_url, people=clerks("a", "b", "c"), clock=clock) as warden:
        async with engine.pool.acquire() as user, user.transaction():
            await user.execute(f"select from {rows} for update", busy)
            await warden.look(first, busy, last)
            await warden.advance(timedelta(minutes=1))
            assert await assignees(engine, first, busy, last) == ["a", POOL, "b"]
            [watch] = [row for row in await warden.rows("watch") if row["task_id"] == busy]
            assert "failure" not in watch["memo"]
        await warden.advance(5 * SECOND)
    assert await engine.assignee(busy) == "c"


async def test_an_event_ahead_of_its_commit_is_allocated_without_the_sweep(engine, database_url, clock):
    async with driven(database_url, people=clerks("a", "b"), clock=clock) as warden:
        await warden.look("early")
        await warden.advance(timedelta(milliseconds=150))
        await new_task(engine, task_id="early")
        await warden.advance(timedelta(milliseconds=150))
        assert await assignments(warden) == [("early", "a")]


async def test_an_event_of_a_transaction_that_rolled_back_leaves_nothing(engine, database_url, clock):
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        await warden.look("never")
        await warden.advance(20 * SECOND)
        for table in ("watch", "turn", "audit", "dead_letter", "outbox", "outcome"):
            assert await warden.rows(table) == []


async def test_every_order_of_events_ends_in_the_same_state(engine, database_url):
    async with driven(database_url, people=clerks("a")) as warden:
        for kinds in permutations(["TASK_CREATED", "TASK_ASSIGNED", "TASK_UPDATED", "TASK_COMPLETED"]):
            task = await new_task(engine)
            for kind in kinds:
                await warden.send(event(task, kind))
            assert (await engine.task(task))["rev_"] == 2
        assert len(await assignments(warden)) == len(await warden.rows("watch")) == 24


async def test_many_replicas_give_each_task_one_assignment_and_one_turn(engine, database_url):
    tasks = [await new_task(engine) for _ in range(60)]
    notices = []

    async def feed(warden, order):
        warden.worker.pipeline.observers.append(lambda step: notices.extend(step.decision.notices))
        for place in range(0, len(order), 4):
            await warden.look(*order[place : place + 4])

    async with AsyncExitStack() as stack:
        people = clerks("a", "b", "c")
        wardens = [await stack.enter_async_context(driven(database_url, people=people)) for _ in range(4)]
        await asyncio.gather(*map(feed, wardens, (tasks, tasks, tasks[::-1], tasks[30:] + tasks[:30])))
        assert [person for _, person in await assignments(wardens[0])] == ["a", "b", "c"] * 20
    assert len(notices) == 60
    assert Counter(await assignees(engine, *tasks)) == {"a": 20, "b": 20, "c": 20}


async def test_a_batch_decided_while_another_is_written_sees_its_result(engine, database_url, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 1)
    instance = await engine.start()
    tasks = [await engine.create_task(instance, f"step{number}", POOL) for number in range(6)]
    async with driven(database_url, people=clerks("a", "b", "c", "d")) as warden:
        # Slow commits make sure that each next snapshot is taken before one.
        await warden.pool.execute(
            """create function linger() returns trigger language plpgsql
                   as 'begin perform pg_sleep(0.03); return new; end';
               create trigger linger after update on taskwarden.site for each row execute function linger()"""
        )
        await warden.look(*[task for task in tasks for _ in range(2)])
        assert await assignments(warden) == list(zip(tasks, "abcd", strict=False))
        assert await warden.pool.fetchval("select serial from taskwarden.site") == 6


async def test_a_slow_replica_is_not_starved_by_a_quick_one(engine, database_url):
    slow_task = await new_task(engine)
    rounds = []

    class Meddle(Handler):
        async def handle(self, ctx):
            rounds.append(asyncio.create_task(quick.look(await new_task(engine))))
            await asyncio.wait(rounds, timeout=0.2 if rounds[1:] else None)  # later ones wait for the reservation

    async with (
        driven(database_url, people=clerks("a")) as quick,
        driven(database_url, MEDDLING, handlers={"meddle": Meddle}) as slow,
    ):
        await slow.look(slow_task)
        await asyncio.gather(*rounds)
        assert len(rounds) == 2
        assert [task for task, _ in await assignments(slow)][1] == slow_task


async def test_a_replica_that_stalls_past_its_reservation_writes_nothing(engine, database_url):
    task, other = await new_task(engine), await new_task(engine)
    acts = [lambda: healthy.look(task), lambda: healthy.look(other)]  # the second comes under a reservation

    class Meddle(Handler):
        async def handle(self, ctx):
            if acts:
                await acts.pop()()

    async with (
        driven(database_url, people=clerks("a", "b", "c")) as healthy,
        driven(database_url, MEDDLING, handlers={"meddle": Meddle}) as stalling,
    ):
        await stalling.look(task)
        assert await assignments(healthy) == [(other, "a"), (task, "b")]


async def test_the_sweep_heals_lost_events_and_then_finds_nothing(engine, database_url):
    tasks = [await new_task(engine) for _ in range(3)]
    async with driven(database_url, people=clerks("a", "b")) as warden:
        assert await warden.worker.sweep.once() == 3
        assert await assignees(engine, *tasks) == ["a", "b", "a"]
        assert await warden.worker.sweep.once() == 0
        await engine.complete(tasks[0])
        await engine.assign(tasks[2], POOL)
        assert await warden.worker.sweep.once() == 2
        assert {row["task_id"]: row["holder"] for row in await warden.rows("watch")} == dict.fromkeys(tasks[1:], "b")


async def test_the_record_of_a_case_goes_within_an_hour_of_its_end(engine, database_url, clock):
    engine.history = False
    task = await engine.create_task(instance := await engine.start(), "review", POOL)
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        await warden.look(task)
        await engine.complete(task)
        await warden.worker.sweep.once()
        assert len(await warden.rows("case_record")) == 1
        await engine.finish(instance)
        clock.advance(3600 * SECOND)
        await warden.worker.sweep.once()
        assert await warden.rows("case_record") == []
