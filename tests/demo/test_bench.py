"""The benchmark's seed is what the engine would have written, and its check sees a wrong result."""

import asyncio
import sys

import pytest

from bench import baseline, java, sides
from bench.__main__ import run
from bench.check import verify
from bench.feed import through_kafka
from bench.harness import BenchError, connected, measured
from bench.seed import UNEVEN, arrivals, seed
from bench.site import seeded_site
from stack.engine import running_engine

TASKS = 300


@pytest.fixture(scope="module")
def template(postgres):
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(seed(postgres, "bench_template", TASKS))
    yield "bench_template"
    postgres.drop_database("bench_template")


@pytest.fixture
def seeded(postgres, template):
    postgres.create_database("bench_copy", template)
    yield postgres.url("bench_copy")
    postgres.drop_database("bench_copy")


@pytest.mark.java
async def test_seeding_keeps_every_key_and_index(seeded, engines):
    async def shape(url):
        async with connected(url) as connection:
            definitions = await connection.fetch(
                """select indexdef from pg_indexes where tablename like 'act%' union all
                   select conname || pg_get_constraintdef(oid) from pg_constraint
                   where conrelid::regclass::text like 'act%'"""
            )
        return sorted(definition for (definition,) in definitions)

    assert await shape(seeded) == await shape(engines.get("flowable-7").database_url)


@pytest.mark.java
async def test_the_real_engine_finishes_a_seeded_case(seeded):
    [(task_id, placeholder), *others] = await arrivals(seeded)

    with running_engine("flowable-7", seeded) as engine:
        task = await engine.task(task_id)
        assert (task.key, task.assignee) == ("approve", placeholder)
        assert task.due > task.created
        await engine.set_assignee(task_id, "u1001")
        await engine.complete(task_id)

        assert {task.id for task in await engine.tasks()} == {task for task, _ in others}
    assert len(others) == TASKS - 1


@pytest.mark.java
@pytest.mark.parametrize(
    ("holder", "fault"),
    [
        ("'nobody'", "not with a member of their pool"),
        ("(select min(person) from bench.member where person <> t.assignee_)", "another holder in history"),
        (
            "(select max(assignee_) from act_hi_taskinst"
            " where proc_inst_id_ = t.proc_inst_id_ and end_time_ is not null)",
            "with the holder of another step",
        ),
        ("(select start_user_id_ from act_hi_procinst where id_ = t.proc_inst_id_)", "with their starter"),
    ],
    ids=["stranger", "history", "earlier holder", "starter"],
)
async def test_the_check_passes_the_baseline_and_sees_a_wrong_holder(seeded, holder, fault):
    await baseline.install(seeded)
    await baseline.allocate(seeded, await arrivals(seeded))
    await verify(seeded, "It", procedure=True)

    async with connected(seeded) as connection:
        await connection.execute(f"update act_ru_task t set assignee_ = {holder}")

    with pytest.raises(BenchError, match=f"{TASKS} tasks [a-z ]*{fault}"):
        await verify(seeded, "It")


@pytest.mark.java
async def test_tasks_climb_in_the_uneven_organisation_and_the_check_sees_a_needless_climb(postgres, kafka):
    site = await seeded_site(postgres, "climbs", TASKS, UNEVEN)
    [theirs] = await sides.runs_of(sides.procedure, postgres, site, 1)
    site.reset()

    async with through_kafka(kafka, site) as feed:
        waits = await feed.steadily(await feed.warm_up(site.tasks))

    assert min(waits) > 0
    assert await verify(site.url, "It") > theirs.beyond_their_pool > 0
    async with connected(site.url) as connection:
        await connection.execute(
            """update act_ru_task set assignee_ = (select min(person) from bench.member
                                                   where department = 'd00' and role = split_part(placeholder, '#', 2))
               from bench.waiting where task = id_"""
        )
    with pytest.raises(BenchError, match="past someone who could take them"):
        await verify(site.url, "It")


@pytest.mark.java
async def test_a_benchmark_runs_and_checks_its_sides(postgres, capsys):
    await run("serial", postgres, TASKS, runs=1, keep=False)

    assert "under the site's lock" in capsys.readouterr().out


@pytest.mark.java
async def test_the_sides_that_decide_nothing_write_our_choices_in_the_uneven_organisation(postgres, monkeypatch):
    monkeypatch.setattr(java, "WARM_UP", [])
    monkeypatch.setattr(java, "TRIALS", [(2, java.GROUPED), (2, 1)])
    site = await java.prepare(postgres, TASKS, data=UNEVEN)

    rows = await java.measure(postgres, site, runs=1)
    await sides.plain_sql(postgres, site)

    assert rows[-1][-1] == "10 times"
    assert await verify(site.url, "The floor") > 0


def test_peak_memory_is_that_of_the_command_and_not_of_its_caller(tmp_path):
    ballast = b"x" * 300_000_000

    done = measured([sys.executable, "-c", "held = b'x' * 100_000_000"], tmp_path / "log")

    assert 100_000_000 < done.peak_bytes < len(ballast)


def test_a_command_that_fails_is_not_measured(tmp_path):
    with pytest.raises(BenchError, match="out of order"):
        measured([sys.executable, "-c", "raise SystemExit('out of order')"], tmp_path / "log")
