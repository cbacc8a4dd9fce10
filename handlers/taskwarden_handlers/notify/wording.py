"""The `[notices]` section, and how a notice is put into words."""

from datetime import datetime
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import structlog
from pydantic import AfterValidator, Field, model_validator

from taskwarden.plugin import ANY, Json, Language, NoticeKind, Person, Section, Words, plain, pool_named
from taskwarden_handlers.notify.phrases import PHRASES
from taskwarden_handlers.notify.templates import render

LISTED_IN_A_DIGEST = 50

log = structlog.get_logger()

# What a site's templates are tried on when its settings are read.
_SAMPLE_TASK = {
    **dict.fromkeys(("id", "name", "process", "step", "processInstanceId", "caseId", "businessKey", "tenant"), "x"),
    **dict.fromkeys(("created", "due"), "2026-03-02T09:00:00+00:00"),
    "assignee": "u1001",
    "owner": "u1002",
    "priority": 50,
}
_SAMPLE = {"kind": "overdue", "task": _SAMPLE_TASK, "facts": {}, "names": {}}
_SAMPLE_DIGEST = {"since": _SAMPLE_TASK["created"], "totals": {"overdue": 1}, "notices": [_SAMPLE]}


def _tried(source: str, variables: dict[str, Any], *, place: str = "", url: bool = False) -> str:
    try:
        return render(source, variables, url=url)
    except Exception as error:  # a template can raise anything
        raise ValueError(f"{place}the template does not work: {error}") from None


def _is_link(source: str) -> str:
    link = _tried(source, {"task": _SAMPLE_TASK}, url=True)
    if "://" not in link or "{" in link or link != plain(link):
        raise ValueError('must be a whole URL, such as "https://oa.example/tasks/{{ task.id }}"')
    return source


def _is_fixed_link(source: str) -> str:
    if "://" not in source or "{" in source or source != plain(source):
        raise ValueError('must be a whole URL, such as "https://oa.example/tasks"')
    return source


class OwnTemplates(Section):
    subject: str | None = None
    text: str | None = None


class NoticeSettings(Section):
    language: Language = "en"
    task_url: Annotated[str, AfterValidator(_is_link)] | None = None
    inbox_url: Annotated[str, AfterValidator(_is_fixed_link)] | None = None
    templates: dict[Language, dict[NoticeKind, OwnTemplates]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _templates_work(self) -> Self:
        for language, by_kind in self.templates.items():
            speaker = _Speaker(self, Person("u1001"), language, ZoneInfo("UTC"))
            for kind, own in by_kind.items():
                variables = speaker.variables(kind, _SAMPLE_DIGEST if kind == "digest" else _SAMPLE)
                for part, source in own:
                    _tried(source or "", variables, place=f"in templates.{language}.{kind}.{part}, ")
        return self

    def word(
        self, kind: str, details: dict[str, Json], reader: Person | None, language: Language | None, zone: ZoneInfo
    ) -> Words:
        language = language or self.language
        phrases = PHRASES[language]
        variables = _Speaker(self, reader, language, zone).variables(kind, details)
        subject, text = phrases.templates(kind)
        own = self.templates.get(language, {}).get(kind)  # type: ignore[call-overload]
        return Words(
            plain(_either(own and own.subject, subject, variables)),
            _either(own and own.text, text, variables),
            variables["link"],
            phrases.open_inbox if kind == "digest" else phrases.open_task,
        )


def _either(own: str | None, built_in: str, variables: dict[str, Any]) -> str:
    """A site's template that trips over one task must not cost anyone their notice."""
    if own:
        try:
            return render(own, variables)
        except Exception as error:
            log.warning("template_failed", kind=variables["kind"], cause=str(error))
    return render(built_in, variables)


class _Speaker:
    """Makes a template's variables. Names are put on one line, so that none can pass for a line of ours."""

    def __init__(self, settings: NoticeSettings, reader: Person | None, language: Language, zone: ZoneInfo) -> None:
        self._settings = settings
        self._reader = reader
        self._phrases = PHRASES[language]
        self._zone = zone

    def variables(self, kind: str, details: dict[str, Json]) -> dict[str, Any]:
        about = self._of_digest(details) if kind == "digest" else self._of_task(kind, details)
        return about | {"kind": kind, "recipient": plain(self._reader.name or self._reader.id) if self._reader else ""}

    def _of_task(self, kind: str, details: dict[str, Json]) -> dict[str, Any]:
        task, facts, names = details["task"], details.get("facts", {}), details.get("names", {})
        problem, task_url = str(facts.get("problem") or ""), self._settings.task_url
        holder = self._who(facts.get("holder") or task["assignee"], names) or self._phrases.nobody
        people = {"holder": holder, "next": self._who(facts.get("to"), names) or holder}
        if wording := self._phrases.problems.get(problem):
            problem = wording.format(**people, step=facts.get("step") or "")
        return people | {
            "task": task,
            "facts": facts,
            "label": self._phrases.labels[kind],
            "name": plain(task["name"] or task["step"] or task["id"]),
            "case": plain(task["businessKey"] or task["caseId"]),
            "due": self._time(task["due"]) if task["due"] else "",
            "is_held": bool(facts.get("holder") or task["assignee"]),
            "is_with_person": bool(task["assignee"]) and not pool_named(task["assignee"]),
            "mine": self._reader is not None and self._reader.id == task["assignee"],
            "previous": self._who(facts.get("from"), names),
            "pool": self._who(facts.get("pool") or task["assignee"], names),
            "merged": facts.get("merged") or 1,
            "problem": plain(problem),
            "link": render(task_url, {"task": task}, url=True) if task_url else None,
        }

    def _of_digest(self, details: dict[str, Json]) -> dict[str, Any]:
        notices, totals = details.get("notices", ()), details["totals"]
        return {
            "since": self._time(details["since"]),
            "totals": [(label, totals[kind]) for kind, label in self._phrases.labels.items() if kind in totals],
            "notices": [self.variables(notice["kind"], notice) for notice in notices[:LISTED_IN_A_DIGEST]],
            "more": max(0, len(notices) - LISTED_IN_A_DIGEST),
            "link": self._settings.inbox_url,
        }

    def _who(self, assignee: str | None, names: dict[str, str]) -> str:
        if not assignee:
            return ""
        if self._reader and assignee == self._reader.id:
            return self._phrases.you
        if pool := pool_named(assignee):
            if pool.is_of_candidates:
                return self._phrases.candidates
            phrase = self._phrases.pool_anywhere if pool.department == ANY else self._phrases.pool
            return plain(phrase.format(role=pool.role, department=names.get(assignee, pool.department)))
        return plain(names.get(assignee, assignee))

    def _time(self, instant: str) -> str:
        local = datetime.fromisoformat(instant).astimezone(self._zone)
        offset = f"{local:%z}"
        return f"{local:%Y-%m-%d %H:%M} (UTC{offset[:3]}:{offset[3:5]})"
