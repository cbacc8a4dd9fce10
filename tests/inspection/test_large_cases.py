"""Four eyes is judged in a large case."""

from taskwarden.inspection.doctor import Limits, examine
from taskwarden.inspection.processes import TASKS_FORESEEN, case_report
from tests.fixtures.daemon import driven
from tests.inspection.support import beside, findings
from tests.runtime.support import clerks


async def test_breaches_are_found_among_thousands_of_tasks(engine, database_url):
    case = await engine.start(starter="starter")
    done, twice = [await engine.create_task(case, "intake", person) for person in ("starter", "p7")]
    for task in (done, twice):
        await engine.complete(task)
    model = await engine.create_task(case, "sign", "p0")
    for table in ("act_ru_task", "act_hi_taskinst"):
        await engine.pool.execute(
            f"""insert into {table}
                select copy.* from {table} t, generate_series(1, 5000) n,
                    jsonb_populate_record(t, jsonb_build_object('id_', 'copy' || n, 'assignee_', 'p' || n)) copy
                where t.id_ = $1""",
            model,
        )
    async with driven(database_url, people=clerks(*(f"p{n}" for n in range(5001)))) as warden, beside(warden) as doc:
        assert await findings(doc) == {"four_eyes_open": ["copy7"], "four_eyes_done": [done]}
        cut_short = await examine(doc, Limits(case_tasks=5000))
        assert (cut_short.findings, cut_short.notes[0].facts["cases"]) == ([], [case])
        await engine.pool.execute("update act_ru_task set assignee_ = '#judge#north' where id_ like 'copy9%'")
        report = await case_report(doc, case)
    assert len(report.case.task_ids) == 5001
    assert [wait.code for wait in report.waits].count("waits_unassignable") == TASKS_FORESEEN
