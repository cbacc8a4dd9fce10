"""Nothing is lost, nothing overtakes, and no channel waits for another."""

import asyncio
import json

import asyncpg
import pytest
from aiohttp import web
from msgspec.structs import replace

from taskwarden.store import dead_letters, outbox, outbox_letters
from tests.fixtures.daemon import eventually

NO_OPEN_TRANSACTION = """select count(xact_start) = 0 from pg_stat_activity
                         where datname = current_database() and pid <> pg_backend_pid()"""


async def test_a_notice_is_sent_once_and_leaves_a_receipt(post):
    hook = await post.hook()
    ids = await post.post(post.notice())
    await post.after()
    await post.after(hours=2)
    assert [body["id"] for body in hook.taken] == ids
    (receipt,) = await outbox.of_task(post.pool, "t1")
    assert (receipt["outcome"], receipt["channel"], receipt["recipient"]) == ("sent", "ops", "u1")
    assert receipt["at"] == hook.attempts[0].at
    assert post.metric("sent_total") == 1


@pytest.mark.parametrize(
    "reply", [{"status": 503}, {"status": 200, "text": '{"code": 500}'}, {"status": 200, "text": '{"success": false}'}]
)
async def test_ten_minutes_of_failure_lose_nothing_and_spare_the_service(post, reply):
    hook = await post.hook()
    hook.refuse(**reply)
    ids = await post.post(*post.storm(300))
    for _ in range(60):
        await post.after(seconds=10)
    assert len(hook.attempts) <= 8 + 60
    await post.outbox.survey()
    assert [post.metric(name) for name in ("size", "age_seconds", "channel_up")] == [300, 600, 0]
    assert post.metric("failures_total") == len(hook.attempts)
    hook.answer = None
    await post.after(minutes=1)
    assert sorted(body["id"] for body in hook.taken) == sorted(ids)
    assert await post.letters() == []
    assert post.metric("channel_up") == 1


async def test_a_channel_that_hangs_delays_no_other(post):
    stuck, sound, released = await post.receiver(), await post.receiver(), asyncio.Event()

    async def hang(_):
        await released.wait()

    stuck.answer = hang
    post.open(
        f'channels.stuck = {{ type = "webhook", url = "{stuck.url}", timeout = "PT1H" }}\n'
        f'channels.ops = {{ type = "webhook", url = "{sound.url}" }}'
    )
    await post.post(*post.storm(50, channel="stuck"))
    async with post.running():
        await eventually(lambda: stuck.attempts)
        await post.post(*post.storm(50))
        post.outbox.wake()
        await eventually(lambda: len(sound.taken) == 50)
        assert stuck.taken == []
        await eventually(lambda: post.pool.fetchval(NO_OPEN_TRANSACTION))
        released.set()
        await eventually(lambda: len(stuck.taken) == 50)


async def test_a_send_that_outlasts_its_limit_is_repeated_under_its_id(post):
    hook = await post.hook('timeout = "PT2S"')
    hook.answer = lambda _: asyncio.Event().wait()
    (notice_id,) = await post.post(post.notice())
    await post.after()
    (entry,) = await outbox.of_task(post.pool, "t1")
    assert (entry["outcome"], "did not answer in 2 s" in entry["cause"]) == ("failing", True)
    hook.answer = None
    await post.after(seconds=2)
    assert [attempt.body["id"] for attempt in hook.attempts] == [notice_id] * 2


async def test_a_tasks_entries_keep_their_order_and_hold_up_no_other_task(post):
    hook = await post.hook('secret = "s"')
    first, second, third, other = await post.post(
        post.notice("call", to=None), post.notice("call", to=None), post.notice(), post.notice(task="t2")
    )

    async def refuse_the_first(body):
        return web.Response(status=500) if body["id"] == first else None

    hook.answer = refuse_the_first
    for _ in range(5):
        await post.after(minutes=1)
    assert [body["id"] for body in hook.taken] == [other]
    hook.answer = None
    await post.after(minutes=1)
    assert [body["id"] for body in hook.taken] == [other, first, second, third]


async def test_a_rejected_entry_is_a_dead_letter_that_can_be_revived_or_discarded(post):
    hook = await post.hook()
    hook.refuse(400)
    ids = await post.post(post.notice(), post.notice())
    await post.after()
    await post.after(days=1)
    first, second = await post.letters()
    assert len(hook.attempts) == 2
    assert (first["kind"], first["task_id"], first["origin"]) == ("delivery", "t1", "channel ops")
    assert json.loads((await dead_letters.find(post.pool, first["id"]))["body"])["id"] == ids[0]
    assert [entry["letter"] for entry in await outbox.of_task(post.pool, "t1")] == [first["id"], second["id"]]

    hook.answer = None
    assert await outbox_letters.revive(post.pool, first["id"], post.clock.now())
    for unknown in (first["id"], "1", "delivery-", "delivery-" + "9" * 30):
        assert not await outbox_letters.revive(post.pool, unknown, post.clock.now())
    await outbox_letters.discard(post.pool, [second["id"]])
    await post.after()
    assert [body["id"] for body in hook.taken] == ids[:1]
    assert await post.outcomes() == ["sent", "discarded"]
    assert await post.letters() == []


async def test_a_channels_own_bug_gets_three_attempts_then_one_an_hour_and_one_at_a_restart(post):
    hook = await post.hook()
    attempts = []

    async def broken(message):
        attempts.append(message.id)
        raise KeyError("oops")

    post.site.channels["ops"].send = broken
    await post.post(post.notice())
    for _ in range(6):
        await post.after(minutes=1)
    (letter,) = await post.letters()
    assert (len(attempts), letter["cause"]) == (3, "KeyError: 'oops'")
    await post.after(hours=1)
    assert len(attempts) == 4
    await post.outbox.close()
    hook = await post.hook()
    await post.after()
    assert (len(hook.taken), await post.letters()) == (1, [])


async def test_after_a_week_of_outage_an_entry_is_on_show(post):
    hook = await post.hook()
    hook.refuse()
    await post.post(post.notice())
    await post.after()
    await post.after(days=6)
    assert await post.letters() == []
    await post.after(days=1)
    assert await post.outcomes() == ["dead"]


async def test_entries_of_a_channel_that_has_gone_are_on_show_until_it_returns(post):
    post.open("")
    ids = await post.post(post.notice())
    await post.after(minutes=2)
    await post.outbox.survey()
    (letter,) = await post.letters()
    assert "ops is not in the settings" in letter["cause"]
    hook = await post.hook()
    await post.after()
    assert ([body["id"] for body in hook.taken], await post.letters()) == (ids, [])


async def test_a_channel_that_only_another_replica_knows_is_left_to_it(post):
    await post.hook('digest = "PT1H"')
    await post.post(post.notice())
    await post.after(minutes=2)
    await post.open("").survey()
    assert await post.letters() == []


async def test_shadow_mode_sends_nothing(post):
    hook = await post.receiver()
    post.open(f'shadow = true\nchannels.ops = {{ type = "webhook", url = "{hook.url}" }}')
    await post.post(post.notice())
    await post.after(hours=1)
    assert (hook.attempts, await post.outcomes()) == ([], ["waiting"])


async def test_of_several_replicas_one_sends_and_another_takes_over(post):
    hook = await post.receiver()
    one, two = (post.open(f'channels.ops = {{ type = "webhook", url = "{hook.url}" }}') for _ in range(2))
    ids = await post.post(*post.storm(400))
    async with post.running(two):
        async with post.running(one):
            await eventually(lambda: len(hook.taken) >= 100)
        ids += await post.post(*post.storm(10))  # with no wake: the poll finds them
        await eventually(lambda: len(hook.taken) >= 410)
    assert sorted(attempt.body["id"] for attempt in hook.attempts) == sorted(ids)


async def test_a_replica_that_stalls_past_its_lease_sends_no_more(post):
    hook = await post.hook("concurrency = 1")
    lease = post.outbox._couriers[0].lease

    async def stall(_):
        lease._taken_at -= 60
        await post.pool.execute("update taskwarden.lease set holder = 'another'")

    hook.answer = stall
    await post.post(*post.storm(5))
    await post.after()
    assert len(hook.attempts) == 1


async def test_an_outage_of_the_database_repeats_nothing_and_spends_no_attempt(post, postgres):
    hook = await post.hook("concurrency = 1")
    name = await post.pool.fetchval("select current_database()")
    admin = await asyncpg.connect(postgres.url("postgres"))

    async def cut_off(_):
        hook.answer = None
        await admin.execute(f"alter database {name} allow_connections false")
        await admin.execute("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1", name)

    hook.answer = cut_off
    ids = await post.post(post.notice(), post.notice())
    async with post.running() as running:
        await eventually(lambda: hook.taken)
        await asyncio.wait([running], timeout=1.2)  # long enough for a poll to fail too
        assert (running.done(), len(hook.attempts)) == (False, 1)
        await admin.execute(f"alter database {name} allow_connections true")
        await eventually(lambda: len(hook.taken) == 2)
    await admin.close()
    assert [attempt.body["id"] for attempt in hook.attempts] == ids
    assert (await post.outcomes(), post.metric("failures_total")) == (["sent", "sent"], 0)


async def test_a_stop_does_not_wait_for_a_service_that_hangs(post, monkeypatch):
    monkeypatch.setattr("taskwarden.runtime.outbox.GRACE", 0.1)
    hook = await post.hook('timeout = "PT1H"\nconcurrency = 1')

    async def hang_at_the_second(body):
        if body["taskId"] == "t1":
            await asyncio.Event().wait()

    hook.answer = hang_at_the_second
    await post.post(*post.storm(2))
    async with asyncio.timeout(20), post.running():
        await eventually(lambda: len(hook.attempts) == 2)
    assert (await post.outcomes("t0"), await post.outcomes("t1")) == (["sent"], ["waiting"])
    assert await post.pool.fetchval("select count(*) from taskwarden.lease") == 0


async def test_a_plugins_malformed_entry_fails_alone(post):
    hook = await post.hook()
    await post.post(replace(post.notice("reminder"), payload={}), post.notice(task="t2"))
    for _ in range(3):
        await post.after(minutes=1)
    assert (await post.outcomes(), len(hook.taken)) == (["dead"], 1)
