"""The built-in words. A site's own templates, in `[notices.templates]`, are written with the same variables."""

from typing import NamedTuple

from taskwarden.plugin import Language


class Phrases(NamedTuple):
    you: str
    nobody: str
    pool: str
    pool_anywhere: str
    candidates: str
    open_task: str
    open_inbox: str
    labels: dict[str, str]  # by kind
    problems: dict[str, str]  # by code; they may use {holder}, {next} and {step}
    subject: str
    openings: dict[str, str]  # by kind
    particulars: str
    digest_subject: str
    digest_text: str

    def templates(self, kind: str) -> tuple[str, str]:
        if kind == "digest":
            return self.digest_subject, self.digest_text
        return self.subject, self.openings[kind] + self.particulars


ENGLISH = Phrases(
    you="you",
    nobody="nobody",
    pool="the {role} pool of {department}",
    pool_anywhere="the {role} pool",
    candidates="its candidates",
    open_task="Open the task",
    open_inbox="Open the task list",
    labels={
        "assigned": "New task",
        "reminder": "Reminder",
        "overdue": "Overdue",
        "escalated": "Escalated",
        "unassignable": "Needs attention",
        "breach": "Own case",
    },
    problems={
        "no_manager": "It could not be escalated, as no manager can take it, and stays with {holder}.",
        "empty_pool": "It could not be escalated, as nobody in {next} can take it, and stays with {holder}.",
        "person_unfit": "It could not be escalated to {next} (unknown, inactive, absent or barred from the case),"
        " and stays with {holder}.",
        "delegated": "It could not be escalated while it is delegated to {holder}.",
        "no_step": "It is no step of the process model, so its case could not be moved on.",
        "no_department": "Its route cannot tell which department it belongs to, so it has not been given out.",
        "complete": "It has been completed automatically.",
        "jump": "It has been cancelled, and its case has moved to another step.",
        "brought_in": "The process gave it to {holder}, but an escalation had already given the step {step}"
        " of this case to the same person. That breaks the four-eyes rule.",
    },
    subject="{{ label }}: {{ name }} ({{ case }})",
    openings={
        "assigned": "“{{ name }}” has been assigned to {{ holder }}.",
        "reminder": "“{{ name }}” is still {% if is_held %}with {{ holder }}{% else %}unclaimed{% endif %}."
        "{% if merged > 1 %} This stands for {{ merged }} reminders.{% endif %}",
        "overdue": "“{{ name }}” is overdue.{% if not problem %} It is "
        "{% if is_held %}with {{ holder }}{% else %}unclaimed{% endif %}.{% endif %}",
        "escalated": "“{{ name }}” has been escalated{% if previous %} from {{ previous }}{% endif %} to {{ next }}.",
        "unassignable": "{% if problem %}“{{ name }}” needs attention.{% else %}"
        "“{{ name }}” {% if is_with_person %}stays with {{ holder }}{% else %}is waiting{% endif %}:"
        " nobody in {{ pool }} or above it can take it.{% endif %}",
        "breach": "“{{ name }}” is or was with {{ holder }}, whose own case this is. That breaks the four-eyes rule."
        "{% if facts.to is defined %} It has been passed on to {{ next }}.{% endif %}",
    },
    particulars="{% if problem %} {{ problem }}{% endif %}"
    "\nCase: {{ case }}{% if due %}\nDeadline: {{ due }}{% endif %}",
    digest_subject="Task summary: {% for label, count in totals %}{{ label | lower }} {{ count }}"
    "{{ ', ' if not loop.last }}{% endfor %}",
    digest_text="Tasks since {{ since }}"
    "{% for label, count in totals %}\n{{ label }}: {{ count }}{% endfor %}{% if notices %}\n{% endif %}"
    "{% for n in notices %}\n{{ n.label }}: {{ n.name }} ({{ n.case }}){% if n.due %}, due {{ n.due }}{% endif %}"
    "{% if n.task.assignee and not n.mine %}, with {{ n.holder }}{% endif %}"
    "{% if n.link and not link %} {{ n.link }}{% endif %}{% endfor %}"
    "{% if more %}\n… and {{ more }} more.{% endif %}",
)

CHINESE = Phrases(
    you="您",
    nobody="无人",
    pool="{department}的{role}岗位",
    pool_anywhere="{role}岗位",
    candidates="候选人",
    open_task="查看任务",
    open_inbox="查看待办列表",
    labels={
        "assigned": "新任务",
        "reminder": "催办提醒",
        "overdue": "已超时",
        "escalated": "已升级",
        "unassignable": "需要处理",
        "breach": "自审自批",
    },
    problems={
        "no_manager": "没有可以接手的上级，无法升级；当前办理人：{holder}。",
        "empty_pool": "{next}无人可以接手，无法升级；当前办理人：{holder}。",
        "person_unfit": "无法升级给{next}（不在名录中、已离职、不在岗或须回避）；当前办理人：{holder}。",
        "delegated": "该任务已委派给{holder}，委派期间无法升级。",
        "no_step": "该任务不是流程模型中的环节，无法跳转。",
        "no_department": "路由规则无法确定该任务所属的部门，暂未分配。",
        "complete": "该任务已自动办结。",
        "jump": "该任务已取消，流程已跳转到其他环节。",
        "brought_in": "流程将其分配给了{holder}，但此人已因升级经办过同一业务的“{step}”环节，不符合回避规则。",
    },
    subject="【{{ label }}】{{ name }}（{{ case }}）",
    openings={
        "assigned": "任务“{{ name }}”已分配给{{ holder }}。",
        "reminder": "任务“{{ name }}”{% if is_held %}仍在等待{{ holder }}办理{% else %}尚无人认领{% endif %}。"
        "{% if merged > 1 %}本条合并了 {{ merged }} 次提醒。{% endif %}",
        "overdue": "任务“{{ name }}”已超时{% if not problem %}，"
        "{% if is_held %}当前由{{ holder }}办理{% else %}尚无人认领{% endif %}{% endif %}。",
        "escalated": "任务“{{ name }}”已升级，{% if previous %}由{{ previous }}{% endif %}转交给{{ next }}办理。",
        "unassignable": "{% if problem %}任务“{{ name }}”需要处理。{% else %}"
        "任务“{{ name }}”无法分配：{{ pool }}及其上级部门均无人可以办理。"
        "{% if is_with_person %}当前仍由{{ holder }}办理。{% endif %}{% endif %}",
        "breach": "任务“{{ name }}”由申请人本人（{{ holder }}）办理，不符合回避规则。"
        "{% if facts.to is defined %}已转交给{{ next }}。{% endif %}",
    },
    particulars="{{ problem }}\n业务编号：{{ case }}{% if due %}\n办理期限：{{ due }}{% endif %}",
    digest_subject="【任务汇总】{% for label, count in totals %}{{ label }} {{ count }} 项"
    "{{ '，' if not loop.last }}{% endfor %}",
    digest_text="{{ since }} 以来的任务"
    "{% for label, count in totals %}\n{{ label }}：{{ count }} 项{% endfor %}{% if notices %}\n{% endif %}"
    "{% for n in notices %}\n【{{ n.label }}】{{ n.name }}（{{ n.case }}）{% if n.due %}，期限 {{ n.due }}{% endif %}"
    "{% if n.task.assignee and not n.mine %}，办理人：{{ n.holder }}{% endif %}"
    "{% if n.link and not link %} {{ n.link }}{% endif %}{% endfor %}"
    "{% if more %}\n……另有 {{ more }} 条。{% endif %}",
)

PHRASES: dict[Language, Phrases] = {"en": ENGLISH, "zh": CHINESE}
