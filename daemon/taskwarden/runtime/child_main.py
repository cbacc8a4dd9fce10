"""The process that `child.Child` starts: it builds the site anew, and decides each batch that it is sent."""

import sys
from typing import Any

from taskwarden.model.decisions import Decision
from taskwarden.model.people import Directory
from taskwarden.runtime.chains import OVERSIGHT, Oversight
from taskwarden.runtime.decide import decide
from taskwarden.runtime.marks import Marks
from taskwarden.runtime.spawning import serve
from taskwarden.site import Site


class _Answerer:
    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._site: Site | None = None
        self._directory = Directory()

    async def answer(self, question: Any) -> tuple[Decision, list[str]] | None:
        """The first question is the site's recipe."""
        if self._site is None:
            self._site = question.build()
            return None
        directory, snapshot, arrivals, budget, lost = question
        snapshot.directory = self._directory = directory or self._directory
        self._marks.begin(snapshot.tasks)
        OVERSIGHT.set(oversight := Oversight(lost, self._marks))
        try:
            return await decide(self._site, snapshot, arrivals, budget), oversight.overran
        finally:
            self._marks.end()


if __name__ == "__main__":
    serve(_Answerer(Marks(int(sys.argv[2]))).answer, "deciding_failed")
