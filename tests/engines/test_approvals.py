"""Approvals as sites really run them: four eyes, added signers, any-one-signs rounds and the applicant's own steps."""

from datetime import timedelta

import pytest

from stack.bpmn import Call, SendBack, SubProcess, UserTask, process
from stack.engine import running_engine
from taskwarden.testing import member
from tests.approvals.support import (
    ANY_ONE,
    DEPARTMENTS,
    DIRECTORY,
    ESCALATION,
    NOTICES,
    PEOPLE,
    POOL,
    breaches,
    reasons,
    told,
    watching_for_placeholders,
)
from tests.engines.support import HOUR, WITH_HISTORY, SweptOffice, only, warden_of
from tests.fixtures.daemon import event, prepare
from tests.inspection.support import beside, findings, waiting

FLOWABLE = ("flowable-6", "flowable-7", "flowable-8")
LATE = 5 * HOUR


class Office(SweptOffice):
    starter = "ann"

    async def sign(self, person, **variables):
        """The person completes their task a minute on, and we hear of every task that this ends."""
        before = await self.tasks()
        [task] = [task for task in before if task.assignee == person]
        await self.wait(timedelta(minutes=1))
        await self.engine.complete(task.id, variables, user=person)
        gone = {other.id for other in before} - {other.id for other in await self.engine.tasks()} - {task.id}
        cancelled = (event(task_id, "TASK_CANCELLED") for task_id in gone)
        await self.warden.send(event(task.id, "TASK_COMPLETED", assignee=person), *cancelled)

    async def findings(self):
        await self.warden.pool.execute("delete from taskwarden.outbox")  # nothing sends them here
        async with beside(self.warden) as doctor:
            return await findings(doctor, patience=timedelta(0))

    async def outcomes(self):
        return [(row["outcome"], row["holder"]) for row in await self.warden.rows("outcome")]


@pytest.fixture
def settings():
    return ""


@pytest.fixture
async def office(real, database, settings):
    async with watching_for_placeholders(database), warden_of(real, NOTICES + settings, **DIRECTORY) as warden:
        yield Office(real, warden)


def under(settings):
    return pytest.mark.parametrize("settings", [settings], ids=[""])


@pytest.mark.parametrize("seen", [True, False], ids=["seen", "unseen"])
async def test_whoever_completes_a_groups_task_without_claiming_it_is_barred(office, seen):
    await office.start(UserTask("accept", candidate_groups="clerk"), UserTask("review", POOL))
    [task] = await (office.tasks() if seen else office.engine.tasks())
    await office.engine.complete(task.id, user="p1")
    assert await office.holders() == ["p2"]
    assert await breaches(office.warden) == []


async def test_a_candidate_or_former_holder_of_a_step_that_names_its_signer_is_not_barred(office, variant):
    await office.start(UserTask("accept", candidate_users="p1,p2,p3"), UserTask("review", POOL))
    [task] = await office.tasks()
    await office.engine.claim(task.id, "p3")
    await office.sign("p3")
    assert await office.holders() == ["p1"]


@only(*FLOWABLE)
@pytest.mark.parametrize("sequential", [False, True], ids=["parallel", "sequential"])
async def test_a_signer_signs_once_though_the_instance_is_migrated(office, sequential):
    step = UserTask("sign", POOL, copies=3, sequential=sequential)
    instance = await office.start(step)
    await office.sign("p1")
    await office.wait(HOUR)
    await office.engine.deploy(process("claim", step, UserTask("file")))
    migration = ["createProcessInstanceMigrationBuilder"], ["migrateToProcessDefinition", "claim", 2]
    await office.engine.chain("ProcessMigration", *migration, ["migrate", instance])
    signed = []
    while len(signed) < 2:
        holders = await office.holders()
        assert "p1" not in holders
        signed.append(max(holders))
        await office.sign(signed[-1])
    assert sorted(signed) == ["p2", "p3"]
    assert "p1" not in await office.holders()


@only(*FLOWABLE)
async def test_the_doctor_sees_a_second_signature_across_a_migration(office):
    instance = await office.start(step := UserTask("sign", POOL, copies=3))
    await office.sign("p1")
    await office.engine.deploy(process("claim", step))
    migration = ["createProcessInstanceMigrationBuilder"], ["migrateToProcessDefinition", "claim", 2]
    await office.wait(HOUR)
    await office.engine.chain("ProcessMigration", *migration, ["migrate", instance])
    left_over, *_ = await office.tasks()
    await office.engine.set_assignee(left_over.id, "p1")
    assert await office.findings() == {"four_eyes_open": [left_over.id]}


@only(*WITH_HISTORY)
async def test_cleaning_finished_history_lifts_no_bar(office):
    await office.engine.deploy(process("inner", UserTask("review", "p1")))
    instance = await office.start(Call("call", "inner"), UserTask("wait", "head"), UserTask("approve", POOL))
    [called] = await office.engine.called(instance)
    [task] = await office.tasks()
    await office.engine.complete(task.id, user="p1")
    await office.engine.call("history", "deleteHistoricProcessInstance", called)
    await office.engine.complete((await office.engine.tasks())[0].id)
    await office.warden.look((await office.engine.tasks())[0].id)
    assert await office.holders() == ["p2"]
    assert (await reasons(office.warden, "assign"))[-1]["facts"]["passed_over"][0][0] == "p1"


async def test_an_engine_that_is_upgraded_under_a_running_daemon(engines):
    model = process("claim", UserTask("review", "head"), UserTask("approve", POOL))
    with engines.database() as url:
        with running_engine("flowable-6", url) as old:
            await old.deploy(model)
            await old.start("claim")
            [task] = await old.tasks()
            running = warden_of(old, **DIRECTORY)
            warden = await running.__aenter__()
        try:
            await warden.look(task.id)
            with running_engine("flowable-7", url) as new:
                await new.call("task", "complete", task.id, "p1")
                await warden.look(following := (await new.tasks())[0].id)
                assert (await new.task(following)).assignee == "p2"
        finally:
            await running.__aexit__(None, None, None)


@pytest.mark.parametrize(("twin", "chosen"), [([], "BOtto"), (["alind"], "ALind")])
async def test_an_id_in_another_letter_case_is_the_same_person_unless_the_directory_has_both(office, twin, chosen):
    await prepare(office.warden.worker.site, [member(id_, "clerk", "north") for id_ in ("ALind", "BOtto", *twin)])
    await office.start(UserTask("review", POOL), starter="alind")
    assert await office.holders() == [chosen]


async def test_an_event_about_a_task_that_never_existed_bars_nobody(office):
    instance = await office.start(UserTask("review", POOL))
    await office.warden.send(event("no-such-task", "TASK_COMPLETED", assignee="p1", rootProcessInstanceId=instance))
    assert await office.holders() == ["p1"]


@under("[[pools]]\nsame_person_again = true")
@pytest.mark.parametrize("sequential", [False, True], ids=["parallel", "sequential"])
async def test_a_loop_inside_one_copy_of_a_subprocess_is_a_send_back(office, sequential):
    inner = [UserTask("draft", POOL), UserTask("check", "#chief#south"), SendBack("again", "draft", "${back}")]
    await office.start(SubProcess("each", inner, copies=2, sequential=sequential))
    await office.sign("p1")
    await office.sign("chief", back=True)
    assert await office.holders() == ["p1", "p2"][: 1 if sequential else 2]
    assert (await office.findings(), await breaches(office.warden)) == ({}, [])
    await office.sign("p1")
    await office.sign("chief", back=False)
    await office.sign("p2")
    assert await office.holders() == ["#chief#south"]  # the other copy needs another


async def test_a_second_call_from_the_same_call_activity_is_a_send_back(office):
    await office.engine.deploy(process("inner", UserTask("approve", "#chief#south")))
    await office.start(Call("call", "inner"), UserTask("mend", "ann"), SendBack("again", "call", "${true}"))
    await office.sign("chief")
    await office.sign("ann")
    assert await office.holders() == ["chief"]


@only(*WITH_HISTORY)
async def test_a_second_call_is_a_send_back_also_if_we_never_saw_the_first(office):
    await office.engine.deploy(process("inner", UserTask("approve", "${who}")))
    steps = Call("call", "inner", ["who"]), UserTask("mend", "p1"), SendBack("again", "call", "${true}")
    await office.start(*steps, variables={"who": "chief"})
    for _ in range(2):
        await office.engine.complete((await office.engine.tasks())[0].id, {"who": "#chief#south"})
    assert await office.holders() == ["chief"]


@pytest.mark.parametrize("sequential", [False, True], ids=["parallel", "sequential"])
async def test_the_copies_of_a_multi_instance_call_are_one_round(office, sequential):
    await office.engine.deploy(process("inner", UserTask("approve", "#chief#south")))
    await office.start(Call("call", "inner", copies=2, sequential=sequential))
    await office.sign("chief")
    assert await office.holders() == ["#chief#south"]


@pytest.mark.parametrize(("until", "following"), [(ANY_ONE, "p2"), ("${nrOfCompletedInstances > 0 && ok}", POOL)])
async def test_the_cancelled_copies_of_an_any_one_signs_round_bar_nobody(office, until, following):
    await office.start(UserTask("sign", POOL, copies=3, until=until), UserTask("then", POOL), variables={"ok": True})
    first, *others = await office.tasks()
    await office.engine.set_clock(None)  # in Activiti 6, only the order of their ends tells the copies apart
    await office.engine.complete(first.id, user="p1")
    await office.warden.send(event(first.id, "TASK_COMPLETED"), *(event(task.id, "TASK_CANCELLED") for task in others))
    assert await office.holders() == [following]


@under(ESCALATION)
async def test_one_copy_of_an_any_one_signs_round_escalates(office):
    await office.start(UserTask("sign", POOL, copies=3, until=ANY_ONE))
    await office.tasks()
    await office.wait(LATE)
    holders = await office.holders()
    assert holders[0] == "head"
    assert set(holders[1:]) < {"p1", "p2", "p3"}
    assert await told(office.warden, "unassignable") == []
    assert len(await told(office.warden, "escalated")) == 2


async def with_a_signer_added(office, when):
    instance = await office.start(UserTask("approve", "p1"))
    [parent] = await office.tasks()
    child = await office.engine.added_task(parent.id, "sam")
    parked, person = (parent.id, "p1") if when == "before" else (child, "sam")
    await office.engine.call("task", "setOwner", parked, person)
    await office.engine.set_assignee(parked, None)
    await office.tasks()
    return instance, parent.id, child


@under(ESCALATION)
@pytest.mark.parametrize(("when", "acting"), [("before", "sam"), ("after", "p1")])
async def test_a_task_that_is_parked_for_an_added_signer_stays(office, when, acting):
    instance, parent, child = await with_a_signer_added(office, when)
    await office.wait(HOUR)
    assert await office.findings() == {}
    async with beside(office.warden) as inspector:
        assert "Stuck" not in await waiting(inspector, instance)
    parked, other = (parent, child) if when == "before" else (child, parent)
    await office.engine.set_due(other, office.warden.clock.now() + 9 * LATE)
    await office.tasks()
    await office.wait(LATE)
    assert [(await office.engine.task(task)).assignee for task in (parked, other)] == [None, acting]
    assert await told(office.warden) == [f"overdue {acting}"]


@under(ESCALATION)
async def test_a_task_whose_holder_has_signed_stays_while_the_added_signer_has_not(office):
    _, parent, child = await with_a_signer_added(office, "after")
    await office.engine.set_assignee(child, "sam")
    await office.wait(LATE)
    assert [(await office.engine.task(task)).assignee for task in (parent, child)] == ["p1", "chief"]
    assert await office.outcomes() == [("timeout", "sam")] * 2


VACATION = (
    UserTask("handle", candidate_groups="chief"),
    UserTask("adjust", "${employee}"),
    SendBack("again", "handle", "${resend}"),
)
BY_GROUP = '[[routes]]\nmatch = { group = "chief" }\ndepartment_of = "starter"\n'


@under(BY_GROUP + ESCALATION)
async def test_the_applicants_own_step_stays_with_them_and_is_no_timeout(office):
    await office.start(*VACATION, initiator="employee")
    await office.sign("head")
    await office.tasks()
    await office.wait(LATE)
    assert await office.holders() == ["ann"]
    assert await told(office.warden) == ["overdue ann"]
    await office.sign("ann", resend=True)
    assert await office.holders() == ["head"]
    assert await office.outcomes() == [("met", "head")]
    assert (await office.findings(), await breaches(office.warden)) == ({}, [])


@under('[[policies]]\nmatch = { step = "adjust" }\ndeadline = "PT4H"\nsteps = [{ do = "escalate" }]\n' + BY_GROUP)
async def test_a_policy_that_names_the_applicants_step_escalates_it(office):
    await office.start(VACATION[1], initiator="employee")
    await office.tasks()
    await office.wait(LATE)
    assert (await office.holders(), await office.outcomes()) == (["head"], [])


@under('[four_eyes]\napplicant_steps = [{ process = "claim", step = "named" }]')
@pytest.mark.parametrize(
    "step",
    [
        UserTask("apply", "${initiator}"),
        UserTask("StartUserNode", "ann"),
        UserTask("fill", "ann", extensions={"candidateStrategy": "36"}),
        UserTask("named", "ann"),
    ],
    ids=lambda step: step.id,
)
async def test_the_starter_completes_their_own_step_with_no_finding(office, step):
    await office.start(step, UserTask("review", POOL), variables={"initiator": "ann"})
    assert await office.findings() == {}
    await office.sign("ann")
    assert await office.holders() == ["p1"]
    assert (await office.findings(), await breaches(office.warden), await told(office.warden)) == ({}, [], [])


@only(*WITH_HISTORY)
@pytest.mark.parametrize("heard", ["by the sweep", "by an event", "of a task that we never saw"])
async def test_a_starter_who_approves_their_own_case_is_told_of_though_the_case_has_ended(office, heard):
    await office.start(UserTask("approve", candidate_groups="chief"))
    [task] = await (office.engine.tasks() if "never" in heard else office.tasks())
    await office.engine.claim(task.id, "ann")
    await office.engine.complete(task.id, user="ann")
    for _ in range(2):
        await (office.tasks() if "sweep" in heard else office.warden.send(event(task.id, "TASK_COMPLETED")))
        await office.wait(2 * HOUR)
        await office.tasks()
    assert await breaches(office.warden) == [("approve", "ann", True)]
    assert await told(office.warden) == ["breach admin"]
    assert [why["facts"]["why"]["code"] for why in await reasons(office.warden, "breach")] == ["started_case"]


@under(BY_GROUP + ESCALATION)
@pytest.mark.parametrize(
    "later",
    [
        UserTask("approve", "#chief#north"),
        UserTask("approve", "#chief#${unit}"),
        UserTask("approve", "head"),
        UserTask("approve", candidate_users="head"),
        UserTask("approve", candidate_groups="chief"),
    ],
    ids=["pool", "pool by variable", "person", "candidate", "route"],
)
async def test_an_escalation_passes_over_the_only_person_for_a_later_step(office, later):
    await office.start(UserTask("review", POOL), later, variables={"unit": "north"})
    await office.tasks()
    await office.wait(LATE)
    assert await office.holders() == ["director"]
    assert await office.outcomes() == [("timeout", "p1")]
    await office.sign("director")
    assert await office.holders() == [None if later.candidate_users else "head"]


@pytest.mark.parametrize("offer", [{"candidate_users": "p1,p2"}, {"candidate_groups": "staff"}], ids=["users", "group"])
async def test_the_candidates_of_an_unclaimed_task_are_told_and_their_manager(office, offer):
    await office.start(UserTask("review", due="PT1H", **offer), starter="p3")
    await office.tasks()
    await office.wait(LATE)
    people = ["p1", "p2"] if "candidate_users" in offer else ["ann", "sam"]
    assert await told(office.warden) == sorted(f"overdue {person}" for person in (*people, "head"))


async def test_a_task_that_is_handed_back_to_someone_who_has_left_goes_to_its_pool(office):
    await office.start(UserTask("review", POOL))
    [task] = await office.tasks()
    await office.engine.delegate(task.id, "sam")
    await office.tasks()
    await prepare(office.warden.worker.site, PEOPLE[1:], DEPARTMENTS)
    assert await office.holders() == ["sam"]
    await office.engine.resolve(task.id)
    assert await office.holders() == ["p2"]


@under('[[routes]]\ndepartment_of = "starter"')
async def test_routes_by_group_and_by_candidates(office):
    steps = UserTask("accept", candidate_users="p2,sam"), UserTask("review", candidate_groups="clerk,auditor")
    await office.start(*steps, UserTask("sign", candidate_groups="chief,board", copies=2), starter="sam")
    await office.sign("p2")
    await office.sign("q1")
    assert await office.holders() == ["chief", "director"]


@under('[[routes]]\nmatch = { step = "review" }\nrole = "clerk"\ndepartment_of = "assignee"\nreplace = true')
async def test_a_route_replaces_the_applications_choice_unless_someone_has_touched_it(office, variant):
    await office.engine.deploy(process("claim", UserTask("review", "${chosen}")))
    tasks = []
    for _ in range(4):
        tasks += await office.engine.tasks(await office.engine.start("claim", variables={"chosen": "p3"}))
    fresh, passed_on, claimed, edited = (task.id for task in tasks)
    await office.wait(HOUR)
    await office.engine.set_assignee(passed_on, "p2")
    await office.engine.set_assignee(claimed, None)
    await office.engine.claim(claimed, "p3")
    await office.engine.call("task", "setPriority", edited, 80)
    for task in tasks:
        await office.warden.look(task.id)
    after = [(await office.engine.task(task)).assignee for task in (fresh, passed_on, claimed, edited)]
    assert after == ["p1", "p2", "p3", "p2" if variant in FLOWABLE else "p3"]  # only Flowable keeps a trail


@under('[[routes]]\nrole = "clerk"\nreplace = true')
async def test_a_route_leaves_the_signers_whom_the_application_named(office):
    await office.start(UserTask("sign", "${person}", people="signers"), variables={"signers": ["head", "sam"]})
    assert await office.holders() == ["head", "sam"]
