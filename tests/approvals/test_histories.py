"""Four eyes over random approvals, held against an account that shares no code with the rule."""

import pytest

from stack.bpmn import SendBack, SubProcess, UserTask
from tests.approvals.flowable import Flowable
from tests.approvals.histories import History
from tests.fixtures.daemon import driven, event
from tests.runtime.support import POOL, SECOND, clerks

ACTS = [*["complete"] * 12, "claim", "claim", "add_signer", "add_signer", "migrate", "clean", "clean", "rumour"]
ACTS += ["be_late", "name"]


@pytest.mark.parametrize("seed", [*range(10), 33, 100])
async def test_nobody_barred_gets_a_task_none_waits_in_vain_and_breaches_are_on_record(
    engine, database_url, clock, seed
):
    history = History(seed, Flowable(engine, seed), ACTS)
    async with (
        driven(database_url, history.settings, clock=clock, **history.directory) as first,
        driven(database_url, history.settings, clock=clock) as second,
    ):
        await history.run([first, second], length=60)
    assert history.account.tally["allocated"] + history.account.tally["routed"]


@pytest.fixture
async def warden(database_url, clock):
    async with driven(database_url, clock=clock, people=clerks("ALind", "BOtto")) as warden:
        yield warden


@pytest.fixture
def add_task(engine, warden):
    """Each is in the same case, a second after the last, and Taskwarden has seen it."""
    cases = []

    async def add(step, assignee=None):
        cases[:] = cases or [await engine.start()]
        await warden.advance(SECOND)
        await warden.look(task := await engine.create_task(cases[0], step, assignee))
        return task

    return add


async def on_record(warden):
    await warden.worker.sweep.once()
    await warden.advance(SECOND)
    return [row["person"].lower() for row in await warden.rows("breach")]


async def test_it_is_a_breach_to_complete_anothers_task_after_ones_own(engine, warden, add_task):
    await engine.complete(await add_task("review", "ALind"))
    await engine.complete(approval := await add_task("approve", "BOtto"))
    await engine.pool.execute("update act_hi_taskinst set completed_by_ = 'ALind' where id_ = $1", approval)
    assert await on_record(warden) == ["alind"]


async def test_a_breach_is_recorded_though_its_task_was_cancelled_before_we_looked(engine, warden, add_task):
    await engine.complete(await add_task("review", "ALind"))
    await engine.assign(approval := await add_task("approve"), "ALind")
    await engine.cancel(approval)
    assert await on_record(warden) == ["alind"]


async def test_a_breach_is_recorded_though_it_was_made_on_the_task_that_began_first(engine, warden, add_task):
    left, right = await add_task("left"), await add_task("right", "ALind")
    await engine.complete(right)
    await warden.send(event(right, "TASK_COMPLETED"))
    await engine.assign(left, "ALind")
    await engine.complete(left)
    assert await on_record(warden) == ["alind"]


async def test_a_pair_is_one_breach_in_whatever_letter_case(warden, add_task):
    left, _ = await add_task("left", "ALind"), await add_task("right", "alind")
    await warden.look(left)
    assert await on_record(warden) == ["alind"]


async def test_the_holder_of_a_cancelled_task_is_not_presumed_to_have_held_another_step(engine, warden, add_task):
    await engine.complete(await add_task("file", "BOtto"))
    await engine.cancel(await add_task("review", "ALind"))
    await engine.complete(await add_task("approve"))  # history names nobody
    assert await engine.assignee(await add_task("review", POOL)) == "ALind"


async def test_a_participant_is_known_from_another_step_in_whatever_letter_case(engine, warden, add_task):
    await engine.complete(await add_task("file", "BOtto"))
    await engine.assign(review := await add_task("review", "alind"), "ALind")
    await engine.complete(review)
    await engine.complete(await add_task("approve"))  # history names nobody
    assert await engine.assignee(await add_task("review", POOL)) == "ALind"


async def test_the_starter_is_told_from_a_holder_whose_id_differs_only_in_letter_case(engine, database_url, clock):
    async with driven(database_url, clock=clock, people=clerks("kim", "Kim")) as warden:
        case = await engine.start(starter="Kim")
        await warden.look(review := await engine.create_task(case, "review", "kim"))
        await engine.complete(review)
        await warden.worker.sweep.once()
        await warden.advance(SECOND)
        await warden.look(task := await engine.create_task(case, "approve", "kim"))
        await engine.complete(task)
        await engine.pool.execute("update act_hi_taskinst set completed_by_ = 'Kim' where id_ = $1", task)
        assert await on_record(warden) == ["kim", "kim"]


async def test_a_signer_added_after_a_send_back_is_no_breach_though_we_saw_the_subtask_first(engine, warden):
    flowable = Flowable(engine, 0)
    await flowable.deploy_steps(
        "claim", [SubProcess("each", [UserTask("check"), SendBack("again", "check", "${b}")], 1)]
    )
    case = await flowable.start_case("claim", "someone")
    (first,) = flowable.open
    await flowable.set_assignee(first, "ALind")
    await warden.look(first)
    await warden.advance(SECOND)
    await flowable.sign(first, case, "ALind", named=False, back=True)
    (second,) = flowable.open
    await flowable.set_assignee(second, "BOtto")
    await warden.look(await flowable.add_signer(second, "ALind", "before"))
    assert await on_record(warden) == []
