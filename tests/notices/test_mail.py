import asyncio
import email
import email.policy
from contextlib import AsyncExitStack

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from taskwarden.plugin import Unavailable
from taskwarden.store import outbox, outbox_letters


class Mailbox:
    def __init__(self):
        self.letters, self.recipients, self.connections, self.refusals = [], [], [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.letters.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients += envelope.rcpt_tos
        return "250 OK"


@pytest.fixture
async def mail(post):
    async def start(options='security = "none"', *, tls=None, **server_options):
        box = Mailbox()

        def connection():
            box.connections.append(SMTP(box, hostname="localhost", **server_options))
            return box.connections[-1]

        server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", 0, ssl=tls)
        servers.callback(server.close)
        port = server.sockets[0].getsockname()[1]
        post.open(
            f'[channels.ops]\ntype = "email"\nhost = "127.0.0.1"\nport = {port}\n'
            f'from = "待办 <tasks@example.org>"\n{options}'
        )
        servers.push_async_callback(post.outbox.close)
        return box

    await post.add_person("u1", email="u1@example.org")
    async with AsyncExitStack() as servers:
        yield start


@pytest.mark.parametrize(
    "name",
    [
        "报销审批" * 60,
        "Review\r\nBcc: other@example.org\r\n\r\n.\r\nforged",
        '<a href="https://other.example">Review</a> & more',
        "=?utf-8?q?a=0D=0ABcc:_other@example.org?=",
    ],
)
async def test_a_tasks_name_stays_text(post, mail, name):
    box = await mail('security = "none"\n[notices]\ntask_url = "https://oa.example/?a=1&task={{ task.id }}"')
    await post.post(post.notice(name=name))
    await post.after()
    (letter,) = box.letters
    on_one_line = name.replace("\r\n", "  ")
    assert letter["Subject"] == f"Overdue: {on_one_line} (C-17)"
    assert (box.recipients, letter["Bcc"]) == (["u1@example.org"], None)
    assert (letter["From"], letter["Message-ID"]) == ("待办 <tasks@example.org>", "<n1@example.org>")
    assert on_one_line in letter.get_body("plain").get_content()
    page = letter.get_body("html").get_content()
    assert page.count("<a ") == 1
    assert '<a href="https://oa.example/?a=1&amp;task=t1">Open the task</a>' in page


async def test_a_missing_address_blocks_no_other_channel_or_person(post, mail):
    hook = await post.receiver()
    box = await mail(f'security = "none"\n[channels.hook]\ntype = "webhook"\nurl = "{hook.url}"')
    await post.add_person("u2")
    await post.add_person("u3", email="u3@example.org", active=False)
    people = ("u2", "u3", "unknown", None, "u1")
    await post.post(*(post.notice(to=to, channel=channel) for channel in ("ops", "hook") for to in people))
    await post.after()
    assert await post.outcomes() == ["no_address", "inactive", "no_address", "no_address"] + ["sent"] * 6
    assert (box.recipients, len(hook.taken), await post.letters()) == (["u1@example.org"], 5, [])


@pytest.mark.parametrize("wrong", ["gone@example.org", "u1@example.org, other@example.org", "u1@example.org>\r\nX"])
async def test_a_wrong_address_is_a_dead_letter_that_goes_once_it_is_mended(post, mail, wrong):
    box = await mail()
    box.refusals["gone@example.org"] = "550 No such user"
    await post.add_person("u1", email=wrong)
    await post.post(post.notice())
    await post.after()
    (letter,) = await post.letters()
    await post.add_person("u1", email="u1@example.org")
    await outbox_letters.revive(post.pool, letter["id"], post.clock.now())
    await post.after()
    assert box.recipients == ["u1@example.org"]


async def test_a_mailbox_that_is_busy_is_tried_again(post, mail):
    box = await mail()
    box.refusals["u1@example.org"] = "451 Try later"
    await post.post(post.notice())
    await post.after()
    assert await post.outcomes() == ["failing"]
    box.refusals.clear()
    await post.after(seconds=2)
    assert await post.outcomes() == ["sent"]


async def test_connections_are_reused_and_replaced_when_the_server_ends_them(post, mail):
    box = await mail()
    await post.post(*post.storm(20))
    await post.after()
    assert (len(box.letters), len(box.connections)) == (20, 2)
    for connection in box.connections:
        connection.transport.close()
    await post.post(post.notice())
    await post.after()
    assert (len(box.letters), post.metric("failures_total")) == (21, 0)


@pytest.mark.parametrize(("password", "outcome"), [("right", "sent"), ("hunter2", "failing")])
async def test_starttls_and_login(post, mail, certificate, password, outcome):
    context, ca_file = certificate
    box = await mail(
        f'ca_file = "{ca_file}"\nusername = "tasks"\npassword = "{password}"',
        tls_context=context,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == b"right", handled=False),
    )
    if outcome == "sent":
        await post.site.channels["ops"].check()
        assert box.letters == []
    else:
        with pytest.raises(Unavailable, match="username and password"):
            await post.site.channels["ops"].check()
    await post.post(post.notice())
    await post.after()
    assert await post.outcomes() == [outcome]


@pytest.mark.parametrize("trusted", [True, False])
async def test_tls_needs_a_trusted_certificate(post, mail, certificate, trusted):
    context, ca_file = certificate
    await mail('security = "tls"\n' + (f'ca_file = "{ca_file}"' if trusted else ""), tls=context)
    await post.post(post.notice())
    await post.after()
    assert await post.outcomes() == ["sent" if trusted else "failing"]


async def test_by_default_nothing_goes_unencrypted(post, mail):
    box = await mail("")
    await post.post(post.notice())
    await post.after()
    (entry,) = await outbox.of_task(post.pool, "t1")
    assert (box.letters, entry["outcome"], "security" in entry["cause"]) == ([], "failing", True)
