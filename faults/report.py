"""A run's report, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence

from faults.run import Report
from faults.watch import Sample

ROWS = 12
EXAMPLES = 5


def lines(report: Report) -> Iterator[str]:
    run, waits = report.evidence, report.evidence.waits
    yield f"{len(run.versions):,} tasks and {report.struck.total()} faults in {report.seconds:.0f} s"
    yield f"Faults: {_counted(report.struck)}"
    if report.missed:
        yield f"Found nothing to strike: {_counted(report.missed)}"
    yield f"People: {_counted(report.acts)}"
    yield f"Events: {_counted(report.events)}"
    yield f"Audit: {_counted(Counter(f'{entry.handler}/{entry.action}' for entry in run.audit))}"
    distinct = len(set(run.notices))
    yield f"Notices: {distinct:,}, and {len(run.notices) - distinct:,} repeats under the same id"
    yield (
        f"Longest seen: a user's wait for us {waits.user_for_us:.2f} s, ours for a user {waits.us_for_user:.2f} s,"
        f" a transaction of ours {waits.transaction:.2f} s"
    )
    yield ""
    yield from _usage(report.samples)
    yield ""
    for guarantee, breaches in report.breaches.items():
        yield f"{guarantee}: {f'BROKEN {len(breaches):,} times' if breaches else 'holds'}"
        yield from (f"    {breach}" for breach in breaches[:EXAMPLES])
    yield from (f"A replica FAILED: {words}" for words in report.crashes[:EXAMPLES])


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in sorted(counts.items()))


def _usage(samples: Sequence[Sample]) -> Iterator[str]:
    yield "The most in each period. The first replica is never killed."
    yield f"{'until':>8}  {'connections':>11}  megabytes (open files) of each replica"
    size = -(-len(samples) // ROWS)
    for period in (samples[start : start + size] for start in range(0, len(samples), size)):
        cells = []
        for usages in zip(*(sample.usage for sample in period), strict=True):
            seen = [usage for usage in usages if usage]
            cells.append(f"{max(mb for mb, _ in seen):.0f} ({max(files for _, files in seen)})" if seen else "down")
        connections = max(sample.connections for sample in period)
        yield f"{period[-1].seconds:>6.0f} s  {connections:>11}  " + "".join(f"{cell:<12}" for cell in cells).rstrip()
