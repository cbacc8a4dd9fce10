"""What the API's routes share. Its connections are its own, so that no question keeps allocation waiting for one."""

import asyncio
import dataclasses
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from taskwarden.database import Database
from taskwarden.inspection.gauges import DoctorGauges
from taskwarden.inspection.inspector import Inspector
from taskwarden.model.errors import TaskwardenError
from taskwarden.model.notices import Language
from taskwarden.model.people import Directory
from taskwarden.model.text import plain
from taskwarden.runtime.daemon import Daemon
from taskwarden.store import acts
from taskwarden.web.access import Visitor

LONGEST_SUBJECT = 255


@dataclass
class Ending:
    outcome: str = "done"


class Desk:
    def __init__(self, daemon: Daemon, database: Database) -> None:
        self.daemon = daemon
        self.site = site = daemon.site
        self.database = database
        self.layout = dataclasses.replace(daemon.worker.layout, discreet=True)  # readers see what is read with it
        self.inspector = Inspector(site, database, self.layout)
        self.doctor = DoctorGauges(site, self.layout, daemon.metrics.registry)
        self.explaining = asyncio.Lock()

    async def directory(self) -> Directory:
        async with self.inspector.view() as view:
            return view.directory

    @asynccontextmanager
    async def audited(self, who: Visitor, action: str, subject: str, **details: str | None) -> AsyncIterator[Ending]:
        """Nothing is done that could not first be put on record."""
        act = acts.Act(
            self.site.clock.now(), self.site.settings.shadow, who.name, who.signed_in_by, who.address, action,
            plain(subject[:LONGEST_SUBJECT]), {name: detail for name, detail in details.items() if detail},
        )  # fmt: skip
        act_id, ending = await acts.begin(self.database.pool, act), Ending()
        try:
            yield ending
        except TaskwardenError:
            await acts.end(self.database.pool, act_id, "refused")
            raise
        await acts.end(self.database.pool, act_id, ending.outcome)


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


async def _visitor(request: Request) -> Visitor:
    visitor: Visitor = request.state.visitor
    return visitor


async def _language(request: Request, language: Language | None = None) -> Language:
    spoken: Language = language or request.app.state.desk.site.section("notices").language
    return spoken


AtDesk = Annotated[Desk, Depends(_desk)]
Who = Annotated[Visitor, Depends(_visitor)]
Spoken = Annotated[Language, Depends(_language)]
