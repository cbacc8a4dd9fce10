"""The HTTP listener, on a PostgreSQL that the test stops."""

import pytest

from taskwarden.web import events
from tests.fixtures.daemon import event, eventually
from tests.listeners.test_http import post, service  # noqa: F401


@pytest.fixture
def database_url(own_postgres):
    return own_postgres.url()


async def test_while_postgresql_is_down_the_answer_is_503(office, service, own_postgres, monkeypatch):  # noqa: F811
    monkeypatch.setattr(events, "PATIENCE_SECONDS", 0.5)
    task = await office.task()
    own_postgres.stop()
    try:
        assert (await post(service, event(task)))[0] == 503
        await eventually(lambda: service.daemon.worker.pipeline.down_since)
        status, answer = await post(service, event(task))
        assert (status, answer["detail"]) == (503, "The database is unavailable: send the events again later.")
    finally:
        own_postgres.start()

    async def accepted():
        return (await post(service, event(task)))[0] == 200

    await eventually(accepted)
    assert await office.is_allocated(task)
