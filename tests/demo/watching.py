"""Runs the demo or the stack as a process, and reads what it prints."""

import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.fixtures.daemon import clean_environment, metric_values

READY = "Ctrl-C stops it"
FIRST_ASSIGNMENT = r"claim 1 +review +assigned to u2002 \(clerk\): next in #clerk#north"
STORY = [
    FIRST_ASSIGNMENT,
    r"claim 2 +review +assigned to u3003 .*\n +passed over: u3002 \(clerk\) started the case",
    r"claim 3 +review +assigned to u2004 .*\n +passed over: u2003 \(clerk\) is absent",
    r"claim 2 +approve +assigned to u1002 .*#approver#city.*\n.*u3003 .* had step review\n +climbed: nobody in south",
    r"claim 1 +approve +reminded u2005 \(approver\): 60% of its time has gone",
    r"claim 1 +approve +escalated to u2001 \(head\): its time is up",
    r"claim 1 +approved by u2001",
]

# The command, as on a machine with no PostgreSQL of its own.
WITHOUT_SYSTEM_POSTGRES = """
from taskwarden.cli import main
from taskwarden.demo import postgres
postgres._system_binaries = lambda: None
main()
"""


class Show:
    def __init__(self, process, temporary):
        self.process = process
        self.temporary = temporary
        self.text = ""

    def read_until(self, *patterns):
        while not all(re.search(pattern, self.text) for pattern in patterns):
            line = self.process.stdout.readline()
            assert line, f"It ended early:\n{self.text}{self.process.stderr.read()}"
            self.text += line

    def address(self, name):
        self.read_until(READY)
        return re.search(rf"^  {name} +(\S+)$", self.text, re.MULTILINE)[1]

    def get(self, path, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(urllib.request.Request(self.address("URL") + path, headers=headers)) as reply:
            return reply.read().decode()

    def metric(self, name):
        return metric_values(self.get("/metrics"))[name]

    def servers(self):
        """The ids of the processes that work in its temporary folder, which is where every server runs."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "cwd").readlink().is_relative_to(self.temporary):
                    found.append(int(process.name))
            except OSError:
                continue
        return found

    def stop(self, ending=signal.SIGINT):
        """Signal the whole process group, as a terminal does. Returns what went to standard error."""
        assert list(self.temporary.iterdir())
        os.killpg(self.process.pid, ending)
        rest, complaints = self.process.communicate(timeout=60)
        self.text += rest
        assert self.process.returncode == 0, complaints
        assert rest.endswith("Stopped.\n")
        self.assert_nothing_is_left()
        return complaints

    def assert_nothing_is_left(self):
        deadline = time.monotonic() + 30
        while left := [*self.temporary.iterdir(), *self.servers()]:
            assert time.monotonic() < deadline, left
            time.sleep(0.05)


@contextmanager
def watched(*command, cwd="/", variables=None, **options):
    """The options are those of Popen."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o1777)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = clean_environment(TMPDIR=folder, **variables or {})
        with subprocess.Popen(
            command, cwd=cwd, env=environment, text=True, start_new_session=True, **pipes | options
        ) as process:
            try:
                yield Show(process, Path(folder).resolve())
            finally:
                process.kill()
