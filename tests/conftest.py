import signal

import uvloop
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.fixtures.postgres", "tests.fixtures.java", "tests.fixtures.network"]

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# Under nohup or in the background these are ignored, and the processes that tests signal would inherit that.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


def pytest_asyncio_loop_factories():
    return {"uvloop": uvloop.new_event_loop}  # the one that the daemon runs on
