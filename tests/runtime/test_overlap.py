"""A write that begins while the one ahead of it is still under way."""

import asyncio
import random
from itertools import cycle, islice

import pytest

from taskwarden.runtime.writer import Writer
from tests.fixtures.daemon import driven, event
from tests.runtime.support import POOL, SECOND, assignees, assignments, clerks, new_task

# The first write stays uncommitted until a second one waits for it. A sequence remembers that, even after a rollback.
HOLD_FIRST_WRITE = """
create sequence met;
create function hold() returns trigger language plpgsql as $$
begin
    for attempt in 1..300 loop
        exit when (select is_called from met);
        if exists (select from pg_locks where locktype = 'advisory' and not granted
                   and pg_backend_pid() = any(pg_blocking_pids(pid))) then
            perform nextval('met');
            {then};
        end if;
        perform pg_sleep({pause});
    end loop;
    return new;
end $$;
create trigger hold after update on taskwarden.site for each row when (new.serial = 1 and old.serial = 0)
    execute function hold()"""


@pytest.fixture(autouse=True)
def every_write_may_overlap(monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 1)
    monkeypatch.setattr("taskwarden.runtime.writer.WORTH_OVERLAPPING", 1)
    monkeypatch.setattr("taskwarden.runtime.pipeline.CLEAN_BEFORE_OVERLAPPING", 0)


def overlaps(warden):
    committed = []
    warden.worker.pipeline.observers.append(lambda step: step.stamps.before is not None and committed.append(step))
    return committed


@pytest.mark.parametrize("then", ["null", "raise 'the first write fails'"], ids=["commits", "fails"])
async def test_the_second_write_stands_or_falls_with_the_first(engine, database_url, clock, then):
    first, second = await new_task(engine), await new_task(engine)
    async with driven(database_url, people=clerks("a", "b"), clock=clock) as warden:
        await warden.pool.execute(HOLD_FIRST_WRITE.format(then=then, pause=0.03))
        await warden.look(first, second)
        assert await warden.pool.fetchval("select is_called from met")
        if then == "null":
            assert [row["serial"] for row in await warden.rows("audit")] == [1, 2]
        await warden.advance(60 * SECOND)
        given = await assignments(warden)
        assert [person for _, person in given] == ["a", "b"]
        assert {task: await engine.assignee(task) for task in (first, second)} == dict(given)
        assert [(await engine.task(task))["rev_"] for task in (first, second)] == [2, 2]
        assert [row["open"] for row in await warden.rows("workload")] == [1, 1]


async def test_the_second_write_stands_if_only_the_reply_to_the_first_is_lost(engine, database_url, monkeypatch):
    tasks = [await new_task(engine) for _ in range(3)]
    write = Writer.write

    async def lose_first_reply(self, decision, watched, stamps):
        woke = await write(self, decision, watched, stamps)
        if tasks[0] in decision.watches:
            raise ConnectionResetError
        return woke

    monkeypatch.setattr(Writer, "write", lose_first_reply)
    async with driven(database_url, people=clerks("a", "b", "c")) as warden:
        await warden.pool.execute(HOLD_FIRST_WRITE.format(then="null", pause=0.03))
        committed = overlaps(warden)
        await warden.look(*tasks)
        assert list(committed[0].decision.watches) == [tasks[1]]
        assert await assignments(warden) == list(zip(tasks, "abc", strict=True))


async def test_a_database_that_defaults_to_serializable_changes_nothing(engine, database_url):
    tasks = [await new_task(engine) for _ in range(2)]
    name = await engine.pool.fetchval("select quote_ident(current_database())")
    await engine.pool.execute(f"alter database {name} set default_transaction_isolation = serializable")
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.pool.execute(HOLD_FIRST_WRITE.format(then="null", pause=0.03))
        committed = overlaps(warden)
        await warden.look(*tasks)
        assert len(committed) == 1
        assert await assignees(engine, *tasks) == ["a", "b"]


async def test_two_tasks_of_one_case_are_written_in_turn(engine, database_url):
    instance = await engine.start()
    tasks = [await engine.create_task(instance, step, POOL) for step in ("review", "approve")]
    async with driven(database_url, people=clerks("a", "b")) as warden:
        await warden.pool.execute(HOLD_FIRST_WRITE.format(then="null", pause=0.001))
        committed = overlaps(warden)
        await warden.look(*tasks)
        assert await assignees(engine, *tasks) == ["a", "b"]
        assert committed == []


async def test_a_task_that_begins_to_wait_is_woken_by_the_next_write(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 2)
    instance = await engine.start()
    held = await engine.create_task(instance, "review", "a")
    waiting = await engine.create_task(instance, "approve", POOL)
    others = [await new_task(engine) for _ in range(2)]
    async with driven(database_url, people=clerks("a"), clock=clock) as warden:
        await warden.pool.execute(HOLD_FIRST_WRITE.format(then="null", pause=0.002))
        reader = warden.worker.pipeline._reader
        read, acts = reader.read, [lambda: engine.assign(held, "z")]

        async def read_then_free(*arguments):
            found = await read(*arguments)
            if acts:
                await acts.pop()()
            return found

        monkeypatch.setattr(reader, "read", read_then_free)
        await warden.look(waiting, others[0], held, others[1])
        await warden.advance(SECOND)
        assert await engine.assignee(waiting) == "a"


async def test_turns_go_round_while_people_and_a_second_replica_cut_in(engine, database_url, clock, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.backlog.BATCH", 4)
    chance = random.Random(8)
    tasks = [await new_task(engine) for _ in range(160)]
    claimed = chance.sample(tasks, 12)

    async def cut_in():
        for task in claimed:
            await engine.assign(task, "z")
            await other.send(event(chance.choice(tasks)))

    async with (
        driven(database_url, people=clerks("a", "b", "c"), clock=clock) as warden,
        driven(database_url, clock=clock) as other,
    ):
        await warden.pool.execute(
            """create function linger() returns trigger language plpgsql
                   as 'begin perform pg_sleep(0.03); return new; end';
               create trigger linger after update on taskwarden.site for each row when (new.serial > old.serial)
                   execute function linger()"""
        )
        committed = overlaps(warden)
        await asyncio.gather(warden.look(*tasks), cut_in())
        await warden.advance(60 * SECOND)
        given = await assignments(warden)
    assert committed
    assert [person for _, person in given] == list(islice(cycle("abc"), len(given)))
    assert len(dict(given)) == len(given)
    expected = dict(given) | dict.fromkeys(claimed, "z")
    assert await assignees(engine, *tasks) == [expected[task] for task in tasks]
