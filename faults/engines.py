"""What people can do, on a real engine or on the simulated engine. Each call may fail."""

from abc import ABC, abstractmethod

import asyncpg

from faults import office
from stack import bpmn
from stack.client import Engine, EngineError
from taskwarden.demo.engine import Refused, SimulatedEngine

_POOL = office.pool_of("${department}")
MODEL = bpmn.process(
    office.PROCESS,
    bpmn.UserTask(office.FIRST_STEP, _POOL),
    bpmn.Parallel("both", [[bpmn.UserTask(step, _POOL)] for step in office.LATER_STEPS]),
)
FAILURES = (EngineError, Refused, OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)


class Workflow(ABC):
    def __init__(self, engine: Engine | SimulatedEngine) -> None:
        self.delegate, self.resolve, self.complete = engine.delegate, engine.resolve, engine.complete

    @abstractmethod
    async def file(self, starter: str, department: str) -> None: ...

    @abstractmethod
    async def claim(self, task: str, person: str) -> None: ...


class Real(Workflow):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._engine = engine

    async def file(self, starter: str, department: str) -> None:
        await self._engine.start(office.PROCESS, starter=starter, variables={"department": department})

    async def claim(self, task: str, person: str) -> None:
        await self._engine.set_assignee(task, person)  # the engine's `claim` refuses a task that has a placeholder


class Simulated(Workflow):
    """It runs no model, so all the steps of a case open at once."""

    def __init__(self, engine: SimulatedEngine) -> None:
        super().__init__(engine)
        self._engine = engine

    async def file(self, starter: str, department: str) -> None:
        instance = await self._engine.start(office.PROCESS, starter=starter)
        for step in (office.FIRST_STEP, *office.LATER_STEPS):
            await self._engine.create_task(instance, step, office.pool_of(department))

    async def claim(self, task: str, person: str) -> None:
        await self._engine.assign(task, person)
