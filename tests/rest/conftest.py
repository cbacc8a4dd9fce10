from types import SimpleNamespace

import pytest

from taskwarden.testing import ManualClock
from tests.fixtures.network import served
from tests.rest.support import CloudStandIn, Relay, replica


@pytest.fixture
async def cloud(engine, database_url):
    """`open(more)` starts a replica that writes to the stand-in, by way of the relay."""
    clock, api = ManualClock(), CloudStandIn(engine)
    engine.now = clock.now
    async with served(api.handle) as api_url:
        relay = Relay(api_url)
        async with served(relay.handle) as url:
            table = f'[engine.rest]\nurl = "{url}"\nflavour = "activiti-cloud"\ntoken_url = "{api_url}/token"\n'
            table += 'client_id = "tw"\nclient_secret = "s3cret"\n'
            settings = f'[engine]\nwrite = "rest"\n{table}'
            yield SimpleNamespace(
                api=api,
                relay=relay,
                clock=clock,
                settings=settings,
                open=lambda more="": replica(database_url, settings + more, clock=clock),
            )
