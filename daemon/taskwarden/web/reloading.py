"""Keeps the service running, and starts it anew under the settings that a SIGHUP finds."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import closing, suppress

import structlog

from taskwarden.model.errors import SettingsError, Unavailable
from taskwarden.model.failures import cause_of
from taskwarden.runtime.child import Child
from taskwarden.runtime.daemon import Daemon
from taskwarden.runtime.startup import require_flowable_for_jumps
from taskwarden.runtime.systemd import report_until
from taskwarden.site import Site
from taskwarden.web.service import Service, open_service

NEED_A_RESTART = ("database", "engine", "shadow")
LISTENER_SECONDS = 5

log = structlog.get_logger()


async def serve(site: Site, read_site: Callable[[], Site], stop: asyncio.Event, *, wait: bool) -> None:
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    following: Site | None = site
    while following:
        # Once it has run, an outage must not end it, even one that falls within a reload.
        async with open_service(following, wait_until=stop if wait or following is not site else None) as service:
            following = await _next_site(service, read_site, stop, hangup)


async def _next_site(
    service: Service, read_site: Callable[[], Site], stop: asyncio.Event, hangup: asyncio.Event
) -> Site | None:
    """None at a stop."""
    reporting = asyncio.create_task(report_until(stop, service.daemon.vitals))
    try:
        while True:
            asked = asyncio.create_task(hangup.wait())
            await asyncio.wait([reporting, asked], return_when=asyncio.FIRST_COMPLETED)
            asked.cancel()
            if reporting.done():
                reporting.result()
                return None
            hangup.clear()
            try:
                await _try_out(new := read_site(), service.daemon)
            except Exception as error:  # a plugin may raise anything
                log.error("reload_refused", cause=cause_of(error))
                service.daemon.metrics.reload_failed.set(1)
            else:
                if not stop.is_set():
                    log.info("reloading")
                    return new
    finally:
        reporting.cancel()


async def _try_out(new: Site, daemon: Daemon) -> None:
    """Whatever would keep the new settings from starting must show while the old ones still run."""
    old = daemon.site
    changed = [name for name in NEED_A_RESTART if new.section(name) != old.section(name)]
    if changed := changed + ["http.listen"] * (new.settings.http.listen != old.settings.http.listen):
        raise SettingsError(f"A change to {changed[0]} needs a restart.")
    require_flowable_for_jumps(new, daemon.worker.layout)
    if new.has_own_plugins:  # this process still has their former code
        with closing(Child(new)) as child:
            await child.start()
    for name, listener in new.listeners.items():
        if new.settings.listeners[name] != old.settings.listeners.get(name):
            with suppress(Unavailable, TimeoutError):  # an outage is no fault of the file
                await asyncio.wait_for(listener.check(), LISTENER_SECONDS)
