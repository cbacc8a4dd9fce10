import json
from datetime import timedelta

from taskwarden.inspection.explain import explain
from taskwarden.inspection.explain.lines import lines
from taskwarden.plugin import Absence, Department, Handler, Rejected
from taskwarden.store import brake
from taskwarden.testing import member
from tests.fixtures.daemon import driven, taskwarden, write_settings
from tests.runtime.support import clerks, new_task

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
DEPARTMENTS = [Department("north", "北区", "city", "m1"), Department("city", "市局", None, "m2")]
PEOPLE = [
    member("u1", "clerk", "north", name="甲"),
    member("u2", "clerk", "north", name="乙"),
    member("u3", "clerk", "city", name="丙", manager="m1"),
    member("m1", "chief", "north"),
    member("m2", "chief", "city"),
]
LADDER = """
[calendars.office]
timezone = "Asia/Shanghai"
hours = ["09:00-12:00", "13:00-18:00"]
[[policies]]
deadline = "P2D"
calendar = "office"
steps = [
    { at = "50%", do = "remind", every = "PT2H", times = 2 },
    { at = "due", do = "escalate", to = "manager" },
    { at = "due+P1D", do = "escalate", to = "manager" },
    { at = "due+P5D", do = "escalate", to = "manager" },
]
"""
BY_REST = """
[engine]
write = "rest"
rest = { url = "http://127.0.0.1:9/never-called" }
[[policies]]
deadline = "PT1H"
steps = [{ do = "escalate" }, { at = "due+P1D", do = "complete" }, { at = "due+P2D", do = "remind" }]
"""
HOOK = '[channels.ops]\ntype = "webhook"\nurl = "http://127.0.0.1:9/never-called"\n'


async def ask(warden, task, language=None):
    worker = warden.worker
    return await explain(worker.site, worker.database, worker.layout, task, language)


async def read(warden, task, language=None):
    return "\n".join(lines(await ask(warden, task, language), warden.worker.site.zone))


def codes(explanation):
    return [remark.code for remark in explanation.standing]


async def test_each_candidate_and_climb_is_told_as_it_was_at_the_time(engine, database_url, clock):
    away = [Absence("u2", clock.now() - DAY, clock.now() + DAY)]
    async with driven(database_url, LADDER, people=PEOPLE, departments=DEPARTMENTS, absences=away, clock=clock) as w:
        await w.look(task := await new_task(engine, starter="u1"))
        await w.advance(30 * HOUR)
        choice = (await ask(w, task)).past[1]
        english, chinese = await read(w, task), await read(w, task, "zh")

    assert [(c.person, c.chosen, c.code) for c in choice.candidates] == [
        ("u1", False, "started_case"),
        ("u2", False, "absent"),
        ("u3", True, "allocated"),
    ]
    assert [(climb.department, climb.to) for climb in choice.climbs] == [("north", "city")]
    assert "Mon 2026-03-02 09:00  assigned to 丙 (u3): next in the clerk pool of 市局 by round robin" in english
    assert "passed over 乙 (u2): is absent, back on Tue 2026-03-03 09:00" in english
    assert "it is 1 day past its deadline" in english
    assert "跳过甲（u1）：是本业务的发起人" in chinese
    assert "北区无人可以办理，上溯至市局" in chinese


async def test_the_forecast_comes_true_and_writes_nothing(engine, database_url, clock):
    away = [Absence(person, clock.now(), clock.now() + 5 * HOUR) for person in ("u1", "u2", "u3")]
    async with driven(database_url, LADDER, people=PEOPLE, departments=DEPARTMENTS, absences=away, clock=clock) as w:
        task = await new_task(engine)
        before = await w.rows("site"), await engine.task(task)
        told = await ask(w, task)
        assert (await w.rows("site"), await engine.task(task)) == before
        assert await w.rows("watch") == []
        await w.look(task)
        await w.advance(26 * HOUR)
        half_way = await ask(w, task)
        await w.advance(20 * DAY)
        at_last = await ask(w, task)

    assert codes(told) == ["waiting", "unseen"]
    assert [event.action for event in told.future] == [
        *("wait", "set_due", "assign", "remind", "remind", "escalate", "escalate", "stay")
    ]
    assert told.future == at_last.past[1:] == half_way.past[1:] + half_way.future
    assert at_last.future == []


async def test_a_task_that_has_ended_with_history_and_without(engine, database_url, clock):
    async with driven(database_url, LADDER, people=PEOPLE, departments=DEPARTMENTS, clock=clock) as warden:
        late = await new_task(engine, name="Review")
        engine.history = False
        forgotten = await new_task(engine)
        await warden.look(late, forgotten)
        await warden.advance(2 * DAY)
        await engine.complete(forgotten)
        engine.history = True
        await engine.complete(late)
        with_history, without = await ask(warden, late), await ask(warden, forgotten)

    assert (with_history.status, with_history.name, with_history.ended) == ("completed", "Review", clock.now())
    assert codes(with_history) == ["completed", "late", "last_with"]
    assert with_history.past[-1].code == "completed"
    assert (without.status, without.past[0].action, without.future) == ("gone", "assign", [])


async def test_a_place_in_the_queue_and_no_promise_of_room_that_others_will_get(engine, database_url, clock):
    away = [Absence("b", clock.now(), clock.now() + DAY)]
    async with driven(
        database_url, "[[pools]]\ncapacity = 7", people=clerks("a", "b"), absences=away, clock=clock
    ) as w:
        tasks = []
        for _ in range(15):
            await w.look(task := await new_task(engine))
            tasks.append(task)
            clock.advance(timedelta(seconds=1))
        lucky, last = await ask(w, tasks[-2]), await ask(w, tasks[-1])

    assert "number 8 in the queue" in last.standing[-1].text
    assert [event.became for event in lucky.future] == ["b"]
    assert last.future == []


async def test_a_held_deadline_and_a_daemon_that_is_down(engine, database_url, clock):
    old = await new_task(engine, "u1", due=clock.now() + HOUR)
    clock.advance(DAY)
    async with driven(database_url, LADDER, people=PEOPLE, departments=DEPARTMENTS, clock=clock) as warden:
        await warden.look(old, fresh := await new_task(engine))
        clock.advance(3 * DAY)
        held, missed = await ask(warden, old), await ask(warden, fresh)

    assert (codes(held), held.future) == (["with", "overdue", "held"], [])
    assert codes(missed) == ["with", "overdue", "timer_late"]
    assert missed.future[0].at == clock.now()


async def test_a_pause_is_told_beside_what_it_holds_back(engine, database_url, clock):
    async with driven(database_url, people=PEOPLE, clock=clock) as warden:
        await brake.pause(warden.pool, "all", "operator", clock.now())
        await warden.look(task := await new_task(engine))
        told = await ask(warden, task)

    assert codes(told) == ["waiting", "paused"]
    assert [event.became for event in told.future] == ["u1"]


class Refuse(Handler):
    async def handle(self, ctx):
        raise Rejected("The register is closed.")


async def test_a_failure(engine, database_url, clock):
    async with driven(database_url, '[[chains]]\nhandlers = ["no"]', handlers={"no": Refuse}, clock=clock) as warden:
        await warden.look(task := await new_task(engine))
        told = await ask(warden, task)

    assert codes(told) == ["waiting", "failing", "dead"]
    assert [event.text for event in told.future] == ["handling it will fail: The register is closed."]


async def test_notices_and_what_became_of_them(engine, database_url, clock):
    async with driven(database_url, LADDER + HOOK, people=PEOPLE, departments=DEPARTMENTS, clock=clock) as warden:
        await warden.look(task := await new_task(engine))
        await warden.pool.execute(
            """with sent as (delete from taskwarden.outbox returning *) insert into taskwarden.receipt
               select task_id, seq, id, channel, kind, recipient, created, 'sent', created, false from sent"""
        )
        await warden.advance(DAY + HOUR)
        notices = (await ask(warden, task)).notices

    assert [notice.text for notice in notices] == [
        "notice of assignment to 甲 (u1) through ops: sent Mon 2026-03-02 09:00",
        "reminder to 甲 (u1) through ops: waiting to be sent",
    ]


async def test_shadow_mode_is_never_taken_for_real(engine, database_url, clock):
    async with driven(
        database_url, f"shadow = true\n{LADDER}", people=PEOPLE, departments=DEPARTMENTS, clock=clock
    ) as w:
        await w.look(task := await new_task(engine))
        told = await ask(w, task)

    assert codes(told) == ["waiting", "shadow", "intended"]
    assert [event.action for event in told.future[:3]] == ["remind", "remind", "escalate"]
    assert all(event.shadow for event in (*told.past[1:], *told.future))


async def test_the_command_on_a_connection_that_cannot_write(engine, database_url, tmp_path):
    async with driven(database_url, people=PEOPLE) as warden:
        await warden.look(task := await new_task(engine, name="\x1b[2J{审核}"))
    write_settings(tmp_path, f"{database_url}?default_transaction_read_only=on", '[notices]\nlanguage = "zh"')

    text, as_json = taskwarden(tmp_path, "explain", task), taskwarden(tmp_path, "explain", task, "--json")
    assert text.stdout.startswith(" [2J{审核}（任务")
    assert "当前办理人：甲（u1）。" in text.stdout
    assert json.loads(as_json.stdout)["past"][1]["candidates"][0]["name"] == "甲"
    assert "It is with 甲 (u1)." in taskwarden(tmp_path, "explain", task, "--language", "en").stdout
    unknown = taskwarden(tmp_path, "explain", "nothing")
    assert (unknown.returncode, unknown.stdout, len(unknown.stderr.splitlines())) == (1, "", 1)


async def test_the_forecast_passes_through_changes_by_rest_and_stops_at_the_end(engine, database_url, clock):
    async with driven(database_url, BY_REST, people=PEOPLE, departments=DEPARTMENTS, clock=clock) as warden:
        unseen = await ask(warden, task := await new_task(engine))
        await warden.look(task)
        asked = await ask(warden, task)

    assert [event.action for event in unseen.future] == ["assign", "set_due", "escalate", "complete"]
    assert codes(asked) == ["waiting", "intended", "asking"]
    assert asked.past[1:] + asked.future == unseen.future
