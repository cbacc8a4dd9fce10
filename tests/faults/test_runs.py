"""The daemon passes a short run on real parts, and fails one as soon as a safeguard is taken out."""

import subprocess
import sys

import pytest

from faults import report
from faults.replicas import Replica
from faults.run import run
from faults.stage import SIMULATED, Setup
from faults.troubles import FAULTS
from stack import ROOT

CASES = {
    "early_ack": ("kill", "Nothing is lost", "still waits"),
    "no_lock": ("delay_write", "Nothing happens twice", "it was the turn of"),
    "no_revision_check": ("claim_under_write", "A person's act wins", "was taken from"),
}


def small_run(folder, mutants, kinds, replicas=3, **options):
    """With the sweep off, and no event dropped."""
    setup = Setup(SIMULATED, "http", replicas=replicas, mutants=["no_sweep", *mutants])
    return run(setup, folder, tasks=180, faults=3, rate=30, kinds=kinds, **options)


@pytest.mark.java
@pytest.mark.timeout(900)
def test_the_guarantees_hold_through_every_kind_of_fault():
    command = [sys.executable, "-m", "faults", "--tasks=900", f"--faults={len(FAULTS)}", "--seed=1", "--rate=20"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(": holds") == 6
    _, struck, *_ = done.stdout.splitlines()
    assert all(f"{fault} 1" in struck for fault in ("kill", "freeze", "restart_broker", "crash_database"))
    assert all(act in done.stdout for act in ("escalate/assign", "escalate/remind", "claimed", "delegated"))


async def test_the_daemon_passes_what_its_mutants_fail(tmp_path):
    result = await small_run(tmp_path, [], [kind for kind, _, _ in CASES.values()])
    assert result.passed, "\n".join(report.lines(result))
    assert result.struck.total() == 3


@pytest.mark.parametrize("mutant", CASES)
async def test_the_checker_catches_a_mutant(tmp_path, mutant):
    kind, guarantee, words = CASES[mutant]
    # Another replica's write would void the held one, before its revisions came into it.
    replicas = 1 if mutant == "no_revision_check" else 3
    result = await small_run(tmp_path, [mutant], [kind], replicas, patience=8 if mutant == "early_ack" else 0)
    assert not result.passed
    assert any(words in breach for breach in result.breaches[guarantee]), "\n".join(report.lines(result))


def test_a_traceback_in_a_replicas_log_is_found(tmp_path):
    code = """
import logging, structlog, taskwarden.logs
taskwarden.logs.set_up_logs("info")
structlog.get_logger().error("database_unavailable", cause="it has an exception")
logging.getLogger("asyncio").error("Task exception was never retrieved", exc_info=OSError())
structlog.get_logger().error("doctor_failed", replica=1, exc_info=ValueError())"""
    replica = Replica("one", tmp_path, None, "", [])
    replica.log.write_bytes(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr)
    [line] = replica.tracebacks()
    assert "doctor_failed" in line


def test_the_checker_shares_no_code_with_the_daemon():
    code = "import sys, faults.checker; print([name for name in sys.modules if name.startswith('taskwarden')])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
