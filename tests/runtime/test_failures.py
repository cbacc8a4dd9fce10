"""Handlers that fail, hang or ask for the impossible, and a database that goes away."""

import asyncio
import json
from datetime import timedelta
from itertools import pairwise

import pytest

from taskwarden.demo.engine import SimulatedEngine
from taskwarden.model.clock import Clock
from taskwarden.plugin import Assign, Handler, Order, Reason, Rejected, SetPriority, Sql, Unavailable
from taskwarden.runtime import revival
from taskwarden.runtime.orders import give_order
from taskwarden.store import dead_letters
from tests.fixtures.daemon import driven, event, eventually, serving
from tests.fixtures.postgres import ZONE
from tests.runtime.support import POOL, SECOND, assignees, assignments, clerks, new_task

CHAIN = '[[chains]]\nhandlers = ["allocate", "own"]\ntime_limit = "PT0.2S"'
WHY = Reason("a site's own rule")


def own(act):
    """A handler that acts on tasks named "odd"."""

    class Own(Handler):
        async def handle(self, ctx):
            if ctx.task.name == "odd" and (pending := act(ctx)):
                await pending

    return {"own": Own}


def raising(errors, seen):
    def act(ctx):
        seen.append(ctx.now)
        if errors:
            raise errors[0]

    return own(act)


def with_own(url, handlers, clock, settings=""):
    return driven(url, settings + CHAIN, people=clerks("a", "b", "c"), handlers=handlers, clock=clock)


async def three_tasks(engine):
    return [await new_task(engine, name=name, starter="s") for name in ("plain", "odd", "plain")]


def bar_the_chosen(ctx):
    ctx.bar(ctx.task.assignee, Reason("is a relative"))


def await_something_cancelled(ctx):
    future = asyncio.Future()
    future.cancel()
    return future


def unstorable_state(ctx):
    ctx.state["x"] = object()


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda ctx: 1 / 0, "ZeroDivisionError"),
        (lambda ctx: asyncio.Event().wait(), "The handler own did not finish in 0.2 s."),
        (await_something_cancelled, "awaited something that was cancelled"),
        (lambda ctx: ctx.change(Assign("s"), WHY), "s is barred"),
        (bar_the_chosen, "is a relative"),
        (lambda ctx: ctx.change(Assign("x" * 300), WHY), "not an assignee"),
        (lambda ctx: ctx.change(SetPriority(2**31), WHY), "not a priority"),
        (lambda ctx: ctx.wake_at(ctx.now.replace(tzinfo=None)), "has no time zone"),
        (unstorable_state, "TypeError"),
        (lambda ctx: ctx.note("nul\0", WHY), "CharacterNotInRepertoireError"),
        (lambda ctx: ctx.change(Sql("insert into nowhere values (1)"), WHY), "UndefinedTableError"),
        (lambda ctx: ctx.change(Sql("select $1::int", ["text"]), WHY), "DataError"),
    ],
)
async def test_a_failure_drops_its_own_intents_alone_and_ends_as_a_dead_letter(engine, database_url, clock, act, cause):
    tasks = await three_tasks(engine)
    async with with_own(database_url, own(act), clock) as warden:
        await warden.look(*tasks)
        assert await assignees(engine, *tasks) == ["a", POOL, "b"]
        await warden.advance(10 * SECOND)
        [letter] = await warden.rows("dead_letter")
        assert (letter["task_id"], letter["origin"], letter["body"]) == (tasks[1], "test:1", event(tasks[1]))
        assert cause in letter["cause"]
        assert len(await warden.rows("audit")) == 2


async def test_an_unexpected_error_gets_three_attempts_and_then_one_an_hour(engine, database_url, clock):
    errors, seen = [KeyError("x")], []
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising(errors, seen), clock) as warden:
        await warden.look(task)
        await warden.advance(timedelta(minutes=90))
        pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(seen)]
        assert pauses == [pytest.approx(1.125, abs=0.125), pytest.approx(2.25, abs=0.25), 3600]
        errors.clear()
        await warden.advance(timedelta(hours=1))
        assert await assignments(warden) == [(task, "a")]
        assert await warden.rows("dead_letter") == []


async def test_a_burst_of_events_spends_no_attempts(engine, database_url, clock):
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising([KeyError("x")], []), clock) as warden:
        for _ in range(5):
            await warden.look(task)
        [watch] = await warden.rows("watch")
        assert json.loads(watch["memo"])["failure"]["attempts"] == 1
        assert await warden.rows("dead_letter") == []


async def test_something_that_is_down_is_tried_for_a_week(engine, database_url, clock):
    seen = []
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising([Unavailable("The registry is down.")], seen), clock) as warden:
        await warden.look(task)
        await warden.advance(timedelta(minutes=10))
        assert seen[-1] - seen[-2] == timedelta(minutes=1)
        clock.move_to(seen[0] + timedelta(days=7, minutes=-1))
        await warden.fire_timers()
        assert await warden.rows("dead_letter") == []
        await warden.advance(timedelta(minutes=2))
        assert [(row["cause"], row["retry_at"]) for row in await warden.rows("dead_letter")] == [
            ("The registry is down.", None)
        ]


async def test_what_is_rejected_is_a_dead_letter_at_once_until_an_operator_retries(engine, database_url, clock):
    errors, seen = [Rejected("No.")], []
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising(errors, seen), clock) as warden:
        await warden.look(task)
        await warden.advance(timedelta(days=1))
        assert await warden.worker.sweep.once() == 0
        assert len(seen) == 1
        [letter] = await warden.rows("dead_letter")
        assert await revival.retry(warden.worker, letter) == "No."
        errors.clear()
        assert await revival.retry(warden.worker, letter) is None
        assert await warden.rows("dead_letter") == []
    assert await engine.assignee(task) == "a"


async def test_a_dead_letter_is_tried_again_after_a_restart(engine, database_url, clock):
    errors = [KeyError("x")]
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising(errors, []), clock) as warden:
        await warden.look(task)
        await warden.advance(10 * SECOND)
    errors.clear()
    async with serving(database_url, CHAIN, handlers=raising(errors, []), clock=clock):
        await eventually(lambda: engine.pool.fetchval("select count(*) = 0 from taskwarden.dead_letter"))
    assert await engine.assignee(task) == "a"


async def test_the_dead_letter_of_a_task_goes_with_the_task(engine, database_url, clock):
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising([Rejected("No.")], []), clock) as warden:
        await warden.look(task)
        await engine.cancel(task)
        await warden.worker.sweep.once()
        assert await warden.rows("dead_letter") == await warden.rows("watch") == []


@pytest.mark.parametrize("shadow", [False, True])
async def test_a_sites_own_statement_commits_with_the_change_or_not_at_all(engine, database_url, clock, shadow):
    await engine.pool.execute("create table inbox (task text, person text)")
    handlers = own(lambda ctx: ctx.change(Sql("insert into inbox values ($1, $2)", [task, ctx.task.assignee]), WHY))
    task = await new_task(engine, name="odd")
    async with with_own(database_url, handlers, clock, f"shadow = {str(shadow).lower()}\n") as warden:
        async with engine.pool.acquire() as user, user.transaction():
            await user.execute("select from act_ru_task for update")
            await warden.look(task)
        assert await engine.pool.fetch("table inbox") == []
        await warden.advance(SECOND)
    assert list(map(tuple, await engine.pool.fetch("table inbox"))) == ([] if shadow else [(task, "a")])


async def test_slow_handlers_shorten_a_batch_and_lose_nothing(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.pipeline.DECIDING_BUDGET", 1e-9)
    tasks = [await new_task(engine) for _ in range(5)]
    async with with_own(database_url, own(None), clock) as warden:
        await warden.look(*tasks, *tasks)
        assert [row["serial"] for row in await warden.rows("audit")] == [1, 2, 3, 4, 5]
    assert await assignees(engine, *tasks) == list("abcab")


async def test_a_timer_about_more_tasks_than_there_is_time_for_is_still_finished(engine, database_url, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.pipeline.DECIDING_BUDGET", 1e-9)
    engine.now = lambda: Clock().now() - 10 * SECOND
    instance = await engine.start()
    countersign = await engine.begin_round(instance, "sign")
    tasks = [await engine.create_task(instance, "sign", POOL, round=countersign) for _ in range(3)]
    async with driven(database_url, people=clerks("a", "b", "c")) as warden:
        await warden.send(event(None, "TIMER_FIRED", executionId=countersign, activityId="late"))
    assert sorted(await assignees(engine, *tasks)) == ["a", "b", "c"]


async def test_the_heads_of_a_queue_do_not_use_up_a_batchs_time(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.pipeline.DECIDING_BUDGET", 1e-9)
    async with with_own(database_url, own(None), clock, "[[pools]]\ncapacity = 1\n") as warden:
        await warden.look(*[await new_task(engine) for _ in range(9)])
        assert len(await warden.rows("queue")) == 6


@pytest.mark.parametrize(("odd", "behind"), [("t1", "t2"), ("t2", "t1")])
async def test_a_queued_task_whose_write_fails_is_blamed_and_the_queue_moves_on(
    engine, database_url, clock, odd, behind
):
    handlers = own(lambda ctx: ctx.task.holder and ctx.change(Sql("insert into nowhere values (1)"), WHY))
    async with with_own(database_url, handlers, clock, "[[pools]]\ncapacity = 1\n") as warden:
        await warden.look(*(held := [await new_task(engine) for _ in range(3)]))
        await new_task(engine, name="odd", priority=90, task_id=odd)
        await new_task(engine, task_id=behind)
        await warden.look(odd, behind)
        await engine.complete(held[0])
        await warden.look(held[0])
        await warden.advance(SECOND / 2)  # before its second attempt, which finds no room and so does not fail
        blamed = {row["task_id"] for row in await warden.rows("watch") if "failure" in (row["memo"] or "")}
        assert blamed == {odd}
        await warden.advance(10 * SECOND)
    assert await assignees(engine, odd, behind) == [POOL, "a"]


async def test_dead_letters_of_shadow_mode_stay_there(engine, database_url, clock):
    task = await new_task(engine, name="odd")
    async with with_own(database_url, raising([Rejected("No.")], []), clock, "shadow = true\n") as warden:
        await warden.send(event(task), b"?")
        assert [len(await dead_letters.listing(warden.pool, shadow)) for shadow in (True, False)] == [2, 0]


def obey(ctx):
    if isinstance(ctx.cause, Order):
        ctx.change(Assign(ctx.cause.details["to"]), WHY)


async def test_an_order_is_carried_out_once_and_never_against_four_eyes(engine, database_url, clock):
    task = await new_task(engine, "a", name="odd", starter="s")
    async with with_own(database_url, own(obey), clock) as warden:

        async def order(order_id, to, task_id=task):
            return (await give_order(warden.worker, task_id, "hand", "root", order_id, to=to)).status

        assert await order("1", "s") == "refused"
        assert await order("2", "b") == "done"
        assert await order("2", "c") == "nothing_to_do"
        assert await order("3", "c", "no-such-task") == "unknown_task"
        async with engine.pool.acquire() as user, user.transaction():
            await user.execute("select from act_ru_task for update")
            assert await order("4", "a") == "deferred"
        await warden.advance(SECOND)
        assert await assignments(warden) == [(task, "b"), (task, "a")]
        assert {row["ordered_by"] for row in await warden.rows("audit")} == {"root"}
        assert await warden.rows("dead_letter") == []


async def test_a_replica_whose_clock_is_far_off_allocates_but_fires_nothing(engine, database_url):
    class Fast(Clock):
        def now(self):
            return super().now() + timedelta(hours=2)

    task = await new_task(engine, due=engine.now() + timedelta(hours=1))
    async with driven(database_url, people=clerks("a"), clock=Fast()) as warden:
        await warden.look(task)
        await warden.fire_timers()
        await warden.look(task)
        assert await engine.assignee(task) == "a"
        assert await warden.rows("outcome") == []
        assert not warden.worker.timers.may_fire


async def test_an_outage_pauses_intake_and_spends_no_attempt(own_postgres):
    async with driven(own_postgres.url(), people=clerks("a", "b")) as warden:
        tasks = [await new_task(SimulatedEngine(warden.pool, ZONE)) for _ in range(2)]
        await warden.look(tasks[0])
        own_postgres.stop()
        acknowledged = asyncio.create_task(warden.look(tasks[1]))
        await eventually(lambda: warden.worker.pipeline.down_since)
        assert not acknowledged.done()
        await asyncio.to_thread(own_postgres.start)
        await acknowledged
        assert await assignments(warden) == list(zip(tasks, "ab", strict=True))
        assert [row["memo"] for row in await warden.rows("watch")] == [None, None]


@pytest.mark.parametrize("lock", ["act_ru_task", "act_hi_comment in share mode"])
async def test_a_locked_table_pauses_the_work_and_blames_no_task(engine, database_url, lock):
    task = await new_task(engine)
    async with driven(database_url, people=clerks("a")) as warden:
        async with engine.pool.acquire() as upgrade, upgrade.transaction():
            await upgrade.execute(f"lock table {lock}")
            acknowledged = asyncio.create_task(warden.look(task))
            await eventually(lambda: warden.worker.pipeline.down_since)
        await acknowledged
    assert await engine.assignee(task) == "a"
