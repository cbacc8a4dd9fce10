"""What became of a notice or a call."""

from typing import Any

from taskwarden.inspection.explain.explanation import Sending
from taskwarden.model.wording.phrases import Bilingual
from taskwarden.model.wording.voices import OfficeVoice

KINDS: dict[str, Bilingual] = {
    "assigned": ("notice of assignment", "新任务通知"),
    "reminder": ("reminder", "催办提醒"),
    "overdue": ("overdue notice", "超时通知"),
    "escalated": ("notice of escalation", "升级通知"),
    "breach": ("notice of a breach", "回避违规通知"),
    "unassignable": ("alert", "待处理告警"),
    "digest": ("digest", "任务汇总"),
    "call": ("call", "调用"),
}
OUTCOMES: dict[str, Bilingual] = {
    "sent": ("sent {at}", "已于 {at} 发出"),
    "dropped": ("not sent, as it had lost its point by then", "未发送，届时已无必要"),
    "no_address": ("not sent, as they have no address on this channel", "未发送，此人在该渠道没有联系方式"),
    "inactive": ("not sent, as they have left", "未发送，此人已离职"),
    "discarded": ("not sent, as an operator discarded it", "未发送，已被操作员丢弃"),
    "waiting": ("waiting to be sent", "等待发送"),
    "failing": ("not sent yet, and being tried again: {cause}", "尚未发出，正在重试：{cause}"),
    "dead": ("failed, and is dead letter {letter}: {cause}", "发送失败，已转为死信 {letter}：{cause}"),
}
_TO_SOMEONE = ("{kind} to {who} through {channel}: {fate}", "{kind}，经 {channel} 发给{who}：{fate}")
_TO_NOBODY = ("{kind} through {channel}: {fate}", "{kind}，经 {channel}：{fate}")


def sending(row: dict[str, Any], voice: OfficeVoice) -> Sending:
    kind, outcome, recipient = row["kind"], row["outcome"], row["recipient"]
    at = row["at"] and voice.moment(row["at"])
    fate = voice.say(OUTCOMES[outcome], at=at, cause=row["cause"], letter=row["letter"])
    if row["in_digest"]:
        fate += voice.say((" (in a digest)", "（并入汇总）"))
    text = voice.say(
        _TO_SOMEONE if recipient else _TO_NOBODY,
        kind=voice.say(KINDS[kind]) if kind in KINDS else kind,
        who=recipient and voice.assignee(recipient),
        channel=row["channel"],
        fate=fate,
    )
    return Sending(**row, text=text)
