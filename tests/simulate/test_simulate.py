import json
import os
import pty
import random
import subprocess
import uuid
from datetime import timedelta
from heapq import heappop, heappush
from html.parser import HTMLParser

import pytest

from taskwarden.engine import history
from taskwarden.inspection.opening import open_for_reading
from taskwarden.inspection.simulation import question, scripts, simulate
from taskwarden.plugin import Absence, Department
from taskwarden.testing import member
from tests.fixtures.daemon import TASKWARDEN, clean_environment, driven, prepare, site_for, taskwarden, write_settings
from tests.runtime.support import POOL, clerks

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(history, "STRETCH", 7)
    monkeypatch.setattr(scripts, "PAGE", 5)


@pytest.fixture
def trial(database_url, clock):
    async def run(settings="", people=None, **options):
        site = site_for(database_url, settings, clock=clock)
        await prepare(site, people)
        async with open_for_reading(site) as (database, layout):
            return await simulate(site, database, layout, **options)

    return run


def shares(simulation):
    return {share.person: (share.happened, share.simulated) for pool in simulation.pools for share in pool.people}


async def worked(engine, clock, person, takes=HOUR, instance=None, step="review", asks_for=POOL, **fields):
    task = await engine.create_task(instance or await engine.start(), step, asks_for, **fields)
    await engine.assign(task, person)
    clock.advance(takes)
    await engine.complete(task)
    return task


@pytest.mark.parametrize("pool", ["", 'strategy = "least_loaded"', 'strategy = "least_loaded"\ncapacity = 2'])
async def test_the_settings_that_ran_give_what_happened(engine, database_url, clock, trial, pool):
    settings = f'[[pools]]\n{pool}\n[[policies]]\ndeadline = "PT3H"\nsteps = [{{ do = "escalate", to = "manager" }}]'
    people = [*clerks("a", "b", "c"), member("m", "chief", "north")]
    away = [Absence("b", clock.now() + 2 * HOUR, clock.now() + 5 * HOUR)]
    chance, began = random.Random(1), clock.now()
    agenda = [(began + number * 17 * MINUTE, "") for number in range(40)]
    unassigned = []
    lists = {"people": people, "departments": [Department("north", head="m")], "absences": away}
    async with driven(database_url, settings, clock=clock, **lists) as warden:
        while agenda:
            at, task = heappop(agenda)
            await warden.advance(at - clock.now())
            if task:
                await engine.complete(task)
            else:
                case = await engine.start(starter=chance.choice(["a", "b", None]))
                unassigned.append(
                    task := await engine.create_task(case, "review", POOL, priority=chance.choice([1, 9]))
                )
            await warden.look(task)
            await warden.fire_timers()
            for given in await engine.pool.fetch(
                "select task_id, min(at) from taskwarden.audit where action = 'assign' and task_id = any($1) group by 1"
                " order by 2, min(position)",
                unassigned,
            ):
                unassigned.remove(given[0])
                heappush(agenda, (max(given[1] + timedelta(seconds=chance.randrange(3600, 14400)), at), given[0]))

    result = await trial(settings)
    happened = result.totals.happened
    assert (result.tasks, happened.given_out) == (40, 40)
    assert happened.timeouts > 3
    assert happened.escalations > 3
    assert (happened.waiting.longest_seconds > 0) == ("capacity" in pool)
    assert result.totals.simulated == happened
    assert all(had == got for had, got in shares(result).values())

    generous = (await trial('[[policies]]\ndeadline = "P3D"')).totals
    assert (generous.happened, generous.simulated.timeouts, generous.simulated.escalations) == (happened, 0, 0)


async def test_a_capacity_makes_tasks_wait_and_so_time_out(engine, clock, trial):
    tasks = [
        await engine.create_task(await engine.start(), "review", POOL, due=clock.now() + 90 * MINUTE) for _ in "123"
    ]
    for task in tasks:
        await engine.assign(task, "a")
    clock.advance(HOUR)
    for task in tasks:
        await engine.complete(task)
    clock.advance(DAY)

    result = await trial("shadow = true\n[[pools]]\ncapacity = 1", clerks("a", "b"))
    happened, simulated = result.totals.happened, result.totals.simulated
    assert shares(result) == {"a": (3, 2), "b": (0, 1)}
    assert (happened.waiting.total_seconds, simulated.waiting.total_seconds) == (0, 3600)
    assert (happened.timeouts, simulated.timeouts) == (0, 1)


async def test_four_eyes_holds_across_called_processes_and_the_start_of_the_period(engine, clock, trial):
    case = await engine.start(starter="a")
    await worked(engine, clock, "b", instance=case, step="file")
    since = clock.now()
    await worked(engine, clock, "d", instance=await engine.start("check", called_by=case))
    await worked(engine, clock, "c", instance=case, step="approve")
    await worked(engine, clock, "e", instance=case, step="pay")
    await engine.finish(case)

    result = await trial("", clerks("a", "b", "c", "d"), since=since)
    assert shares(result) == {"a": (0, 0), "b": (0, 0), "c": (1, 1), "d": (1, 1), "e": (1, 0)}
    assert result.totals.simulated.never_given_out == 1
    assert (await trial(since=since, until=since + MINUTE)).tasks == 1


async def test_tasks_with_no_pool_stay_unless_it_is_inferred_or_a_group_names_it(engine, clock, trial):
    for _ in range(4):
        task = await worked(engine, clock, "a", asks_for=None)
    link = "insert into act_hi_identitylink (id_, type_, group_id_, task_id_) values ('l', 'candidate', 'desk', $1)"
    await engine.pool.execute(link, task)

    plain = await trial("", clerks("a", "b"))
    assert (plain.pools, "--infer-pools" in plain.assumptions[-1]) == ([], True)
    assert shares(await trial(infer_pools=True)) == {"a": (4, 2), "b": (0, 2)}
    by_group = '[[pools]]\nmatch = { role = "clerk", department = "north" }\ngroups = '
    assert shares(await trial(f'{by_group}"desk"')) == {"a": (1, 1), "b": (0, 0)}
    assert (await trial(f'{by_group}"other"')).pools == []


async def test_conditions_and_applicants_read_the_variables_in_history(engine, clock, trial):
    for _ in range(2):
        await worked(engine, clock, "a", instance=await engine.start(variables={"amount": 9, "by": "b"}))
    await engine.pool.execute(
        """create table act_hi_varinst as select proc_inst_id_, execution_id_, task_id_, name_, type_ as var_type_,
                                                 text_, long_, double_ from act_ru_variable"""
    )
    people = [*clerks("a"), *clerks("b", "c", skills=("tax",))]
    rule = '[four_eyes]\napplicant = "by"\n[[pools]]\nskills = "tax"\nwhen = "variables.amount'
    assert shares(await trial(f'{rule} > 5"', people)) == {"a": (2, 0), "b": (0, 0), "c": (0, 2)}
    failing = await trial(f'{rule}"')
    assert shares(failing) == {"a": (2, 1), "b": (0, 0), "c": (0, 1)}
    assert "variables.amount failed on 2 tasks" in failing.assumptions[-1]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)


async def test_the_command_with_a_role_that_can_only_read(engine, database_url, clock, tmp_path):
    name = '<script src="x">甲</script>'
    await prepare(site_for(database_url), [*clerks("a", name=name), *clerks("b")])
    for _ in range(4):
        await worked(engine, clock, "a", step="<b>")
    role = f"reader_{uuid.uuid4().hex}"
    await engine.pool.execute(
        f"""create role {role}; grant usage on schema public, taskwarden to {role};
            grant select on all tables in schema public, taskwarden to {role}"""
    )
    write_settings(tmp_path, f"{database_url}?role={role}")
    (tmp_path / "other.toml").write_text('[[policies]]\ndeadline = "PT30M"')

    table = taskwarden(tmp_path, "simulate", "--with", "other.toml", "--html", "out.html")
    assert (table.returncode, table.stderr) == (0, "")
    rows = [" ".join(line.split()) for line in table.stdout.splitlines()]
    assert {"timeouts 0 4 (100.0%)", f"{POOL} 4 2 0 to 4 2 to 2", "This assumes:"} <= set(rows)
    page = Page((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert {name, "claim / <b>"} <= set(page.texts)
    assert "svg" in page.tags
    assert not page.tags & {"script", "b", "link", "img"}
    assert not page.attributes & {"src", "href"}
    one_day = taskwarden(tmp_path, "simulate", "--json", "--since", "2026-03-02 10:00", "--until", "2026-03-02")
    assert json.loads(one_day.stdout)["tasks"] == 3


async def test_progress_is_shown_on_a_terminal(engine, database_url, clock, tmp_path):
    await prepare(site_for(database_url), clerks("a"))
    await worked(engine, clock, "a")
    write_settings(tmp_path, database_url)
    screen, terminal = pty.openpty()
    done = subprocess.run(  # noqa: ASYNC221
        [TASKWARDEN, "simulate", "--json"],
        cwd=tmp_path,
        env=clean_environment(TERM="xterm"),
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"Simulating" in shown.read(65536)
    assert json.loads(done.stdout)["tasks"] == 1


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        ("--with missing.toml", 2, "Cannot read missing.toml"),
        ("--with wrong.toml", 2, "wrong.toml: Wrong setting"),
        ("--since 03/04/2026", 2, "03/04/2026"),
        ("--since 2026-03-05 --until 2026-03-01", 2, "later than"),
        ("--html nowhere/out.html", 2, "no folder nowhere"),
        ("", 1, "no task that was created"),
    ],
)
async def test_a_wrong_call_gets_one_sentence(database_url, tmp_path, arguments, status, said):
    await prepare(site_for(database_url), clerks("a"))
    write_settings(tmp_path, database_url)
    (tmp_path / "wrong.toml").write_text('[[pools]]\nstrategy = "fastest"')
    done = taskwarden(tmp_path, "simulate", *arguments.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (status, "", 1)
    assert said in done.stderr


async def test_nothing_is_kept_of_cases_that_have_ended(engine, clock, trial, monkeypatch):
    kept = []

    class Watched(question.Replay):
        async def arrive(self, script):
            await super().arrive(script)
            parts = [*vars(self).values(), *(getattr(self._state, name) for name in self._state.__slots__)]
            kept.append(sum(len(part) for part in parts if isinstance(part, dict | list | set)))

    monkeypatch.setattr(question, "Replay", Watched)
    for _ in range(20):
        await worked(engine, clock, "a", instance=(case := await engine.start()))
        await engine.finish(case)
    await trial('[[policies]]\ndeadline = "PT30M"\nsteps = [{ do = "escalate", to = "#clerk" }]', clerks("a", "b"))
    assert kept[-1] == kept[3]


async def test_a_step_that_completes_a_task_makes_room(engine, database_url, clock, tmp_path):
    await prepare(site_for(database_url), clerks("a"))
    await engine.create_task(await engine.start(), "review", POOL)
    clock.advance(MINUTE)
    await worked(engine, clock, "a", takes=DAY)
    rest = 'rest = { url = "http://127.0.0.1:9/never-called" }'
    (tmp_path / "taskwarden.toml").write_text(
        f'[database]\nurl = "{database_url}"\n[engine]\ntimezone = "Asia/Shanghai"\n{rest}'
    )
    policy = '[[policies]]\ndeadline = "PT1H"\nsteps = [{ do = "complete" }]'
    (tmp_path / "other.toml").write_text(f"[[pools]]\ncapacity = 1\n{policy}")

    done = taskwarden(tmp_path, "simulate", "--with", "other.toml", "--json")
    simulated = json.loads(done.stdout)["totals"]["simulated"]
    assert (simulated["given_out"], simulated["timeouts"]) == (2, 2)
    assert simulated["waiting"]["longest_seconds"] == pytest.approx(59 * 60, abs=1)
