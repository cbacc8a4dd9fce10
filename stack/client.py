"""Drives a running engine through its own Java API, over the host's control port."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import aiohttp

from stack.jvm import Jvm

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


class EngineError(Exception):
    """What the engine threw, and the deepest cause of that."""

    def __init__(self, java_class: str, message: str, root_class: str, root_message: str) -> None:
        cause = "" if root_class == java_class else f" (caused by {root_class}: {root_message})"
        super().__init__(f"{java_class}: {message}{cause}")
        self.java_class = java_class


@dataclass(frozen=True)
class Task:
    id: str
    key: str | None
    name: str | None
    assignee: str | None
    owner: str | None
    created: datetime
    due: datetime | None
    instance_id: str | None
    execution_id: str | None
    suspended: bool
    delegation: str | None  # PENDING or RESOLVED


@dataclass(frozen=True)
class Timer:
    id: str
    execution_id: str | None
    due: datetime


@dataclass(frozen=True)
class Engine:
    """Holds no connection, so one engine serves any number of event loops."""

    name: str
    database_url: str = field(repr=False)
    zone: ZoneInfo
    schema: str
    _control_url: str = field(repr=False)
    _jvm: Jvm = field(repr=False)

    def log(self) -> str:
        return self._jvm.log()

    async def call(self, service: str, method: str, *arguments: object, user: str | None = None) -> Any:
        """`call("task", "setPriority", id, 80)`. Besides the services: configuration, forwarder, host, bench."""
        return await self.chain(service, (method, *arguments), user=user)

    async def chain(
        self, service: str, *calls: Sequence[object], user: str | None = None, rollback: bool = False
    ) -> Any:
        """`chain("task", ["createTaskQuery"], ["taskAssignee", "u1001"], ["list"])`. Entities are dicts."""
        request = {"service": service, "calls": calls, "user": user, "rollback": rollback}
        async with aiohttp.request("POST", self._control_url, data=json.dumps(request, default=_date)) as reply:
            answer = json.loads(await reply.read(), object_hook=_with_dates)
        if "error" in answer:
            raise EngineError(**answer["error"])
        return answer["result"]

    async def deploy(self, bpmn: str, tenant: str = "") -> str:
        resource = ("addString", "model.bpmn20.xml", bpmn)
        return _id(await self.chain("repository", ["createDeployment"], resource, ["tenantId", tenant], ["deploy"]))

    async def start(
        self,
        key: str,
        *,
        starter: str | None = None,
        business_key: str | None = None,
        variables: Mapping[str, object] | None = None,
        tenant: str = "",
        rollback: bool = False,
    ) -> str:
        """Return the instance's id. With `rollback`, the transaction fails after the first tasks are made."""
        call = ("startProcessInstanceByKeyAndTenantId", key, business_key, dict(variables or {}), tenant)
        return _id(await self.chain("runtime", call, user=starter, rollback=rollback))

    async def tasks(self, instance: str | None = None) -> list[Task]:
        """The open tasks of one instance, without those of processes that it called; or else all of them."""
        rows = await self.chain("task", ["createTaskQuery"], *_of(instance), ["list"])
        return sorted(map(_task, rows), key=lambda task: (task.created, task.key or "", task.id))

    async def task(self, task_id: str) -> Task | None:
        row = await self.chain("task", ["createTaskQuery"], ["taskId", task_id], ["singleResult"])
        return None if row is None else _task(row)

    async def called(self, instance: str) -> list[str]:
        """The running instances that this one called."""
        query = ["createProcessInstanceQuery"], ["superProcessInstanceId", instance], ["list"]
        return [_id(row) for row in await self.chain("runtime", *query)]

    async def standalone_task(self, name: str, assignee: str | None = None) -> str:
        """Create a task that belongs to no process."""
        return _id(await self.call("host", "standaloneTask", name, assignee))

    async def added_task(self, parent_id: str, assignee: str) -> str:
        """Create a subtask that is part of its parent's process but has no execution."""
        return _id(await self.call("host", "addedTask", parent_id, assignee))

    async def complete(
        self, task_id: str, variables: Mapping[str, object] | None = None, *, user: str | None = None
    ) -> None:
        await self.call("task", "complete", task_id, dict(variables or {}), user=user)

    async def claim(self, task_id: str, user: str) -> None:
        await self.call("task", "claim", task_id, user)

    async def set_assignee(self, task_id: str, user: str | None) -> None:
        await self.call("task", "setAssignee", task_id, user)

    async def delegate(self, task_id: str, user: str) -> None:
        await self.call("task", "delegateTask", task_id, user)

    async def resolve(self, task_id: str) -> None:
        await self.call("task", "resolveTask", task_id)

    async def set_due(self, task_id: str, due: datetime | None) -> None:
        await self.call("task", "setDueDate", task_id, due)

    async def suspend(self, instance: str) -> None:
        await self.call("runtime", "suspendProcessInstanceById", instance)

    async def activate(self, instance: str) -> None:
        await self.call("runtime", "activateProcessInstanceById", instance)

    async def delete(self, instance: str, reason: str = "withdrawn") -> None:
        await self.call("runtime", "deleteProcessInstance", instance, reason)

    async def timers(self, instance: str | None = None) -> list[Timer]:
        query = [["createJobQuery"], ["timers"]] if self._one_job_table else [["createTimerJobQuery"]]
        rows = await self.chain("management", *query, *_of(instance), ["list"])
        timers = (Timer(row["id"], row["executionId"], row["duedate"]) for row in rows)
        return sorted(timers, key=lambda timer: timer.due)

    async def fire(self, timer_id: str) -> None:
        """Run a timer now, due or not. For an engine without an async executor, which would race for it."""
        if not self._one_job_table:
            await self.call("management", "moveTimerToExecutableJob", timer_id)
        await self.call("management", "executeJob", timer_id)

    async def set_clock(self, now: datetime | None) -> None:
        """Stop the engine's clock at an instant, or with None let it run again."""
        await self.chain("configuration", ["getClock"], ["reset"] if now is None else ["setCurrentTime", now])

    async def set_history(self, level: str) -> None:
        await self.call("host", "setHistoryLevel", level)

    async def clear(self) -> None:
        """Remove every deployment, instance and task, with their history, and let the clock run."""
        await self.set_clock(None)
        for task in await self.tasks():
            if task.instance_id and not task.execution_id:  # Flowable 6 cannot delete an instance that has one
                await self.complete(task.id)
        for deployment in await self.chain("repository", ["createDeploymentQuery"], ["list"]):
            await self.call("repository", "deleteDeployment", deployment["id"], True)
        for task in await self.tasks():
            await self.call("task", "deleteTask", task.id, True)

    @property
    def _one_job_table(self) -> bool:
        return self.name == "activiti-5"


def _of(instance: str | None) -> list[list[str]]:
    return [] if instance is None else [["processInstanceId", instance]]


def _id(row: Mapping[str, Any]) -> str:
    return str(row["id"])


def _task(row: Mapping[str, Any]) -> Task:
    return Task(
        id=row["id"],
        key=row["taskDefinitionKey"],
        name=row["name"],
        assignee=row["assignee"],
        owner=row["owner"],
        created=row["createTime"],
        due=row["dueDate"],
        instance_id=row["processInstanceId"],
        execution_id=row["executionId"],
        suspended=row["suspended"],
        delegation=row["delegationState"],
    )


def _date(instant: datetime) -> dict[str, int]:
    return {"$date": (instant - EPOCH) // MILLISECOND}


def _with_dates(fields: dict[str, Any]) -> object:
    return EPOCH + fields["$date"] * MILLISECOND if "$date" in fields else fields
