import base64
import hashlib
import hmac
import json

import pytest
from aiohttp import web

from taskwarden.plugin import SettingsError, Unavailable
from tests.fixtures import manual
from tests.notices.support import MONDAY_AT_TEN, build_site, details


async def test_the_body(post):
    hook = await post.hook('[notices]\ntask_url = "https://oa.example/tasks/{{ task.id }}"')
    await post.post(post.notice())
    await post.after()
    assert hook.taken == [
        {
            "id": "n1",
            "kind": "overdue",
            "taskId": "t1",
            "created": MONDAY_AT_TEN.isoformat(),
            "recipient": "u1",
            "recipientName": "",
            "subject": "Overdue: Review (C-17)",
            "text": "“Review” is overdue. It is with you.\nCase: C-17\nDeadline: 2026-03-04 18:00 (UTC+08:00)",
            "link": "https://oa.example/tasks/t1",
            "task": details(),
            "facts": {},
            "names": {},
        }
    ]
    assert "webhook-signature" not in hook.attempts[0].headers


@pytest.mark.parametrize(("secret", "key"), [("密钥 text", "密钥 text".encode()), ("whsec_AAEC/w==", b"\0\1\2\xff")])
async def test_a_call_is_signed(post, secret, key):
    hook = await post.hook(f'secret = "{secret}"\nheaders = {{ Authorization = "Bearer abc" }}')
    await post.post(post.notice("call", to=None, name="审批"))
    await post.after()
    (seen,) = hook.attempts
    signed = f"n1.{int(MONDAY_AT_TEN.timestamp())}.".encode() + seen.raw
    assert signed.startswith(f"{seen.headers['webhook-id']}.{seen.headers['webhook-timestamp']}.".encode())
    expected = base64.b64encode(hmac.new(key, signed, hashlib.sha256).digest()).decode()
    assert seen.headers["webhook-signature"] == f"v1,{expected}"
    assert seen.headers["Authorization"] == "Bearer abc"
    assert set(seen.body) == {"id", "kind", "taskId", "created", "action", "data", "task"}


async def test_a_call_never_goes_unsigned(post):
    hook = await post.hook()
    await post.post(post.notice("call", to=None))
    await post.after()
    assert hook.attempts == []
    assert "secret" in (await post.letters())[0]["cause"]


async def test_what_each_reply_means(post):
    replies = {
        "sent": [(200, "thanks"), (200, "[1]"), (202, "{}"), (200, "x" * 1_000_000)]
        + [(200, json.dumps({"code": code})) for code in (0, 1, 200, "00000", 20000, "OK")],
        "failing": [
            (500, ""),
            (429, ""),
            (408, ""),
            (200, '{"errcode": 45009}'),
            (200, '{"code": "500"}'),
            (200, '{"code": -1}'),
            (200, '{"ok": false}'),
        ],
        "dead": [(400, ""), (401, ""), (404, ""), (302, ""), (200, '{"code": 1009005001}'), (200, '{"code": 401}')],
    }
    cases = {f"t{outcome}{n}": (outcome, reply) for outcome in replies for n, reply in enumerate(replies[outcome])}
    hook = await post.hook()

    async def answer(body):
        status, text = cases[body["taskId"]][1]
        return web.Response(status=status, text=text, headers={"Location": "/elsewhere"})

    hook.answer = answer
    for task, (outcome, reply) in cases.items():
        await post.post(post.notice(task=task))
        await post.after(seconds=1)
        assert await post.outcomes(task) == [outcome], reply
        await post.pool.execute("delete from taskwarden.outbox")
    assert {attempt.path for attempt in hook.attempts} == {"/hook"}


@pytest.mark.parametrize(
    ("success", "text", "outcome"),
    [
        ("{ code = 1 }", '{"code": 1}', "sent"),
        ("{ code = 1 }", '{"code": 0}', "failing"),
        ("{}", '{"code": 500}', "sent"),
    ],
)
async def test_a_site_can_say_what_success_looks_like(post, success, text, outcome):
    (await post.hook(f"success = {success}")).refuse(200, text=text)
    await post.post(post.notice())
    await post.after()
    assert await post.outcomes() == [outcome]


async def test_check_sends_nothing_to_the_hook_and_no_error_repeats_its_url(post, nowhere):
    hook = await post.hook()
    await post.site.channels["ops"].check()
    assert [(attempt.path, attempt.body) for attempt in hook.attempts] == [("/", None)]
    url = f"http://user:hunter2@{nowhere}/hunter2?key=hunter2"
    post.open(f'channels.down = {{ type = "webhook", url = "{url}" }}')
    with pytest.raises(Unavailable, match="Cannot connect"):
        await post.site.channels["down"].check()
    await post.post(post.notice(channel="down"))
    await post.after()
    stored = await post.pool.fetchval("select failure from taskwarden.outbox")
    assert "Cannot connect" in stored
    assert "hunter2" not in stored + repr(post.site.channels["down"].settings)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('rate = "20"', "such as"),
        ('rate = "0/PT1M"', "such as"),
        ('rate = "20/P1M"', "two things"),
        ('quiet_hours = "night"', "22:00-08:00"),
        ('quiet_hours = "08:00-08:00"', "22:00-08:00"),
        ('calendar = "office"', "unknown calendar"),
        ('notices = ["overdew"]', "overdue"),
        ('digets = "PT1H"', "digest"),
        ('secret = "whsec_hunter2!"', "base64"),
        ('secret = ""', "empty"),
        ('headers = { Token = "hunter2\\nX: y" }', "one line"),
    ],
)
def test_a_wrong_setting_gets_one_sentence(line, complaint):
    with pytest.raises(SettingsError, match=f"channels.ops.*{complaint}") as raised:
        build_site(f'[channels.ops]\ntype = "webhook"\nurl = "https://oa.example/"\n{line}')
    assert "hunter2" not in str(raised.value)


async def test_the_manuals_check_of_a_signature_works(post):
    example = {}
    exec(manual.examples("notices.md", "python")[0], example)
    hook = await post.hook('secret = "key"')
    await post.post(post.notice())
    await post.after()
    (seen,), now = hook.attempts, MONDAY_AT_TEN.timestamp()
    assert example["is_genuine"](b"key", seen.headers, seen.raw, now)
    assert not example["is_genuine"](b"key", seen.headers, seen.raw + b" ", now)
    assert not example["is_genuine"](b"key", seen.headers, seen.raw, now + 600)
