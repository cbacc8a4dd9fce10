"""How a task stands now."""

from datetime import datetime
from typing import Literal

from taskwarden.engine.history import PastTask
from taskwarden.inspection.explain.explanation import Remark
from taskwarden.model.brake import PAUSED
from taskwarden.model.decisions import Snapshot
from taskwarden.model.in_case import InCase
from taskwarden.model.tasks import Task
from taskwarden.model.watches import Watch
from taskwarden.model.wording.phrases import Bilingual
from taskwarden.model.wording.voices import OfficeVoice
from taskwarden.runtime.context import hands_of
from taskwarden.runtime.ledger import as_intended
from taskwarden.site import Site

REMARKS: dict[str, Bilingual] = {
    "with": ("It is with {who}.", "当前办理人：{who}。"),
    "waiting": ("It waits for {who}.", "正在等待分配给{who}。"),
    "unassigned": ("It has no assignee.", "尚无办理人。"),
    "last_with": ("It was last with {who}.", "最后的办理人：{who}。"),
    "completed": ("It was completed on {when}.", "已于 {when} 办结。"),
    "cancelled": ("It was cancelled on {when}.", "已于 {when} 取消。"),
    "gone": ("It is no longer open, and the engine keeps no record of its end.", "任务已结束，引擎没有保留结束记录。"),
    "outside": (
        "It is part of no process, so Taskwarden leaves it alone.",
        "任务不属于任何流程，Taskwarden 不作处理。",
    ),
    "due": ("It is due on {when}.", "办理期限：{when}。"),
    "overdue": ("It has been overdue since {when}.", "已于 {when} 超时。"),
    "in_time": ("That was within its deadline, {when}.", "未超过办理期限（{when}）。"),
    "late": ("That was after its deadline, {when}.", "已超过办理期限（{when}）。"),
    "suspended": ("It is suspended, so nothing happens until it is activated.", "任务已挂起，恢复之前不作任何处理。"),
    "delegated": ("It is delegated by {who}, and is not moved meanwhile.", "任务由{who}委派，委派期间不会转交。"),
    "parked": ("It waits for an added signer, and is not moved meanwhile.", "任务正在等待加签，其间不会转交。"),
    "applicants_own": ("It is the applicant's own step.", "这是申请人本人的环节。"),
    "kept": (
        "Nobody in its pool can take it, so it stays where it is until someone can.",
        "人员池中暂无人可以接手，在此之前仍由当前办理人办理。",
    ),
    "unseen": ("Taskwarden has not looked at it yet.", "Taskwarden 尚未处理该任务。"),
    "changed": ("It has changed since Taskwarden last looked at it.", "Taskwarden 上次处理之后，任务已有变动。"),
    "other_settings": (
        "Taskwarden last looked at it under other settings than those used here.",
        "Taskwarden 上次处理时所用的设置与当前设置不同。",
    ),
    "shadow": (
        "Taskwarden is in shadow mode: it decides, but changes nothing and tells nobody.",
        "Taskwarden 处于影子模式：只作决定，不改动任务，也不发送通知。",
    ),
    "intended": (
        "Taskwarden's choice, which the engine does not show, is {who}.",
        "Taskwarden 选定{who}，未写入引擎。",
    ),
    "paused": (
        "Taskwarden is paused ({names}). What is planned below waits for `taskwarden resume` where that affects it.",
        "Taskwarden 已暂停（{names}）；受影响的后续安排须等到执行 `taskwarden resume` 之后。",
    ),
    "asking": (
        "A change is on its way to the engine's REST API, which has not confirmed it yet.",
        "一项变更正通过 REST API 提交给引擎，尚未得到确认。",
    ),
    "queued": (
        "Everyone who could take it is full. It is number {place:,} in the queue for room.",
        "可以办理的人员均已满额，该任务排在第 {place} 位。",
    ),
    "unassignable": (
        "Nobody can take it. It is tried again when the directory or its case changes, or an absence ends.",
        "目前无人可以办理；名录或业务有变动、或有人返岗时会重新分配。",
    ),
    "held": (
        "Its deadline had passed before the settings went live, so nothing is done about it until an operator"
        " runs `taskwarden trigger {task}`.",
        "该任务在设置生效前即已超时，暂缓处理；操作员可执行 `taskwarden trigger {task}` 恢复。",
    ),
    "busy": ("It has been busy in the engine since {when}.", "自 {when} 起，任务在引擎中被占用。"),
    "failing": (
        "Handling it has been failing since {when} (attempts: {attempts}): {cause}",
        "自 {when} 起处理失败（已尝试 {attempts} 次）：{cause}",
    ),
    "retry": ("The next try is on {when}.", "下次重试时间：{when}。"),
    "dead": ("It is listed by `taskwarden dead-letters list`.", "已列入死信，见 `taskwarden dead-letters list`。"),
    "timer_late": (
        "Taskwarden should have looked at it on {when}: see that the daemon is running.",
        "Taskwarden 本应在 {when} 处理该任务，请确认服务正在运行。",
    ),
    "time_in_doubt": (
        "No deadline is acted on while the clock or the time zone is in doubt: run `taskwarden check`.",
        "时钟或时区存疑，期限处理已暂停，请执行 `taskwarden check`。",
    ),
}
SECONDS_LATE = 60  # a running daemon is never so far behind a timer


class _Remarks(list[Remark]):
    def __init__(self, voice: OfficeVoice) -> None:
        self._voice = voice

    def add(self, code: str, who: str | None = None, when: datetime | None = None, **facts: object) -> None:
        voice = self._voice
        text = voice.say(REMARKS[code], who=who and voice.assignee(who), when=when and voice.moment(when), **facts)
        self.append(Remark(code, text))


def title(task_id: str, task: Task | None, voice: OfficeVoice) -> str:
    if task is None:
        return voice.say(("Task {id}", "任务 {id}"), id=task_id)
    phrase = ("{name} (task {id} of {process}, case {case})", "{name}（任务 {id}，流程 {process}，业务编号 {case}）")
    name, case = task.name or task.step or "", task.business_key or task.case_id
    return voice.say(phrase, name=name, id=task_id, process=task.process, case=case)


def how_it_ended(known: PastTask | None) -> Literal["completed", "cancelled", "gone"]:
    if known is None or known.ended is None:
        return "gone"
    return "completed" if known.completed else "cancelled"


def of_stranger(outside: bool, voice: OfficeVoice) -> Remark:
    code = "outside" if outside else "gone"
    return Remark(code, voice.say(REMARKS[code]))


def of_brake(paused: set[str], voice: OfficeVoice) -> list[Remark]:
    return [Remark("paused", voice.say(REMARKS["paused"], names=voice.listing(sorted(paused))))] if paused else []


def of_task(known: PastTask, now: datetime, voice: OfficeVoice) -> list[Remark]:
    task, remarks = known.task, _Remarks(voice)
    if known.ended:
        remarks.add(how_it_ended(known), when=known.ended)
        if task.due:
            remarks.add("late" if known.ended > task.due else "in_time", when=task.due)
        if task.holder:
            remarks.add("last_with", task.holder)
        return list(remarks)
    remarks.add("with" if task.holder else "waiting" if task.assignee else "unassigned", task.assignee)
    if task.due:
        remarks.add("overdue" if task.due <= now else "due", when=task.due)
    if task.suspended:
        remarks.add("suspended")
    if task.delegated:
        remarks.add("delegated", task.owner)
    return list(remarks)


def of_watch(site: Site, snapshot: Snapshot, task: Task, ahead: int, voice: OfficeVoice) -> list[Remark]:
    remarks, watch = _Remarks(voice), snapshot.watches.get(task.id)
    if site.settings.shadow:
        remarks.add("shadow")
    if not snapshot.may_fire:
        remarks.add("time_in_doubt")
    in_case = InCase(hands_of(site, snapshot, task.case_id), task, snapshot.directory)
    if in_case.is_parked and in_case.has_added_signer:
        remarks.add("parked")
    if in_case.is_applicants_own:
        remarks.add("applicants_own")
    if watch is None:
        remarks.add("unseen")
        return list(remarks)
    if (intended := as_intended(task, watch).assignee) != task.assignee:
        remarks.add("intended", intended)
    if watch.memo.errand:
        remarks.add("asking")
    if watch.memo.place:
        remarks.add("queued", place=ahead + 1)
    elif watch.waiting:
        remarks.add("kept" if task.holder else "unassignable")
    if watch.held:
        remarks.add("held", task=task.id)
    _add_troubles(remarks, watch)
    if watch.rev != task.rev and not watch.memo.errand:
        remarks.add("changed")
    elif watch.rules not in (site.fingerprint, PAUSED):
        remarks.add("other_settings")
    if snapshot.may_fire and watch.wake_at and (snapshot.now - watch.wake_at).total_seconds() > SECONDS_LATE:
        remarks.add("timer_late", when=watch.wake_at)
    return list(remarks)


def _add_troubles(remarks: _Remarks, watch: Watch) -> None:
    memo = watch.memo
    if memo.unreachable_since:
        remarks.add("busy", when=memo.unreachable_since)
    if failure := memo.failure:
        remarks.add("failing", when=failure.since, attempts=failure.attempts, cause=failure.cause)
    if memo.verdict and memo.verdict.retry_at:
        remarks.add("retry", when=memo.verdict.retry_at)
    if memo.verdict and memo.verdict.dead:
        remarks.add("dead")
