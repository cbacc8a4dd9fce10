"""Says what a case is waiting for. What needs a person's help comes first."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from taskwarden.engine.executions import Execution, Subscription
from taskwarden.engine.jobs import Job
from taskwarden.inspection.phrases import Phrase
from taskwarden.inspection.tasks import TaskRow
from taskwarden.model.people import Directory

STUCK = (
    "dead_job", "unassignable", "paused", "holder_left", "holder_unknown", "candidates_left", "offered_to_nobody",
    "no_department", "late_timer", "join",
)  # fmt: skip
_ORDER = (
    "suspended", *STUCK, "job_retry", "holder_absent", "overdue", "delegate", "holder", "room", "pool", "claim",
    "parked", "running_job", "ready_job", "external_job", "event", "timer", "step", "bare", "branches", "nothing",
)  # fmt: skip
_OURS_TO_END = ("pool", "room", "holder_left", "holder_absent", "overdue")  # unless we are paused
LATE_TIMER_SECONDS = 300


class Node(Struct):
    """An execution, with what hangs on it. A called process is a child of the execution that called it."""

    execution: Execution
    tasks: list[TaskRow] = []
    jobs: list[Job] = []
    subscriptions: list[Subscription] = []
    children: list["Node"] = []

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)


class Wait(Phrase, frozen=True):
    step: str | None = None
    since: datetime | None = None
    stuck: bool = False  # it will not go on by itself


def waits_of(root: Node, directory: Directory, now: datetime) -> list[Wait]:
    """There is always one."""
    found = []
    typed = any(node.execution.step_type for node in root.walk())  # only history has the types of steps
    guess = not typed and any(node.tasks or node.jobs or node.subscriptions for node in root.walk())
    parked = _parked([task for node in root.walk() for task in node.tasks])
    for node in root.walk():
        at = node.execution
        if at.suspended:
            if at.id == at.instance_id:
                found.append(_wait("suspended", None, None, process=at.process))
            continue
        found += (_for_task(task, task.task_id in parked, directory, now) for task in node.tasks)
        found += (_for_job(job, at, now) for job in node.jobs)
        found += (_wait("event", e.step, e.created, type=e.type, name=e.name) for e in node.subscriptions)
        if at.step and not (node.children or node.tasks or node.jobs or node.subscriptions):
            found.append(_wait(_idle(at, guess), at.step, at.since))
    if all(wait.code == "waits_branches" for wait in found):
        found = [_wait("join", wait.step, wait.since) for wait in found]
    found.sort(key=lambda wait: (_ORDER.index(wait.code.removeprefix("waits_")), wait.since or now))
    return found or [_wait("nothing", None, None)]


def _idle(at: Execution, guess: bool) -> str:
    """Why an execution has nothing that would move it on. One whose job has failed is inactive, as at a join."""
    if not at.active and (guess or at.at_gateway):
        return "branches"
    return "step" if at.step_type in ("receiveTask", "serviceTask") and at.active else "bare"


def _wait(code: str, step: str | None, since: datetime | None, **facts: object) -> Wait:
    return Wait(f"waits_{code}", {"step": step, **facts}, step, since, code in STUCK)


def _parked(tasks: list[TaskRow]) -> set[str | None]:
    """Those that wait for an added signer's task, or for the task that they were added to."""
    unassigned = {task.task_id for task in tasks if not task.assignee}
    parents = {task.parent_id for task in tasks if task.holder or task.parent_id in unassigned}
    return parents | {task.task_id for task in tasks if task.parent_id and task.owner and not task.assignee}


def _for_task(task: TaskRow, parked: bool, directory: Directory, now: datetime) -> Wait:
    def wait(code: str, **facts: object) -> Wait:
        plain = _wait(code, task.step, task.created, task=task.name or task.step, task_id=task.task_id, **facts)
        if task.paused and (code in _OURS_TO_END or (task.pool and not task.assignee and not task.unassignable)):
            return _wait("paused", task.step, task.created, wait=plain, names=task.paused, task_id=task.task_id)
        return plain

    if parked:
        return wait("parked")
    if not task.assignee and task.unassignable:
        return wait("unassignable", pool=task.pool) if task.pool else wait("no_department")
    if task.candidates_left:
        return wait("candidates_left", candidates=task.candidates)
    if not task.assignee:
        return wait("claim", candidates=task.candidates) if task.candidates else wait("offered_to_nobody")
    if task.holder is None:
        code = "unassignable" if task.unassignable else "room" if task.waits_for_room else "pool"
        return wait(code, pool=task.assignee)
    name = task.holder_name or task.holder
    who = {"person": task.holder, "who": name if name.partition(" ")[0] == task.holder else f"{name} ({task.holder})"}
    person = directory.people.get(task.holder)
    if directory.people and not (person and person.active):
        return wait("holder_left" if person else "holder_unknown", **who)
    if directory.absence(task.holder, now):
        return wait("holder_absent", **who)
    if task.late_seconds is not None:
        return wait("overdue", due=task.due, **who)
    return wait("delegate", owner=task.owner, **who) if task.delegated else wait("holder", **who)


def _for_job(job: Job, at: Execution, now: datetime) -> Wait:
    if job.state == "dead":
        code = "dead_job"
    elif job.state == "external":
        code = "external_job"
    elif job.locked_by and job.locked_until and job.locked_until > now:
        code = "running_job"
    elif job.state == "ready" or job.due is None:
        code = "ready_job"
    elif (now - job.due).total_seconds() > LATE_TIMER_SECONDS:
        code = "late_timer"
    else:
        code = "job_retry" if job.failure else "timer"
    facts = {"job_id": job.id, "error": job.failure, "due": job.due, "retries": job.retries, "owner": job.locked_by}
    return _wait(code, job.step, job.created or (None if at.id == at.instance_id else at.since), **facts)
