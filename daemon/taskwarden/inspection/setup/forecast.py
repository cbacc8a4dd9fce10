"""What going live would do to the open tasks. `decide` says it, and nothing is written."""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from taskwarden.engine import survey
from taskwarden.engine.cases import CaseReader
from taskwarden.engine.links import add_applicants, add_candidates
from taskwarden.engine.tasks import TaskReader
from taskwarden.engine.variables import read_variables
from taskwarden.inspection.setup.findings import Examination, Finding
from taskwarden.model.cases import Case
from taskwarden.model.causes import Look
from taskwarden.model.decisions import Arrival, Snapshot
from taskwarden.model.intents import Json
from taskwarden.model.matching import Match, Rule, first_match
from taskwarden.model.people import Pool
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.runtime.backlog import BATCH
from taskwarden.runtime.context import hands_of
from taskwarden.runtime.decide import decide, with_starter
from taskwarden.runtime.ledger import as_intended
from taskwarden.store import site as site_row
from taskwarden.store import watches

MOST_TASKS = 10_000


@dataclass
class _Share:
    """The open tasks that one policy is the first to fit."""

    example: Task | None = None
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, task: Task, watch: Watch, now: datetime) -> None:
        self.example = self.example or task
        overdue = watch.deadline is not None and watch.deadline <= now
        self.counts.update(tasks=1, dated=watch.deadline is not None, overdue=overdue, held=watch.held)


async def policies(seen: Examination) -> AsyncIterator[Finding]:
    rules: Sequence[Rule] = seen.site.section("policies")
    async with seen.database.pool.acquire() as connection:
        total, ids = await survey.open_tasks(connection, seen.layout, MOST_TASKS)
    shares: defaultdict[int, _Share] = defaultdict(_Share)  # by the policy's identity: two may be equal
    failures: dict[str, str] = {}
    conditions: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)  # each task that one fails on, and why
    for start in range(0, len(ids), BATCH):
        snapshot = await _read(seen, ids[start : start + BATCH])
        before = [as_intended(task, snapshot.watches.get(id_) or Watch(id_)) for id_, task in snapshot.tasks.items()]
        hands = {case_id: hands_of(seen.site, snapshot, case_id) for case_id in snapshot.cases}
        before = [with_starter(task, hands[task.case_id], seen.directory) for task in before]
        after, failed = await _decide(seen, snapshot)
        failures |= failed
        for task in before:
            for source, cause in after[task.id].memo.conditions.items():
                conditions[source].append((task.id, cause))
            if task.id not in failed:
                shares[id(first_match(rules, task))].add(task, after[task.id], snapshot.now)

    sampled = f" The counts below are of a sample of {len(ids):,}." if total > len(ids) else ""
    text = f"Open tasks: {total:,}; under no policy: {shares[id(None)].counts['tasks']:,}.{sampled}"
    yield Finding("ok", text, facts={"open": total, "examined": len(ids)})
    for number, rule in enumerate(rules, 1):
        yield await _about_policy(seen, number, rule, shares[id(rule)])
    for source, tasks in conditions.items():
        text = f"The condition {source} fails on {len(tasks):,} open tasks. For task {tasks[0][0]}: {tasks[0][1]}."
        yield Finding("warning", text, "Its rule is passed over for them: mend the condition, or their variables.")
    if failures:
        task_id, cause = next(iter(failures.items()))
        text = f"Open tasks whose chain would fail: {len(failures):,}. For task {task_id}: {cause}"
        yield Finding("fault", text, "Mend the setting or the plugin that this names.")


async def _about_policy(seen: Examination, number: int, rule: Rule, share: _Share) -> Finding:
    counts, zone = share.counts, seen.site.zone
    facts: dict[str, Json] = {"policy": number} | {name: counts[name] for name in ("tasks", "dated", "overdue", "held")}
    text = (
        f"Policy {number} covers {counts['tasks']:,} of them: {counts['dated']:,} with a deadline,"
        f" {counts['overdue']:,} overdue."
    )
    if counts["held"]:
        text += f" It would hold {counts['held']:,} of those until `taskwarden sweep --escalate-overdue`."
    now = seen.site.clock.now()
    example = replace(share.example or _task_for(rule.match or Match(), now), created=now, due=None, suspended=False)
    chosen = first_match(seen.site.section("policies"), example)
    if chosen is not rule:
        if chosen is None or rule.when or share.example:
            return Finding("ok", f"{text} No new task was found that could serve as an example.", facts=facts)
        remedy = "The first policy that fits a task applies: put the narrower one first."
        return Finding("warning", f"{text} An earlier policy takes its tasks.", remedy, facts)
    after, _ = await _decide(seen, _alone(seen, example))
    if due := after[example.id].deadline:
        facts |= {"created": now.isoformat(), "due": due.isoformat()}
        created, until = (f"{moment.astimezone(zone):%a %Y-%m-%d %H:%M}" for moment in (now, due))
        return Finding("ok", f"{text} A task created now, {created}, would be due {until}.", facts=facts)
    return Finding("ok", f"{text} It gives a new task no deadline: that is left to the model or a person.", facts=facts)


async def _read(seen: Examination, ids: Sequence[str]) -> Snapshot:
    """As a live daemon would find them, even before our own schema exists."""
    snapshot = Snapshot(seen.site.clock.now(), seen.directory, {})
    async with seen.database.snapshot() as connection:
        tasks, _ = await TaskReader(seen.layout).read(connection, ids)
        if tasks and seen.site.needs_variables:
            for task_id, variables in (await read_variables(connection, seen.layout, tasks.values())).items():
                tasks[task_id] = replace(tasks[task_id], variables=variables)
        await add_candidates(connection, seen.layout, tasks, list(tasks))
        snapshot.tasks = tasks
        snapshot.cases, snapshot.models = await CaseReader(seen.layout, seen.definitions).read(
            connection, tasks.values()
        )
        if names := seen.site.four_eyes.applicant:
            await add_applicants(connection, seen.layout, snapshot.cases.values(), names)
        if "schema" in seen.known:
            snapshot.watches = await watches.read(connection, False, ids)
            snapshot.live_since = await site_row.live_since(connection, False)
    return snapshot


async def _decide(seen: Examination, snapshot: Snapshot) -> tuple[dict[str, Watch], dict[str, str]]:
    """How each task would be watched after a look, and the causes of the looks that would fail."""
    decision = await decide(seen.site, snapshot, [Arrival(Look(task_id), "check") for task_id in snapshot.tasks])
    snapshot.apply(decision)
    return snapshot.watches, decision.failures


def _task_for(match: Match, now: datetime) -> Task:
    def first(names: Iterable[str] | None) -> str:
        return next(iter(names or ()), "example")

    return Task(
        "example", 1, "Example", first(match.process), first(match.step), "", "example", None, "example", None,
        first(match.tenant), "example", None, False, False, 50, now, None,
        Pool(first(match.role), first(match.department)),
    )  # fmt: skip


def _alone(seen: Examination, task: Task) -> Snapshot:
    case = Case.of_one(task)
    return Snapshot(task.created, seen.directory, {}, tasks={task.id: task}, cases={case.id: case})
