"""Builds a site from its settings and the plugins that are installed."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path
from typing import Any

from taskwarden.model.channels import Channel
from taskwarden.model.clock import Clock
from taskwarden.model.contracts import FailureHandler, Handler, Listener, Strategy
from taskwarden.model.errors import SettingsError
from taskwarden.model.four_eyes import BREACHES_LIVE
from taskwarden.model.intents import Complete, Jump
from taskwarden.model.matching import Rule
from taskwarden.model.sections import parts_of, unknown_name
from taskwarden.settings import Chain, build_settings, explained

# Settings that cannot change what is decided about a task.
_NOT_RULES = {
    "database",
    "http",
    "sweep",
    "metrics",
    "brake",
    "retention",
    "retry",
    "listeners",
    "channels",
    "administrators",
    "directory",
    "notices",
}


@cache
def _all_entry_points() -> EntryPoints:
    return entry_points()  # type: ignore[return-value,unused-ignore]


def _points(kind: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in _all_entry_points().select(group=f"taskwarden.{kind}")}


def _load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise SettingsError(f"The plugin {point.name} ({point.value}) cannot be loaded: {error}.") from None


def _load_named(kind: str, noun: str, name: str) -> Any:
    """Listeners and channels bring large libraries, so only those in use are loaded."""
    points = _points(kind)
    if name not in points:
        raise SettingsError(f"Wrong setting: {unknown_name(noun, name, points)}.")
    return _load(points[name])


@dataclass(frozen=True)
class BuiltChain:
    """A chain, with its handlers built."""

    settings: Chain
    handlers: tuple[tuple[str, Handler], ...]
    on_failure: FailureHandler
    seconds: float | None  # its time limit


class Site:
    def __init__(
        self,
        given: Mapping[str, Any],
        *,
        clock: Clock | None = None,
        secrets: Path | None = None,
        handlers: Mapping[str, type[Handler]] | None = None,
    ) -> None:
        """`given` is the settings file's content; `handlers` adds to those that are installed."""
        self._kinds = {
            kind: {name: _load(point) for name, point in _points(kind).items()} for kind in ("handlers", "strategies")
        }
        self._kinds["handlers"].update(handlers or {})
        self._is_installed = not handlers
        self._built: dict[tuple[str, str], Any] = {}
        self.clock = clock or Clock()
        # It can be pickled, for another process that needs the same site whatever has become of the file.
        self.anew = partial(Site, given, clock=self.clock, secrets=secrets, handlers=handlers)
        self.settings = build_settings(given, self._sections(), secrets)
        self.zone = self.settings.engine.timezone
        self.sends_errands = self.settings.engine.rest is not None and not self.settings.shadow
        self.required: set[type[Complete | Jump]] = set()
        self.four_eyes = self.settings.four_eyes
        self.calendars = self.settings.calendars
        self.listeners = {name: build_listener(name, table) for name, table in self.settings.listeners.items()}
        if "http" in self.listeners and not self.settings.http.has_acting_token:
            raise SettingsError("The setting http.token is required with [listeners.http], or a token that may act.")
        self.channels = {name: self._channel(name, table) for name, table in self.settings.channels.items()}
        self.chains = [self._built_chain(chain) for chain in self.settings.chains]
        if all(chain.match or chain.when for chain in self.settings.chains):
            self.chains.append(self._built_chain(Chain()))
        self.longest_limit = max(chain.settings.time_limit.total_seconds() for chain in self.chains)
        self.on_failure: FailureHandler = self._plugin("handlers", Chain().on_failure, FailureHandler)
        self.handlers = dict(named for chain in self.chains for named in chain.handlers)
        self.needs_variables = any(handler.needs_variables for handler in self.handlers.values()) or any(
            isinstance(part, Rule) and part.when for _, part in parts_of(self.settings)
        )
        self.needs_groups = any(handler.needs_groups for handler in self.handlers.values())
        self.needs_queues = any(handler.needs_queues for handler in self.handlers.values())
        self.needs_workloads = self.needs_queues or any(plugin.needs_workloads for plugin in self._built.values())
        rules = [(name, value) for name, value in self.settings if name not in _NOT_RULES]
        self.fingerprint = zlib.crc32(repr(sorted(rules)).encode()) >> 1

    @cached_property
    def has_own_plugins(self) -> bool:
        """Whether deciding runs code of another distribution. Classes that were handed in are a test's."""
        origins = {_points(kind)[name].dist for kind, name in self._built} if self._is_installed else set()
        return any(origin is None or origin.name != "taskwarden" for origin in origins)

    def section(self, name: str) -> Any:
        return getattr(self.settings, name)

    def strategy(self, name: str) -> Strategy:
        strategy: Strategy = self._plugin("strategies", name, Strategy)
        return strategy

    def require(self, intent: type[Complete | Jump]) -> None:
        if (rest := self.settings.engine.rest) is None:
            raise ValueError(f"{intent.__name__.lower()} goes through the engine's REST API, so add [engine.rest]")
        if intent is Jump and rest.flavour != "flowable":
            raise ValueError("only Flowable can jump to another step")
        self.required.add(intent)

    def rule_keys(self) -> list[str]:
        of_handlers = {f"{name}:{rule}" for name, handler in self.handlers.items() for rule in handler.rules()}
        return sorted({BREACHES_LIVE, *of_handlers})

    def _sections(self) -> dict[str, Any]:
        sections: dict[str, Any] = {}
        for plugin in (*self._kinds["handlers"].values(), *self._kinds["strategies"].values()):
            sections.update(plugin.sections)
        return sections

    def _channel(self, name: str, table: Mapping[str, Any]) -> Channel:
        if not isinstance(table.get("type"), str):
            raise SettingsError(f"The setting channels.{name}.type is required.")
        kind: type[Channel] = _load_named("channels", "channel type", table["type"])
        with explained("channels", name):
            return kind(name, kind.Settings.model_validate(table), self)

    def _built_chain(self, chain: Chain) -> BuiltChain:
        handlers = tuple((name, self._plugin("handlers", name, Handler)) for name in chain.handlers)
        on_failure = self._plugin("handlers", chain.on_failure, FailureHandler)
        return BuiltChain(chain, handlers, on_failure, chain.time_limit.total_seconds())

    def _plugin(self, kind: str, name: str, base: type[Any]) -> Any:
        known = {key: plugin for key, plugin in self._kinds[kind].items() if issubclass(plugin, base)}
        if name not in known:
            noun = {Handler: "handler", FailureHandler: "failure handler", Strategy: "strategy"}[base]
            raise SettingsError(f"Wrong setting: {unknown_name(noun, name, known)}.")
        if (kind, name) not in self._built:
            self._built[kind, name] = known[name](self)
        return self._built[kind, name]


def build_listener(name: str, table: Mapping[str, Any]) -> Listener:
    kind: type[Listener] = _load_named("listeners", "listener", name)
    with explained("listeners", name):
        return kind(kind.Settings.model_validate(table))
