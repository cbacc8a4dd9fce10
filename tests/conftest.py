import signal

import pytest
import uvloop
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.fixtures.postgres", "tests.fixtures.java", "tests.fixtures.network"]

SLOW = (
    "tests/demo/test_bench.py",
    "tests/demo/test_demo.py",
    "tests/demo/test_installed.py",
    "tests/deploy/",
    "tests/docs/test_pages.py::test_the_example_handler",
    "tests/faults/test_recovery.py",
    "tests/faults/test_runs.py",
    "tests/faults/test_silence.py",
    "tests/runtime/test_isolation.py",
    "tests/runtime/test_reload.py",
)

settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# Under nohup or in the background these are ignored, and the processes that tests signal would inherit that.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # before `-m` chooses by marker
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW) or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


def pytest_asyncio_loop_factories():
    return {"uvloop": uvloop.new_event_loop}  # the one that the daemon runs on
