"""Each fault that the doctor knows, brought about on each real engine."""

from datetime import timedelta

from stack.bpmn import Call, SendBack, UserTask, Wait, process
from taskwarden.inspection.doctor import examine, wording
from taskwarden.inspection.tasks import Tasks
from taskwarden.store.directory import replace_lists
from taskwarden.testing import member
from tests.engines.support import DIRECTORY, HOUR, MONDAY, POOL, WITH_HISTORY, only, warden_of
from tests.inspection.models import fail, job_of, with_a_job
from tests.inspection.support import MINUTE, beside, finding, findings, rows, waiting


async def start_one(real, key, *steps, **options):
    await real.deploy(process(key, *steps))
    return (await real.tasks(await real.start(key, **options)))[0].id


async def test_tasks_that_are_with_the_wrong_person_or_nobody_or_late(real):
    people = [*DIRECTORY["people"], member("gone", "clerk", "south", active=False)]
    async with warden_of(real, people=people) as warden, beside(warden) as inspector:
        await start_one(real, "fine", UserTask("review", POOL, due="P3D"))
        await start_one(real, "offered", UserTask("review", candidate_groups="clerks"))
        await warden.worker.sweep.once()
        assert await findings(inspector) == {}

        planted = {
            "holder_left": await start_one(real, "a", UserTask("review", "gone")),
            "holder_unknown": await start_one(real, "b", UserTask("review", "#clerk")),
            "unassignable": await start_one(real, "c", UserTask("review", "#clerk#south")),
            "offered_to_nobody": await start_one(real, "d", UserTask("review")),
            "overdue": await start_one(real, "e", UserTask("review", "u1", due="PT1M")),
            "not_allocated": await start_one(real, "f", UserTask("review", POOL)),
        }
        assert (await findings(inspector)).keys() == {"holder_left", "holder_unknown", "unassignable"}
        warden.clock.advance(10 * MINUTE)
        assert await findings(inspector) == {code: [task] for code, task in planted.items()}
        assert "who has left" in await waiting(inspector, planted["holder_left"])
        assert "nobody in #clerk#south or above" in await waiting(inspector, planted["unassignable"])

        async with warden.pool.acquire() as connection, connection.transaction():
            await replace_lists(connection, warden.clock.now(), [*people, member("u9", "clerk", "south")])
        await warden.worker.sweep.once()
        assert not {"unassignable", "not_allocated"} & (await findings(inspector)).keys()


async def test_a_task_whose_candidates_have_all_left(real):
    people = [*DIRECTORY["people"], member("gone", "clerk", "south", active=False)]
    async with warden_of(real, people=people) as warden, beside(warden) as inspector:

        async def offered(key, *users, assignee=None, groups=None):
            task = await start_one(real, key, UserTask("review", assignee, candidate_groups=groups))
            for user in users:
                await real.call("task", "addCandidateUser", task, user)
            return task

        await offered("a", "gone", "u1")
        await offered("b", "gone", groups="clerks")
        await offered("c", "gone", assignee="u1")
        assert await findings(inspector) == {}
        stuck = await offered("d", "gone", "stranger")
        assert await findings(inspector) == {"candidates_left": [stuck]}
        assert (await finding(inspector, "candidates_left")).facts["people"] == ["gone", "stranger"]
        assert [row.task_id for row in await rows(inspector, Tasks()) if row.candidates_left] == [stuck]
        assert "have left or are not in the directory: gone, stranger" in await waiting(inspector, stuck)
        await real.call("task", "addCandidateUser", stuck, "u2")
        assert await findings(inspector) == {}


async def test_four_eyes_breached_behind_our_back(real, variant):
    async with warden_of(real) as warden, beside(warden) as inspector:
        await real.deploy(process("inner", UserTask("assess", POOL)))
        steps = Call("call", "inner"), UserTask("review", POOL), UserTask("sign", POOL, copies=2)
        await real.deploy(process("claim", *steps))
        await real.start("claim", starter="u1")
        await warden.worker.sweep.once()
        [assess] = await real.tasks()
        await real.complete(assess.id)
        await warden.worker.sweep.once()
        [review] = await real.tasks()
        assert await findings(inspector) == {}

        for person, why in (("u1", "u1 started the case"), (assess.assignee, "u2 also has or had step assess")):
            await real.set_assignee(review.id, person)
            breach = await finding(inspector, "four_eyes_open")
            assert breach.ids == [review.id]
            assert why in wording(breach, "en", real.zone).cause
        await real.set_clock(MONDAY + MINUTE)
        await real.complete(review.id)
        copies = sorted(task.id for task in await real.tasks())
        for copy in copies:
            await real.set_assignee(copy, "head")
        found = await findings(inspector)
        assert found.pop("four_eyes_open") == copies
        if not variant.endswith("no-history"):  # both began at one instant, so either may count as the later
            assert found.pop("four_eyes_done") in ([review.id], [assess.id])
        assert found == {}


@only(*WITH_HISTORY)
async def test_a_send_back_a_lifted_step_and_an_ended_case_are_no_breach(real):
    settings = '[four_eyes]\nlifted = [{ step = "submit" }]\napplicant = "for"'
    async with warden_of(real, settings) as warden, beside(warden) as inspector:
        steps = UserTask("submit", "u1"), UserTask("review", "u2"), SendBack("again", "submit", "${rejected}")
        await real.deploy(process("claim", *steps))
        await real.start("claim", starter="u1", variables={"rejected": True, "for": "u3"})
        for minute in range(1, 4):
            await real.set_clock(MONDAY + minute * MINUTE)
            await real.complete((await real.tasks())[0].id)
            assert await findings(inspector) == {}
        [review] = await real.tasks()
        await real.set_assignee(review.id, "u3")
        assert (await finding(inspector, "four_eyes_open")).facts["why"].code == "applicant"
        await real.complete(review.id, {"rejected": False})
        assert await findings(inspector) == {}


async def test_jobs_that_are_dead_old_locked_or_late(real, database, variant):
    async with warden_of(real) as warden, beside(warden) as inspector:
        await real.deploy(with_a_job("bill", "gateway"))
        await real.deploy(with_a_job("post", "ledger"))
        await real.deploy(process("rest", Wait("cool", "PT1M")))
        old, locked = [await job_of(database, await real.start("bill")) for _ in range(2)]
        [timer] = await real.timers(await real.start("rest"))
        # As an executor leaves it when its machine dies
        await database.execute(
            "update act_ru_job set lock_owner_ = 'node-2', lock_exp_time_ = '2026-03-02 09:05' where id_ = $1", locked
        )
        assert await findings(inspector) == {}
        for key in ("bill", "bill", "post"):
            await fail(real, await job_of(database, await real.start(key)))
        causes = [(found.count, found.facts["error"]) for found in (await examine(inspector)).findings]
        assert [(count, "gateway" in error) for count, error in causes] == [(2, True), (1, False)]

        warden.clock.advance(HOUR)
        found = await findings(inspector)
        assert len(found.pop("dead_jobs")) == 3
        if not variant.endswith("no-history"):  # nothing else tells the age of Activiti's job
            assert found.pop("jobs_old") == sorted([old, locked])
        assert found == {"locks_expired": [locked], "timers_late": [timer.id]}


async def test_a_backlog_that_grows(real, monkeypatch):
    async with warden_of(real) as warden, beside(warden) as inspector:
        await real.deploy(with_a_job("bill"))
        await real.start("bill")
        await real.start("bill")
        assert await findings(inspector, backlog=2, backlog_watch=timedelta()) == {}
        monkeypatch.setattr(warden.clock, "wait", lambda *_: real.start("bill"))
        growing = await finding(inspector, "jobs_growing", backlog=2)
        assert "from 2 to 3 in 2 seconds" in wording(growing, "en", real.zone).cause


async def test_large_variables_missing_tables_and_indexes(real, database):
    async with warden_of(real) as warden, beside(warden) as inspector:
        await start_one(real, "a", UserTask("review", "u1"), variables={"scan": ["x" * 200_000], "few": ["x"]})
        large = await finding(inspector, "variables_large")
        assert (large.count, large.facts["names"], large.facts["size"] // 1000) == (1, "scan", 200)

        await database.execute("alter table act_ru_event_subscr rename to mislaid")
        try:
            assert (await findings(inspector))["tables_missing"] == ["act_ru_event_subscr"]
        finally:
            await database.execute("alter table mislaid rename to act_ru_event_subscr")

        await database.execute("analyze act_ru_task")
        assert "indexes_wanted" not in await findings(inspector)
        wanted = await finding(inspector, "indexes_wanted", table_rows=1)
        assert {"act_ru_task.assignee_", "act_ru_task.due_date_"} <= set(wanted.ids)
        try:
            for statement in wanted.statements:
                await database.execute(statement)
            assert "indexes_wanted" not in await findings(inspector, table_rows=1)
        finally:
            for column in wanted.ids:
                await database.execute(f"drop index if exists {column.replace('.', '_')}_idx")
