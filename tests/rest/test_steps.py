"""The settings, and the steps `complete` and `jump`, with no database."""

import pytest

from taskwarden.plugin import Complete, Handler, Reason, SettingsError
from taskwarden.testing import Office
from tests.fixtures import manual
from tests.fixtures.daemon import driven
from tests.rest.support import HOUR, PEOPLE, POOL, policy

REST = '[engine.rest]\nurl = "http://127.0.0.1/api"\n'
CLOUD = f'[engine]\nwrite = "rest"\n{REST}flavour = "activiti-cloud"\n'
COMPLETE, JUMP = '{ do = "complete" }', '{ do = "jump", to = "archive" }'


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('[engine]\nwrite = "rest"', r"needs an \[engine.rest\]"),
        (REST + 'flavour = "activiti-cloud"', 'needs write = "rest"'),
        (REST + 'username = "tw"', "username and password must be given together"),
        (REST + 'username = "tw"\npassword = "s3cret"\ntoken = "s3cret"', "not both"),
        (REST + 'token = "s3cret\\nx"', "engine.rest.token"),
        ('[engine.rest]\nurl = "http://tw:s3cret@127.0.0.1/api"', "no password"),
        ('[engine.rest]\nurl = "127.0.0.1:8080"', "begins with http"),
        ('[channels.engine]\ntype = "webhook"\nurl = "http://127.0.0.1/"', "is taken"),
        (policy(COMPLETE), r"steps\[1\]: complete goes through .* add \[engine.rest\]"),
        (policy(JUMP), r"jump goes through"),
        (CLOUD + policy(JUMP), "only Flowable"),
        (REST + policy('{ do = "jump" }'), "to is required"),
        (REST + policy('{ do = "complete", every = "PT1H", times = 2 }'), "cannot repeat"),
        (REST + policy('{ do = "complete", variables = { a = [1] } }'), "a text, a number or a truth value"),
        (REST + policy('{ do = "complete", variables = { a = nan } }'), "a text, a number or a truth value"),
        (REST + policy(COMPLETE, '{ do = "escalate" }'), "no other can move or end it"),
    ],
)
def test_wrong_settings_are_refused_at_start_up(settings, words):
    with pytest.raises(SettingsError, match=words) as raised:
        Office(settings)
    assert "s3cret" not in str(raised.value)


async def test_jump_is_refused_at_start_up_on_activitis_tables(engine, database_url):
    await engine.pool.execute("alter table act_ru_task drop column if exists scope_id_")
    with pytest.raises(SettingsError, match="this engine is Activiti"):
        async with driven(database_url, REST + policy(JUMP)):
            pass


@pytest.mark.parametrize(("step", "action"), [(COMPLETE, "complete"), (JUMP, "jump")])
async def test_the_kit_ends_the_task_and_its_holder_is_told(step, action):
    office = Office(f'[engine]\nwrite = "rest"\n{REST}{policy(step)}', people=PEOPLE)
    office.add_task("t1", POOL)
    await office.look("t1")
    assert office.task("t1").assignee == "u1"
    await office.advance(3 * HOUR)
    assert [entry.action for entry in office.audit] == ["assign", "set_due", "confirm", action, "confirm"]
    assert (office.watch("t1"), office.notices[-1].facts["problem"]) == (None, action)


@pytest.mark.parametrize(("step", "fields"), [(COMPLETE, {"delegated": True}), (JUMP, {"execution_id": None})])
async def test_a_task_that_cannot_be_ended_stays_and_the_administrators_hear(step, fields):
    office = Office(REST + policy(step), people=PEOPLE)
    office.add_task("t1", "u1", **fields)
    await office.look("t1")
    await office.advance(3 * HOUR)
    assert [entry.action for entry in office.audit] == ["set_due", "stay"]
    assert [notice.kind for notice in office.notices] == ["unassignable", "overdue"]


async def test_a_held_deadline_completes_nothing():
    office = Office(REST + policy(COMPLETE), people=PEOPLE)
    office.add_task("t1", "u1", created=office.now - 9 * HOUR)
    await office.look("t1")
    await office.advance(9 * HOUR)
    assert office.watch("t1").held
    assert "complete" not in [entry.action for entry in office.audit]


@pytest.mark.parametrize(("rest", "value", "words"), [("", 1, "add [engine.rest]"), (REST, [1], "cannot be ended so")])
async def test_a_plugins_intent_that_cannot_be_sent_is_a_dead_letter(rest, value, words):
    class Approve(Handler):
        async def handle(self, ctx):
            ctx.change(Complete({"a": value}), Reason("trivial"))

    office = Office(f'{rest}[[chains]]\nhandlers = ["approve"]', handlers={"approve": Approve})
    office.add_task("t1", "u1")
    await office.look("t1")
    assert [words in letter.cause for letter in office.dead_letters.values()] == [True]


@pytest.mark.parametrize(
    ("language", "ending"), [("en", "is overdue. It has been completed"), ("zh", "已超时。该任务已自动办结")]
)
async def test_the_holder_reads_what_became_of_the_task(language, ending):
    office = Office(REST + policy(COMPLETE) + '[channels.ops]\ntype = "webhook"\nurl = "http://127.0.0.1/"')
    office.add_task("t1", "u1")
    await office.look("t1")
    await office.advance(HOUR)
    [notice] = [delivery for delivery in office.deliveries if delivery.channel == "ops"]
    assert (
        ending
        in office.site.section("notices").word(notice.kind, notice.payload, None, language, office.site.zone).text
    )


def test_the_examples_in_the_docs_are_valid():
    examples = manual.examples("rest.md", "toml")
    assert [Office(example).site.sends_errands for example in examples] == [True, True]
