"""Four eyes is judged in a large case, by a few holdings for each person."""

import random
from datetime import datetime

from msgspec.structs import replace

from taskwarden.inspection.cases import stand_in
from taskwarden.inspection.doctor import Limits, examine
from taskwarden.inspection.doctor.hands import ALIKE_KEPT, Hands
from taskwarden.inspection.processes import TASKS_FORESEEN, case_report
from taskwarden.model.cases import NO_RECORD, Case, CaseRecord, Holding
from tests.fixtures.daemon import driven
from tests.inspection.support import beside, findings
from tests.runtime.support import clerks

DAYS = [None, *(datetime(2026, 3, day) for day in range(1, 9))]  # noqa: DTZ001


def any_case(chance):
    places = chance.sample([("i", "sign"), ("i", "check"), ("j", "sign"), ("i", None)], chance.choice([1, 1, 2, 4]))

    def holding(task, place, is_open):
        people = chance.choices(["a", "b", None], [3, 1, 3], k=3)
        return Holding(str(task), *place, *people, chance.choice(DAYS), is_open)

    place_of = {task: chance.choice(places) for task in range(12)}
    real = {str(task): holding(task, place_of[task], chance.random() < 0.1) for task in range(10)}
    recorded = {str(task): holding(task, place_of[task], True) for task in chance.sample(range(12), 3)}
    rounds = {task: day for task in real if (day := chance.choice(DAYS))}
    return Case("i", None, {"i", "j"}, real, set(), set(), rounds, CaseRecord(recorded))


def test_a_few_holdings_give_the_verdict_of_the_whole_case():
    chance, verdicts = random.Random(0), set()
    for _ in range(1000):
        case = any_case(chance)
        hands = Hands.of_case(case)
        for held in case.holdings.values():
            task = replace(stand_in("i", None), id=held.task_id, instance_id=held.instance_id, step=held.step)
            for person in "ab":
                few = hands.beside(task.id, person)
                parts = [replace(case, holdings={one.task_id: one}, record=NO_RECORD) for one in few]
                verdicts.add(barred := person in case.bars(task))
                assert any(person in part.bars(task) for part in parts) == barred
                assert len(few) <= ALIKE_KEPT + 1
    assert verdicts == {True, False}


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
