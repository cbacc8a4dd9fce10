"""The guarantees, over random organisations, cases and event orders, and across kills."""

import asyncio
import json
import random
from collections import Counter, defaultdict
from datetime import timedelta

import pytest

from taskwarden.plugin import Absence, Department, Person, Pool, pool_named
from tests.fixtures.daemon import driven, event, eventually, prepare, process, site_for, taskwarden, write_settings
from tests.runtime.support import POOL, SECOND, clerks, new_task

ROLES = ("clerk", "chief")


class Office:
    """A random office, with its own plain account of who has had what."""

    def __init__(self, chance, engine):
        self.chance, self.engine = chance, engine
        self.parents = {"d0": None}
        for number in range(1, chance.randint(1, 4)):
            self.parents[f"d{number}"] = chance.choice(list(self.parents))
        self.people = [
            Person(f"u{number}", pools=tuple({self.any_pool(), self.any_pool()}), active=chance.random() > 0.15)
            for number in range(chance.randint(2, 9))
        ]
        self.absent = {person.id for person in self.people if chance.random() < 0.15}
        self.instances = []  # each with its case
        self.starters, self.tasks, self.open, self.by_hand = {}, {}, [], {}
        self.holders = {}
        self.events = []

    def any_pool(self):
        return Pool(self.chance.choice(ROLES), self.chance.choice(list(self.parents)))

    def anyone(self):
        return self.chance.choice(self.people).id

    async def act(self):
        chance, engine = self.chance, self.engine
        act = chance.choice(["start", "call", "create", "create", "create", "complete", "claim"])
        if act == "start" or not self.instances:
            case = await engine.start(starter=(starter := self.anyone()))
            self.starters[case] = starter
            self.instances.append((case, case))
        elif act == "call":
            caller, case = chance.choice(self.instances)
            self.instances.append((await engine.start(f"check{len(self.instances)}", called_by=caller), case))
        elif act == "create" or not self.open:
            (instance, case), step, pool = chance.choice(self.instances), chance.choice("xyz"), self.any_pool()
            task = await engine.create_task(instance, step, str(pool))
            self.tasks[task] = (case, instance, step, pool)
            self.open.append(task)
            self.events += [event(task)] * chance.choice([0, 1, 1, 2])
        elif act == "claim":
            task = chance.choice(self.open)
            self.holders[task] = self.by_hand[task] = self.anyone()
            await engine.assign(task, self.holders[task])
            self.events.append(event(task, "TASK_ASSIGNED"))
        elif (task := chance.choice(self.open)) in self.holders:
            await engine.complete(task)
            self.open.remove(task)
            self.events += [event(task, "TASK_COMPLETED")] * chance.choice([0, 1, 2])

    def eligible(self, task):
        """Everyone who may have it, by level."""
        case, instance, step, pool = self.tasks[task]
        barred = {self.starters[case]} | {
            self.holders.get(other)
            for other, place in self.tasks.items()
            if other != task and place[0] == case and (place[1:3] != (instance, step) or other in self.open)
        }
        department = pool.department
        while department:
            level = Pool(pool.role, department)
            fit = [p.id for p in self.people if level in p.pools and p.active and p.id not in barred | self.absent]
            if fit:
                return level, sorted(fit)
            department = self.parents[department]
        return None, []


@pytest.mark.parametrize("seed", range(20))
async def test_any_history_of_acts_and_events_on_two_replicas(engine, database_url, clock, seed):
    chance = random.Random(seed)
    office = Office(chance, engine)
    directory = {
        "people": office.people,
        "departments": [Department(name, parent=parent) for name, parent in office.parents.items()],
        "absences": [Absence(person, clock.now()) for person in office.absent],
    }
    turns, checked = {}, 0

    async def check_new_assignments():
        nonlocal checked
        entries = [row for row in await first.rows("audit") if row["action"] == "assign"]
        for entry in entries[checked:]:
            task = entry["task_id"]
            assert task not in office.holders, "it had a holder already"
            level, fit = office.eligible(task)
            expected = next((person for person in fit if person > turns.get(level, "")), fit[0])
            assert entry["became"] == expected
            assert json.loads(entry["reason"])["facts"]["pool"] == str(level)
            office.holders[task] = turns[level] = expected
        checked = len(entries)

    async with driven(database_url, clock=clock, **directory) as first, driven(database_url, clock=clock) as second:
        for _ in range(12):
            for _ in range(chance.randint(1, 8)):
                await office.act()
            chance.shuffle(office.events)
            ours, theirs = (chance.sample(office.events, chance.randint(0, len(office.events))) for _ in range(2))
            await asyncio.gather(first.send(*ours), second.send(*theirs))
            del office.events[: chance.randint(0, len(office.events))]  # the rest come again, or late
            await chance.choice([first, second]).advance(SECOND)
            await check_new_assignments()
        await first.worker.sweep.once()
        await second.advance(SECOND)
        await check_new_assignments()
        on_show = {row["task_id"] for row in await first.rows("watch") if row["waiting"]}
        assert await first.rows("dead_letter") == []
    assert checked or not any(office.eligible(task)[1] for task in office.open if task not in office.by_hand)
    for task in office.open:
        assignee = await engine.assignee(task)
        if pool_named(assignee):
            assert task in on_show
            assert office.eligible(task) == (None, [])
        else:
            assert assignee == office.holders[task]


async def many_tasks(engine, count):
    """Cases of two parallel steps, so that a half-written batch would show as a breach."""
    tasks = []
    for _ in range(count // 2):
        instance = await engine.start()
        tasks += [await engine.create_task(instance, step, POOL) for step in ("left", "right")]
    return tasks


async def assert_whole(pool):
    """Each task is either untouched, or changed once with every row and its reason."""
    rows = await pool.fetch(
        """select t.assignee_, t.rev_, t.proc_inst_id_, h.assignee_ as in_history, w.holder,
                  array(select became from taskwarden.audit where task_id = t.id_ and action = 'assign') as reasons
           from act_ru_task t join act_hi_taskinst h using (id_) left join taskwarden.watch w on w.task_id = t.id_"""
    )
    shares, by_case = Counter(), defaultdict(list)
    for assignee, rev, instance, in_history, holder, reasons in rows:
        assert (rev, in_history, holder, reasons) == (
            (1, POOL, None, []) if assignee == POOL else (2, assignee, assignee, [assignee])
        )
        if holder:
            shares[holder] += 1
            by_case[instance].append(holder)
    assert all(len(set(holders)) == len(holders) for holders in by_case.values())
    assert max(shares.values(), default=0) - min(shares.values(), default=0) <= 1
    return shares.total()


@pytest.mark.parametrize("cut", ["the process", "its connection too"])
async def test_a_kill_in_the_middle_of_a_write_loses_nothing_and_repeats_nothing(engine, database_url, tmp_path, cut):
    tasks = await many_tasks(engine, 520)
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(map(event, tasks)))
    write_settings(tmp_path, database_url)
    await prepare(site_for(database_url), clerks(*"abcdefg"))
    # The second batch stops at its audit rows, with the engine's rows locked, until the gate opens.
    await engine.pool.execute(
        """create table gate (open bool);
           create function stall() returns trigger language plpgsql as $$ begin
               while new.serial = 2 and not exists (select from gate) loop perform pg_sleep(0.01); end loop;
               return new; end $$;
           create trigger stall before insert on taskwarden.audit for each row execute function stall()"""
    )
    stalled = "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    async with process(tmp_path, "replay", "events.jsonl") as child:
        backend = await eventually(lambda: engine.pool.fetchval(stalled))
        child.kill()
    if cut != "the process":
        await engine.pool.execute("select pg_terminate_backend($1)", backend)
    await engine.pool.execute("insert into gate values (true)")
    await eventually(lambda: engine.pool.fetchval("select count(*) = 0 from pg_stat_activity where pid = $1", backend))
    assert await assert_whole(engine.pool) in ((500, 520) if cut == "the process" else (500,))

    assert taskwarden(tmp_path, "replay", "events.jsonl").returncode == 0
    assert await assert_whole(engine.pool) == 520


async def test_a_timer_armed_by_a_replica_that_died_is_fired_by_another(engine, database_url, clock):
    away = [Absence("a", clock.now(), clock.now() + timedelta(minutes=5))]
    task = await new_task(engine)
    async with driven(database_url, people=clerks("a"), absences=away, clock=clock) as survivor:
        async with driven(database_url, clock=clock) as doomed:
            await doomed.look(task)
            clock.advance(timedelta(minutes=5))
            firing = asyncio.create_task(doomed.fire_timers())
            await doomed.worker.pipeline.backlog.arrived.wait()
            firing.cancel()
        await survivor.fire_timers()
    assert await assert_whole(engine.pool) == 1


async def test_we_hold_no_transaction_or_lock_between_batches(engine, database_url):
    async with driven(database_url, people=clerks("a")) as warden:
        await warden.look(await new_task(engine))
        await warden.worker.sweep.once()
        ours = (
            "select state from pg_stat_activity where application_name = 'taskwarden' and datname = current_database()"
        )
        assert {state for (state,) in await engine.pool.fetch(ours)} == {"idle"}
