import asyncio
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from taskwarden.engine.rest import engine_api
from taskwarden.engine.rest_session import NoReply
from taskwarden.model.errors import Rejected, TaskwardenError, Unavailable
from taskwarden.model.rest import RestSettings
from tests.fixtures.network import served


@asynccontextmanager
async def api_at(url, **settings):
    api = engine_api(RestSettings(url=url, **settings))
    try:
        yield api
    finally:
        await api.close()


def answering(status=200, text="{}", seen=None):
    async def handle(request):
        if seen is not None:
            seen.append((request.raw_path, request.headers.get("Authorization")))
        return web.Response(status=status, text=text, headers={"Location": "/elsewhere"})

    return handle


@pytest.mark.parametrize(
    ("status", "kind"),
    [(302, Unavailable), (400, Rejected), (401, Unavailable), (404, TaskwardenError), (500, TaskwardenError),
     (503, Unavailable), (504, NoReply)],
)  # fmt: skip
@pytest.mark.parametrize("text", ['{"exception": "No"}', "<html>", "[]"])
async def test_each_status_has_its_meaning(status, kind, text):
    seen = []
    async with served(answering(status, text, seen)) as url, api_at(url, token="s3cret") as api:
        with pytest.raises(TaskwardenError, match=f"HTTP {status}") as raised:
            await api.assign("t1", "u1")
    assert (type(raised.value), len(seen), "s3cret" in str(raised.value)) == (kind, 1, False)


async def test_a_server_that_has_stopped_got_no_call_and_one_that_hangs_may_have():
    async def hang(request):
        await asyncio.Event().wait()

    async with served(hang) as url, api_at(url, timeout="PT0.3S") as api:
        with pytest.raises(NoReply):
            await api.assign("t1", "u1")
    async with api_at(url) as api:
        with pytest.raises(Unavailable, match="Cannot connect") as raised:
            await api.assign("t1", "u1")
    assert type(raised.value) is Unavailable


async def test_an_id_stays_one_segment_and_a_password_may_be_chinese():
    seen = []
    async with served(answering(seen=seen)) as url, api_at(f"{url}/api/", username="tw", password="密") as api:
        await api.delete_dead_job("a/b?c")
        with pytest.raises(Rejected):
            await api.delete_dead_job("..")
    assert seen == [("/api/management/deadletter-jobs/a%2Fb%3Fc", "Basic dHc65a+G")]


async def test_check_is_not_fooled_by_a_web_page_nor_sign_in_by_a_refusal():
    async with served(answering(text="<html>")) as url:
        async with api_at(url) as api:
            with pytest.raises(Unavailable, match="not as an engine does"):
                await api.check(None)
        async with api_at(url, token_url=url, client_id="tw", client_secret="s3cret") as api:
            with pytest.raises(Unavailable, match="without a token"):
                await api.check(None)


async def test_a_private_certificate_is_trusted_only_when_named(certificate):
    tls, ca_file = certificate
    async with served(answering(), tls) as url:
        async with api_at(url, ca_file=ca_file) as api:
            await api.check(None)
        for settings in ({}, {"ca_file": __file__}):
            async with api_at(url, **settings) as api:
                with pytest.raises(Unavailable, match="ca_file"):
                    await api.check(None)
