"""One thing that happened to a task, or will, with its words."""

from datetime import datetime
from itertools import zip_longest

from taskwarden.inspection.explain.explanation import Candidate, Climb, Event
from taskwarden.model import wording
from taskwarden.model.intents import Reason
from taskwarden.model.people import Directory, pool_named
from taskwarden.model.watches import AuditEntry
from taskwarden.model.wording.voices import OfficeVoice

_PASSED_OVER = ("passed over {who}: {why}", "跳过{who}：{why}")
_CHOSEN = ("chose {who}", "选定{who}")
_MORE = ("{more:,} more were passed over, whose names are not on record", "另跳过 {more} 人，未逐一记录")
_CLIMBED = ("nobody in {here} could take it, so the search went up to {there}", "{here}无人可以办理，上溯至{there}")
_AT_THE_TOP = ("nobody in {here} could take it", "{here}无人可以办理")
_BACK = ("{why}, back on {when}", "{why}，{when} 返岗")
_ORDERED = ("ordered by {who}", "操作人：{who}")
_IN_SHADOW = ("shadow mode: not carried out", "影子模式：不实际执行")


def decided(entry: AuditEntry, at: datetime, shadow: bool, directory: Directory, voice: OfficeVoice) -> Event:
    reason = wording.reason_of(entry)
    candidates = [
        Candidate(
            person, directory.name_of(person), False, why.code, why.facts,
            voice.say(_PASSED_OVER, who=voice.assignee(person), why=why_not(why, voice)),
        )
        for person, why in wording.passed_over(reason)
    ]  # fmt: skip
    if entry.action == "assign" and (chosen := entry.became) and not pool_named(chosen):
        text = voice.say(_CHOSEN, who=voice.assignee(chosen))
        candidates.append(Candidate(chosen, directory.name_of(chosen), True, reason.code, {}, text))
    remarks = wording.remarks(entry, voice)
    if type(more := reason.facts.get("more_passed_over")) is int:
        remarks.append(voice.say(_MORE, more=more))
    if entry.ordered_by:
        remarks.append(voice.say(_ORDERED, who=entry.ordered_by))
    if shadow:
        remarks.append(voice.say(_IN_SHADOW))
    facts = {name: fact for name, fact in reason.facts.items() if name not in ("passed_over", "nobody_in")}
    return Event(
        at, wording.action_of(entry), reason.code, wording.headline(entry, voice), facts, entry.was, entry.became,
        entry.ordered_by, shadow, candidates, _climbs(entry, reason, voice), remarks,
    )  # fmt: skip


def why_not(why: Reason, voice: OfficeVoice) -> str:
    said = wording.words(why, voice)
    if why.code == "absent" and (until := why.facts.get("until")):
        return voice.say(_BACK, why=said, when=voice.instant(until))
    if skills := wording.listed(why.facts.get("skills")):
        return voice.say(("{why} ({skills})", "{why}（{skills}）"), why=said, skills=voice.listing(skills))
    return said


def _climbs(entry: AuditEntry, reason: Reason, voice: OfficeVoice) -> list[Climb]:
    emptied = wording.listed(reason.facts.get("nobody_in"))
    found_in = pool_named(str(reason.facts.get("pool"))) if entry.action == "assign" else None
    above = [*emptied[1:], found_in.department] if found_in and emptied else emptied[1:]
    return [
        Climb(
            here,
            there,
            voice.say(
                _CLIMBED if there else _AT_THE_TOP, here=voice.department(here), there=there and voice.department(there)
            ),
        )
        for here, there in zip_longest(emptied, above)
    ]


def creation(at: datetime, voice: OfficeVoice) -> Event:
    return Event(at, "create", "created", voice.say(("created", "任务创建")))


def ending(at: datetime, completed: bool, voice: OfficeVoice) -> Event:
    phrase = ("completed", "任务办结") if completed else ("cancelled", "任务取消")
    return Event(at, "end", phrase[0], voice.say(phrase))


def failure(at: datetime, cause: str, voice: OfficeVoice) -> Event:
    text = voice.say(("handling it will fail: {cause}", "处理将会失败：{cause}"), cause=cause)
    return Event(at, "fail", "failed", text, {"cause": cause})


def horizon(at: datetime, voice: OfficeVoice) -> Event:
    return Event(at, "stop", "horizon", voice.say(("the forecast goes no further", "预测到此为止")))
