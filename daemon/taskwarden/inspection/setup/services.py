"""Brokers and channels, each tried by its own `check`, and the notices that no channel takes."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from typing import get_args

from taskwarden.inspection.setup.findings import Examination, Finding
from taskwarden.model.failures import cause_of
from taskwarden.model.notices import TaskNoticeKind

PATIENCE = 30  # seconds


async def notices(seen: Examination) -> AsyncIterator[Finding]:
    taken = {kind for channel in seen.site.channels.values() for kind in channel.settings.notices}
    if unsent := [kind for kind in get_args(TaskNoticeKind) if kind not in taken]:
        remedy = "Add a [channels.NAME] table, or list these in a channel's `notices`."
        text = f"No channel takes these notices, so nobody hears of them: {', '.join(unsent)}."
        yield Finding("warning", text, remedy, {"unsent": unsent})
    else:
        yield Finding("ok", "Every kind of notice has a channel.")
    if not seen.site.settings.administrators:
        remedy = 'Set administrators = ["ID"] at the top of the settings.'
        yield Finding("warning", "No person is told when a task has nowhere to go.", remedy)


async def listeners(seen: Examination) -> AsyncIterator[Finding]:
    site = seen.site
    for finding in await asyncio.gather(*(_try(f"listeners.{n}", one.check()) for n, one in site.listeners.items())):
        yield finding
    if not site.listeners:
        every = site.settings.sweep.every.total_seconds()
        yield Finding(
            "ok", f"There is no listener. New tasks are found within a second, other changes within {every:g} s."
        )


async def channels(seen: Examination) -> AsyncIterator[Finding]:
    named = seen.site.channels
    findings = await asyncio.gather(*(_try(f"channels.{name}", channel.check()) for name, channel in named.items()))
    await asyncio.gather(*(channel.close() for channel in named.values()), return_exceptions=True)
    for finding in findings:
        yield finding


async def _try(table: str, check: Awaitable[None]) -> Finding:
    limit = asyncio.timeout(PATIENCE)
    try:
        async with limit:
            await check
    except Exception as error:  # a plugin may raise anything
        cause = f"It did not answer in {PATIENCE} s." if limit.expired() else cause_of(error)
        return Finding("fault", f"{table}: {cause}", f"Make the service reachable, or mend [{table}].", {"name": table})
    return Finding("ok", f"{table}: its check found no fault.", facts={"name": table})
