"""`python bench/phases.py REPORT ARGUMENTS`: Taskwarden's command line, with a stopwatch on each phase of a batch."""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from taskwarden.cli import main
from taskwarden.runtime.decider import Decider
from taskwarden.runtime.reader import Reader
from taskwarden.runtime.writer import Writer

seconds: dict[str, float] = defaultdict(float)


def time_calls(owner: object, phase: str) -> None:
    function = getattr(owner, phase)

    async def timed(*arguments: Any, **options: Any) -> Any:
        began = time.perf_counter()
        try:
            return await function(*arguments, **options)
        finally:
            seconds[phase] += time.perf_counter() - began

    setattr(owner, phase, timed)


if __name__ == "__main__":
    report = Path(sys.argv.pop(1))
    time_calls(Reader, "read")
    time_calls(Decider, "decide")
    time_calls(Writer, "write")
    try:
        main()
    finally:
        report.write_text(json.dumps({**seconds, "processor": time.process_time()}))
