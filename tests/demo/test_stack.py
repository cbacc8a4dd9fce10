"""`make stack`, as a process."""

import sys

import pytest

from stack import ROOT
from tests.demo.watching import STORY, watched

STACK = (sys.executable, "-m", "stack", "--listen", "127.0.0.1:0")


@pytest.mark.java
@pytest.mark.timeout(900)  # Maven may have everything still to fetch
def test_the_same_story_is_told_on_a_real_flowable_and_kafka():
    with watched(*STACK, cwd=ROOT) as show:
        show.read_until(*STORY)

        assert "a real Flowable 7 and a real Kafka" in show.text.splitlines()[0]
        assert show.address("Events").startswith("kafka://127.0.0.1:")
        assert show.metric("taskwarden_messages_total") >= 6
        assert show.metric("taskwarden_escalations_total") >= 1
        assert all(line.startswith("Starting") for line in show.stop().splitlines() if line)


def test_without_java_it_says_what_to_install(tmp_path):
    with watched(*STACK, cwd=ROOT, variables={"PATH": str(tmp_path)}) as show:
        _, complaint = show.process.communicate()

    assert show.process.returncode == 1
    assert "Install a JDK" in complaint.splitlines()[-1]
    assert "Traceback" not in complaint
