"""The whole way, from a task in the engine's tables to a webhook."""

import asyncio
from datetime import timedelta

from taskwarden.testing import member
from tests.fixtures.daemon import eventually, process, serving, write_settings


async def test_an_overdue_task_tells_both_people_once(post, engine, database_url):
    hook = await post.receiver()
    engine.now = post.clock.now
    people = [member("u1", "clerk", "d1", manager="u9"), member("u9", "head", "d1")]
    task = await engine.create_task(await engine.start(business_key="C-17"), "review", assignee="#clerk#d1")
    await engine.set_due(task, post.clock.now() + timedelta(hours=1))
    settings = (
        f'channels.ops = {{ type = "webhook", url = "{hook.url}" }}\n'
        'policies = [{ steps = [{ at = "due-PT30M", do = "remind" }, { do = "escalate" }] }]'
    )
    async with serving(database_url, settings, people=people, clock=post.clock):
        for told, minutes in ((1, 31), (2, 30), (4, 600)):
            await eventually(lambda told=told: len(hook.taken) == told)
            post.clock.advance(timedelta(minutes=minutes))
    assert [(body["kind"], body["recipient"], body["taskId"]) for body in hook.taken] == [
        ("assigned", "u1", task),
        ("reminder", "u1", task),
        ("escalated", "u1", task),
        ("escalated", "u9", task),
    ]
    assert await post.outcomes(task) == ["sent"] * 4


async def test_a_notice_in_flight_at_a_crash_goes_again_under_its_id(post, database_url, tmp_path):
    hook = await post.receiver()
    hook.answer = lambda _: asyncio.Event().wait()
    write_settings(tmp_path, database_url, f'channels.ops = {{ type = "webhook", url = "{hook.url}" }}')
    ids = await post.post(post.notice())
    await post.pool.execute("update taskwarden.outbox set due_at = now()")
    async with process(tmp_path, "run"):
        await eventually(lambda: hook.attempts)
    hook.answer = None
    await post.pool.execute("update taskwarden.lease set until = now()")

    async def is_sent():
        return await post.outcomes() == ["sent"]

    async with process(tmp_path, "run"):
        await eventually(is_sent)
    assert [attempt.body["id"] for attempt in hook.attempts] == ids * 2
