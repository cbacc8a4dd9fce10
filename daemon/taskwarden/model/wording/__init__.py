"""Puts an audit entry into words."""

import msgspec

from taskwarden.model.intents import Json, Reason
from taskwarden.model.watches import AuditEntry
from taskwarden.model.wording.phrases import ACTIONS, DEPARTMENT_SOURCES, ESCALATIONS, OCCASIONS, REASONS
from taskwarden.model.wording.voices import NameOf, Voice

_decode_reason = msgspec.json.Decoder(Reason).decode
_NAMING_FACTS = ("for", "holder", "to", "pool")


def describe(entry: AuditEntry, name_of: NameOf = str) -> str:
    return "; ".join(clauses(entry, name_of))


def clauses(entry: AuditEntry, name_of: NameOf = str) -> list[str]:
    """What was done and why, and then each remark on it."""
    voice, reason = Voice(name_of), reason_of(entry)
    parts = [headline(entry, voice)]
    if whys := [f"{name_of(person)} {words(why, voice)}" for person, why in passed_over(reason)]:
        if more := reason.facts.get("more_passed_over"):
            whys.append(f"and {more} more")
        parts.append(f"passed over: {', '.join(whys)}")
    if entry.action == "assign" and (emptied := listed(reason.facts.get("nobody_in"))):
        parts.append(f"climbed: nobody in {' or '.join(emptied)} could take it")
    return parts + remarks(entry, voice)


def reason_of(entry: AuditEntry) -> Reason:
    return _decode_reason(entry.reason)


def action_of(entry: AuditEntry) -> str:
    """The entry's action, with an escalation told from any other assignment."""
    return "escalate" if entry.action == "assign" and reason_of(entry).code in ESCALATIONS else entry.action


def passed_over(reason: Reason) -> list[tuple[str, Reason]]:
    try:
        return msgspec.convert(reason.facts.get("passed_over") or [], list[tuple[str, Reason]])
    except msgspec.ValidationError:  # a site's own handler may mean something else by the name
        return []


def headline(entry: AuditEntry, voice: Voice) -> str:
    reason, action, became = reason_of(entry), action_of(entry), entry.became
    if became and entry.action == "assign":
        became = voice.assignee(became)
    elif became and entry.action == "set_due":
        became = voice.instant(became)
    told = [*map(voice.assignee, listed(reason.facts.get("told")))]
    if reason.facts.get("administrators"):
        told.append(voice.say(("the administrators", "管理员")))
    done = voice.say(ACTIONS[action], became=became, told=voice.listing(told)) if action in ACTIONS else action
    return voice.say(("{done}: {why}", "{done}：{why}"), done=done, why=words(reason, voice))


def words(reason: Reason, voice: Voice) -> str:
    """A code that we do not know is a site's own, and may be a sentence already."""
    facts = reason.facts
    try:
        named = {name: voice.assignee(str(facts[name])) for name in _NAMING_FACTS if name in facts}
        if "strategy" in facts:
            named["strategy"] = voice.strategy(str(facts["strategy"]))
        if reason.code == "breach":
            named["why"] = words(msgspec.convert(facts["why"], Reason), voice)
        return voice.say(REASONS[reason.code], **facts | named | _occasion(facts, voice))
    except (KeyError, ValueError):
        return reason.code.replace("_", " ")


def remarks(entry: AuditEntry, voice: Voice) -> list[str]:
    reason, found = reason_of(entry), []
    if route := reason.facts.get("route"):
        found.append(_about_route(str(route), reason.facts.get("department_of"), voice))
        if entry.was and entry.was != entry.became:
            replaced = ("the application had chosen {who}", "应用原先指定的是{who}")
            found.append(voice.say(replaced, who=voice.assignee(entry.was)))
    if reason.code == "breach" and reason.facts.get("administrators"):
        found.append(voice.say(("the administrators are to be told", "须通知管理员")))
    if merged := reason.facts.get("merged"):
        found.append(voice.say(("it stands for {n} that fell due together", "合并了同时到期的 {n} 次"), n=merged))
    if years := voice.listing(listed(reason.facts.get("provisional"))):
        unknown = ("the holidays of {years} are not yet known", "{years} 年的节假日安排尚未确定")
        found.append(voice.say(unknown, years=years))
    return found


def _about_route(route: str, source: Json, voice: Voice) -> str:
    said = voice.say(("its route is {route}", "适用的路由规则：{route}"), route=route)
    if not isinstance(source, str):
        return said
    source = voice.say(DEPARTMENT_SOURCES[source]) if source in DEPARTMENT_SOURCES else source
    return voice.say(
        ("{said}, with the department from {source}", "{said}，部门取自{source}"), said=said, source=source
    )


def listed(fact: Json) -> list[str]:
    return [str(part) for part in fact] if isinstance(fact, list) else []


def _occasion(facts: dict[str, Json], voice: Voice) -> dict[str, str]:
    """What set a step off, if the facts are those of a step."""
    at = str(facts.get("at", ""))
    if facts.get("triggered"):
        said = voice.say(OCCASIONS["triggered"])
    elif timer := facts.get("timer"):
        said = voice.say(OCCASIONS["timer"], timer=timer)
    elif at == "due":
        said = voice.say(OCCASIONS["due"])
    elif at.endswith("%"):
        said = voice.say(OCCASIONS["share"], share=at)
    elif at.startswith(("due+", "due-")):
        said = voice.say(OCCASIONS[at[3]], length=voice.length(at[4:]))
    else:
        return {}
    return {"occasion": said}
