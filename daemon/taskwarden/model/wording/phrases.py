"""What the audit's actions and reasons, and the units of time, are called: in English, then in Chinese."""

from typing import TypeAlias

Bilingual: TypeAlias = tuple[str, str]

ACTIONS: dict[str, Bilingual] = {
    "assign": ("assigned to {became}", "分配给{became}"),
    "escalate": ("escalated to {became}", "升级给{became}"),
    "set_due": ("due date set to {became}", "办理期限设为 {became}"),
    "set_priority": ("priority set to {became}", "优先级设为 {became}"),
    "call": ("call {became} sent", "发出调用 {became}"),
    "complete": ("completed automatically", "自动办结"),
    "jump": ("cancelled, and its case moved to step {became}", "取消任务，流程跳转到“{became}”环节"),
    "confirm": ("carried out by the engine", "引擎已执行"),
    "abandon": ("not carried out", "未执行"),
    "sql": ("statement run", "执行语句"),
    "wait": ("left waiting", "暂不分配"),
    "refuse": ("order refused", "拒绝指令"),
    "remind": ("reminded {told}", "催办{told}"),
    "notify": ("told {told}", "通知{told}"),
    "stay": ("not escalated", "不升级"),
    "skip": ("nothing done", "不作处理"),
    "hold": ("deadline held", "暂缓超时处理"),
    "release": ("deadline released", "恢复超时处理"),
    "breach": ("four eyes breached", "违反回避规则"),
    "leave": ("left with its holder", "保留原办理人"),
    "skip_rule": ("a rule was passed over", "跳过一条规则"),
    "report": ("told the administrators", "通知管理员"),
}
ESCALATIONS: dict[str, Bilingual] = {
    "to_manager": ("{occasion}, so it goes to the manager", "{occasion}，转交上级"),
    "to_pool": ("{occasion}, so it goes to the policy's pool", "{occasion}，转交策略指定的岗位"),
    "to_person": ("{occasion}, so it goes to the person whom the policy names", "{occasion}，转交策略指定的人员"),
}
REASONS: dict[str, Bilingual] = ESCALATIONS | {
    "allocated": ("next in {pool} by {strategy}", "按{strategy}，在{pool}中轮到此人"),
    "unassignable": ("nobody can take it in {pool} or above", "{pool}及其上级部门均无人可以办理"),
    "substituted": (
        "stands in for {for}, who is next in {pool} by {strategy}",
        "按{strategy}，在{pool}中轮到{for}，由此人代理",
    ),
    "same_person": ("had this step before it was sent back", "退回前由此人办理本环节"),
    "no_room": (
        "everyone who could take it in {pool} holds {capacity} or more",
        "{pool}中可以办理的人员在办任务均已达到 {capacity} 项",
    ),
    "no_department": ("the directory has no department for what its route goes by", "名录中没有路由规则所依据的部门"),
    "before_route": ("it was created before the route went live", "任务创建于路由规则生效之前"),
    "creation_in_doubt": ("the time of its creation is in doubt", "任务的创建时间存疑"),
    "may_have_moved": ("it may have been claimed or passed on", "任务可能已被认领或转交"),
    "named_signer": ("the application named this signer", "会签人由应用指定"),
    "condition_failed": ("the condition {when} fails here: {cause}", "条件 {when} 在此任务上出错：{cause}"),
    "breach": ("{holder} had it, and {why}", "办理人{holder}{why}"),
    "applicant_had_it": ("{holder} may not approve their own case", "{holder}是本业务的申请人"),
    "nowhere_to_go": ("it has no pool, and {holder} has no manager", "任务没有人员池，{holder}也没有可以接手的上级"),
    "undone": ("an operator undid what Taskwarden had done", "操作员撤销了此前的自动改派"),
    "holder_left": ("{holder} has left", "{holder}已离职"),
    "holder_away": ("{holder} is away for long", "{holder}长期不在岗"),
    "refused": ("{cause}", "{cause}"),
    # An operator's reassignment
    "reassigned": ("an operator reassigned it", "由操作员改派"),
    "reassigned_with_note": ("an operator reassigned it ({note})", "由操作员改派（{note}）"),
    "cannot_take": ("{to} cannot take it", "{to}无法接手"),
    "no_such_pool": ("nobody is in {to}", "{to}没有成员"),
    "moved_meanwhile": ("it has changed hands meanwhile", "办理人已发生变化"),
    # Why a person was passed over
    "started_case": ("started the case", "是本业务的发起人"),
    "applicant": ("is the applicant", "是申请人"),
    "lacks_skills": ("lacks a skill", "缺少所需技能"),
    "full": ("holds {load} already", "已有 {load} 项在办任务"),
    "held_step": ("has or had step {step}", "经办本业务的“{step}”环节"),
    "may_have_held_step": ("may have completed step {step}", "可能办理了本业务的“{step}”环节"),
    "needed_later": ("alone can take a later step", "是后续环节唯一的办理人"),
    "owns_step": ("owns step {step}", "是本业务“{step}”环节的委派人"),
    "took_part": ("took part in the case", "参与过本业务"),
    "other_tenant": ("belongs to another tenant", "属于其他租户"),
    "unknown": ("is not in the directory", "不在名录中"),
    "inactive": ("has left", "已离职"),
    "absent": ("is absent", "不在岗"),
    "escalated_from": ("had it before it was escalated", "是升级前的办理人"),
    # Deadlines
    "deadline_given": ("policy {policy} gives it a deadline", "策略 {policy} 规定了办理期限"),
    "deadline_recomputed": ("policy {policy} or its calendar now gives this date", "按策略 {policy} 及其日历重新计算"),
    "deadline_paused": ("the time for which it was suspended does not count", "挂起的时间不计入期限"),
    "passed_before_policy": ("it had passed before these settings went live", "本设置生效前即已超时"),
    "released": ("an operator asked for it", "应操作员要求"),
    # The steps of a ladder
    "step": ("{occasion}", "{occasion}"),
    "nobody_to_remind": ("{occasion}, but nobody has it who could be reminded", "{occasion}，但没有可以催办的办理人"),
    "already_there": ("{occasion}, but it is with {to} already", "{occasion}，但任务已在{to}处"),
    "delegated": ("{occasion}, but it is delegated", "{occasion}，但任务正在委派中"),
    "parked": ("{occasion}, but it waits for an added signer", "{occasion}，但任务正在等待加签"),
    "applicants_own": ("{occasion}, but it is the applicant's own step", "{occasion}，但这是申请人本人的环节"),
    "other_copy": (
        "{occasion}, but any one may sign, and another copy escalates",
        "{occasion}，但或签只升级其中一个任务",
    ),
    "no_manager": ("{occasion}, but no manager can take it", "{occasion}，但没有可以接手的上级"),
    "person_unfit": ("{occasion}, but {to} cannot take it", "{occasion}，但{to}无法接手"),
    "empty_pool": (
        "{occasion}, but nobody can take it in {to} or above",
        "{occasion}，但{to}及其上级部门均无人可以接手",
    ),
    "brought_in": (
        "{holder} has it, and was given step {step} of this case by an escalation",
        "办理人{holder}曾因升级经办本业务的“{step}”环节",
    ),
    "no_step": ("{occasion}, but it is no step of the model", "{occasion}，但该任务不是流程模型中的环节"),
    # What came of a change by REST
    "engine_answered": ("it accepted the call", "调用成功"),
    "row_shows_it": ("the task shows the change", "任务已显示该变更"),
    "paused": ("an operator paused the work first", "操作员已先暂停处理"),
    "task_changed": ("someone changed the task first", "任务已先被他人改动"),
    "task_ended": ("the task ended first", "任务已先行结束"),
    "dealt_with": ("someone has dealt with the task meanwhile", "其间已有人处理该任务"),
    "no_longer_fit": ("the person could no longer take it", "该人员已无法接手"),
    "call_failed": ("the call failed: {cause}", "调用失败：{cause}"),
    "rest_removed": ("the settings no longer name a REST API", "设置中已没有 REST API"),
    # Why a trigger did nothing
    "no_policy": ("no policy covers it", "没有适用的策略"),
    "no_escalation_left": ("policy {policy} has no escalation left", "策略 {policy} 的升级步骤已用完"),
    "deadlines_off": ("deadlines are switched off for it", "该任务未启用期限管理"),
    "suspended": ("it is suspended", "任务已挂起"),
    "clock_untrusted": ("this machine's clock is far from the database's", "本机时钟与数据库相差过大"),
}
OCCASIONS: dict[str, Bilingual] = {
    "triggered": ("it was triggered", "经手动触发"),
    "timer": ("the model's timer {timer} fired", "流程模型的定时器 {timer} 触发"),
    "due": ("its time is up", "办理期限已到"),
    "share": ("{share} of its time has gone", "办理时限已过 {share}"),
    "+": ("it is {length} past its deadline", "已超时 {length}"),
    "-": ("it is {length} before its deadline", "距办理期限还有 {length}"),
}
DEPARTMENT_SOURCES: dict[str, Bilingual] = {
    "starter": ("the starter", "发起人"),
    "applicant": ("the applicant", "申请人"),
    "assignee": ("the person whom the application chose", "应用指定的办理人"),
    "previous": ("the last step's holder", "上一环节的办理人"),
}
STRATEGIES: dict[str, Bilingual] = {
    "round_robin": ("round robin", "轮流分配"),
    "least_recent": ("longest time without a task", "最久未分配者优先"),
    "least_loaded": ("fewest open tasks", "在办任务最少者优先"),
    "weighted": ("weight", "权重分配"),
}
UNITS = {"year": "年", "month": "个月", "week": "周", "day": "天", "hour": "小时", "minute": "分钟", "second": "秒"}
