"""Running cases: a list of where they stand, and all about one."""

from collections.abc import Collection
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from taskwarden.engine import executions
from taskwarden.engine.jobs import read_jobs
from taskwarden.engine.task_search import FinishedTask, finished_tasks
from taskwarden.inspection.cases import read_hands
from taskwarden.inspection.inspector import LARGEST_PAGE, MOST_CASES_OF_A_KEY, Inspector, NotFound, View
from taskwarden.inspection.preview import look_at_all
from taskwarden.inspection.tasks import TaskRow, hindrances, task_rows
from taskwarden.inspection.variables import Variable, Variables
from taskwarden.inspection.waits import Node, Wait, waits_of
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.watches import AuditEntry, Watch
from taskwarden.store import recollection

CASES_NAMED = 10
TASKS_FORESEEN = 50  # deciding about one looks through the whole case, on the event loop that allocation shares


class Ambiguous(TaskwardenError):
    def __init__(self, key: str, cases: list[str]) -> None:
        more = ", …" if len(cases) > CASES_NAMED else ""
        super().__init__(f"Several cases have the key {key!r}; name one by id: {', '.join(cases[:CASES_NAMED])}{more}.")
        self.cases = cases


class ProcessRow(Struct, frozen=True):
    case_id: str
    process: str
    process_name: str | None
    version: int | None
    business_key: str | None
    tenant: str
    starter: str | None
    started: datetime | None
    suspended: bool
    steps: list[str]  # where it stands
    since: datetime | None  # of `waiting`
    task_ids: list[str]
    job_ids: list[str]
    waiting: Wait  # the one that matters most


class Decided(Struct, frozen=True):
    at: datetime
    entry: AuditEntry  # `model.wording.describe` puts it into words


class CaseReport(Struct, frozen=True):
    case: ProcessRow
    waits: list[Wait]
    tree: Node
    finished: list[FinishedTask]
    variables: list[Variable]
    more_variables: bool
    decisions: list[Decided]
    upcoming: list[AuditEntry]  # what the daemon would do if it looked now
    failures: dict[str, str]  # by task: why such a look would fail
    names: dict[str, str]  # of the people who have a hand in it
    unread: list[str]  # the tables that our role may not read, so that something may be missing


class Processes(Struct, frozen=True, kw_only=True):
    """Root instances, oldest first. A called process is part of its caller's row."""

    process: str | None = None
    business_key: str | None = None
    tenant: str | None = None
    older_than: timedelta | None = None
    suspended: bool = False  # only those

    async def search(self, view: View) -> executions.ProcessSearch:
        search = executions.ProcessSearch(view.layout).of_process(self.process)
        search.matching(business_key=self.business_key, tenant=self.tenant, suspended=self.suspended)
        return search if self.older_than is None else search.started_before(view.now - self.older_than)

    async def rows(self, view: View, ids: list[str]) -> dict[str, ProcessRow]:
        trees = await _trees(view, ids)
        return {id_: _row(tree, waits_of(tree, view.directory, view.now)) for id_, tree in trees.items()}


async def case_report(inspector: Inspector, key: str, *, values: bool = False) -> CaseReport:
    """`key` is a business key, or the id of an instance, execution or task. Raises NotFound or Ambiguous."""
    async with inspector.view() as view:
        await view.go_by_key()
        connection, case_id = view.connection, await _one_case(view, key)
        tree = (await _trees(view, [case_id]))[case_id]
        unheld_first = sorted((task for node in tree.walk() for task in node.tasks), key=lambda task: bool(task.holder))
        hands = (await read_hands(view, [case_id]))[case_id]
        case, holdings = hands.case, list(hands.holdings.values())
        task_ids = {holding.task_id for holding in holdings}
        finished = await finished_tasks(connection, view.layout, task_ids)
        question = Variables(values=values, case=case_id)
        keys = await (await question.search(view)).keys(connection, None, LARGEST_PAGE + 1)
        variables = await question.rows(view, [key.id for key in keys[:LARGEST_PAGE]])
        decided, snapshot = [], None
        if view.migrated:
            snapshot = await inspector.snapshot(view, [task.task_id for task in unheld_first[:TASKS_FORESEEN]])
            # What was done to a job is kept under the id of its instance.
            decided = await recollection.decisions(connection, view.shadow, task_ids | case.instances, LARGEST_PAGE)
    upcoming: list[AuditEntry] = []
    failures: dict[str, str] = {}
    if snapshot:
        decision = await look_at_all(view.site, snapshot)
        upcoming = [entry for entry in decision.audit if entry.case_id == case_id]
        failures = {task_id: cause for task_id, cause in decision.failures.items() if task_id in task_ids}
        for node in tree.walk():
            node.tasks = [_as_of(task, snapshot.watches.get(task.task_id)) for task in node.tasks]
    waits = waits_of(tree, view.directory, view.now)
    people = {case.starter, *(person for holding in holdings for person in holding.named)}
    people.update(entry.became for entry in (*upcoming, *(entry for _, entry in decided)))
    return CaseReport(
        _row(tree, waits), waits, tree, finished,
        sorted(variables.values(), key=lambda v: (v.instance_id != case_id, v.instance_id, v.name, v.id)),
        len(keys) > LARGEST_PAGE, [Decided(at, entry) for at, entry in decided], upcoming, failures,
        {id_: view.directory.name_of(id_) for id_ in sorted(filter(None, people)) if id_ in view.directory.people},
        view.access.denied,
    )  # fmt: skip


def _as_of(task: TaskRow, watch: Watch | None) -> TaskRow:
    if watch is None:
        return task
    unassignable, waits_for_room = hindrances(watch, task.holder)
    pool = task.pool or watch.pool
    return replace(task, pool=pool, unassignable=unassignable, waits_for_room=waits_for_room, next_look=watch.wake_at)


async def _one_case(view: View, key: str) -> str:
    cases = await executions.find_cases(view.connection, view.layout, key, MOST_CASES_OF_A_KEY)
    if len(cases) > 1:
        raise Ambiguous(key, cases)
    if cases:
        return cases[0]
    if ended := await executions.ended_at(view.connection, view.layout, key):
        raise NotFound(f"The process {key!r} ended at {ended.astimezone(view.site.zone):%Y-%m-%d %H:%M}.")
    raise NotFound(f"No running process has the business key or id {key!r}.")


async def _trees(view: View, cases: Collection[str]) -> dict[str, Node]:
    connection, layout = view.connection, view.layout
    nodes = {found.id: Node(found) for found in await executions.read_executions(connection, layout, cases)}
    tasks = await task_rows(view, [task for node in nodes.values() for task in node.execution.task_ids])
    for node in nodes.values():
        node.tasks = [tasks[task] for task in node.execution.task_ids]
        if parent := nodes.get(node.execution.parent_id or ""):
            parent.children.append(node)
    instances = {node.execution.instance_id for node in nodes.values()}
    for job in await read_jobs(connection, layout, instances, of_instances=True):
        (nodes.get(job.execution_id or "") or nodes[job.instance_id or ""]).jobs.append(job)
    for subscription in await executions.read_subscriptions(connection, layout, list(nodes)):
        nodes[subscription.execution_id].subscriptions.append(subscription)
    return {case: nodes[case] for case in cases if case in nodes}


def _row(tree: Node, waits: list[Wait]) -> ProcessRow:
    root, nodes = tree.execution, list(tree.walk())
    steps = [wait.step for wait in waits if wait.step] or [node.execution.step or "" for node in nodes]
    return ProcessRow(
        root.id, root.process, root.process_name, root.version, root.business_key, root.tenant, root.starter,
        root.since, root.suspended, list(dict.fromkeys(filter(None, steps))), waits[0].since,
        [task.task_id for node in nodes for task in node.tasks], [job.id for node in nodes for job in node.jobs],
        waits[0],
    )  # fmt: skip
