"""The sentences of a case's waits and of the doctor, in English and then in Chinese."""

from typing import NamedTuple

SENTENCES = {
    # What a case is waiting for
    "waits_suspended": (
        "Process {process} is suspended, and waits to be activated.",
        "流程 {process} 已挂起，等待激活。",
    ),
    "waits_dead_job": (
        "Stuck at {step}: job {job_id} failed and has no retries left ({error}).",
        "卡在 {step}：作业 {job_id} 执行失败，重试次数已用完（{error}）。",
    ),
    "waits_unassignable": (
        "Stuck at “{task}”: nobody in {pool} or above can take it.",
        "卡在“{task}”：{pool} 及其上级部门无人可以办理。",
    ),
    "waits_no_department": (
        "Stuck at “{task}”: its route cannot tell which department it belongs to.",
        "卡在“{task}”：路由规则无法确定其所属部门。",
    ),
    "waits_parked": (
        "“{task}” waits for another task, as a signer has been added.",
        "“{task}”因加签正在等待其他任务。",
    ),
    "waits_holder_left": (
        "Stuck at “{task}”: it is with {who}, who has left.",
        "卡在“{task}”：办理人 {who} 已离职。",
    ),
    "waits_holder_unknown": (
        "Stuck at “{task}”: it is with {who}, who is not in the directory.",
        "卡在“{task}”：办理人 {who} 不在人员名录中。",
    ),
    "waits_offered_to_nobody": (
        "Stuck at “{task}”: it has no assignee and no candidates.",
        "卡在“{task}”：既没有办理人，也没有候选人。",
    ),
    "waits_candidates_left": (
        "Stuck at “{task}”: it is offered only to people who have left or are not in the directory: {candidates}.",
        "卡在“{task}”：候选人 {candidates} 均已离职或不在人员名录中。",
    ),
    "waits_paused": (
        "{wait} Taskwarden's work on it is paused ({names}) until `taskwarden resume`.",
        "{wait}Taskwarden 对该任务的处理已暂停（{names}），运行 `taskwarden resume` 后恢复。",
    ),
    "waits_late_timer": (
        "Stuck at {step}: timer {job_id} was due at {due}, and the engine has not run it.",
        "卡在 {step}：定时器 {job_id} 应于 {due} 触发，但引擎尚未执行。",
    ),
    "waits_job_retry": (
        "Waiting at {step} for job {job_id} to be tried again at {due} ({error}); retries left: {retries}.",
        "在 {step} 等待作业 {job_id} 于 {due} 重试（{error}），还可重试 {retries} 次。",
    ),
    "waits_holder_absent": (
        "Waiting for {who}, who is absent, to do “{task}”.",
        "等待 {who} 办理“{task}”，此人目前不在岗。",
    ),
    "waits_overdue": (
        "Waiting for {who} to do “{task}”, which was due at {due}.",
        "等待 {who} 办理“{task}”，已于 {due} 到期。",
    ),
    "waits_delegate": (
        "Waiting for {who} to do “{task}” on behalf of {owner}.",
        "等待 {who} 办理 {owner} 委托的“{task}”。",
    ),
    "waits_holder": ("Waiting for {who} to do “{task}”.", "等待 {who} 办理“{task}”。"),
    "waits_pool": (
        "Waiting for “{task}” to be given to someone in {pool}.",
        "等待将“{task}”分配给 {pool} 的人员。",
    ),
    "waits_room": (
        "Waiting for someone in {pool} to have room for “{task}”.",
        "{pool} 的人员均已满负荷，“{task}”正在排队。",
    ),
    "waits_claim": ("Waiting for one of {candidates} to claim “{task}”.", "等待 {candidates} 签收“{task}”。"),
    "waits_running_job": (
        "Waiting at {step} for job {job_id}, which executor {owner} has taken.",
        "在 {step} 等待作业 {job_id} 完成，执行器 {owner} 已领取。",
    ),
    "waits_ready_job": (
        "Waiting at {step} for the engine's executor to take job {job_id}.",
        "在 {step} 等待引擎的执行器领取作业 {job_id}。",
    ),
    "waits_external_job": (
        "Waiting at {step} for an external worker to do job {job_id}.",
        "在 {step} 等待外部程序完成作业 {job_id}。",
    ),
    "waits_event": ("Waiting at {step} for the {type} “{name}”.", "在 {step} 等待事件“{name}”（{type}）。"),
    "waits_timer": ("Waiting at {step} for a timer that is due at {due}.", "在 {step} 等待定时器于 {due} 触发。"),
    "waits_step": (
        "Waiting at {step} for the application to trigger it.",
        "在 {step} 等待业务系统触发。",
    ),
    "waits_bare": (
        "Standing at {step} with no task, job or event: the application has to move it on. Was its job deleted?",
        "停在 {step}，没有任务、作业或事件，只能由业务系统推动。其作业是否已被删除？",
    ),
    "waits_join": (
        "Waiting at {step} for other branches, of which none is running.",
        "在 {step} 等待其他分支汇合，但已没有分支在运行。",
    ),
    "waits_branches": ("Waiting at {step} for the other branches.", "在 {step} 等待其他分支汇合。"),
    "waits_nothing": (
        "Nothing was found that would move it on: no task, job, timer or event.",
        "没有发现能推动它的任务、作业、定时器或事件。",
    ),
    # A timer's repeats
    "repeats": ("every {every}; times left: {times}", "每{every}一次，还剩 {times} 次"),
    "repeats_until": ("every {every}, until {until}", "每{every}一次，直到 {until}"),
    "repeats_for_ever": ("every {every}, without end", "每{every}一次，不限次数"),
    "repeats_by_schedule": ("on the schedule {schedule}", "按计划 {schedule} 重复"),
    # A breach of four eyes
    "started_case": ("{person} started the case", "{person} 是发起人"),
    "applicant": ("{person} is the applicant", "{person} 是申请人"),
    "held_step": ("{person} also has or had step {step}", "{person} 还经办了环节 {step}"),
    "owns_step": ("{person} also owns step {step}", "{person} 还是环节 {step} 的委托人"),
    "took_part": ("{person} took part in the case before", "{person} 此前参与过该流程"),
    # What the doctor could not examine
    "skipped_no_directory": (
        "Holders were not checked, as the directory is empty.",
        "人员名录为空，未检查办理人。",
    ),
    "skipped_no_schema": (
        "Holders, pools, notices and our own dead letters were not checked, as they need our own tables.",
        "缺少 Taskwarden 自己的表，未检查办理人、人员池、通知和死信。",
    ),
    "skipped_no_jobs": (
        "Jobs were not checked, as no job table can be read.",
        "没有可读取的作业表，未检查作业。",
    ),
    "sampled_pools": (
        "Of the tasks that wait for a pool, only the oldest {most} were examined.",
        "等待分配的任务较多，只检查了最早的 {most} 个。",
    ),
    "huge_cases": (
        "These cases have over {most} tasks, and were not examined for four eyes: {cases}.",
        "以下流程的任务超过 {most} 个，未检查回避规则：{cases}。",
    ),
    "sampled_four_eyes": (
        "Of the cases in which someone appears twice, only {most} were examined for four eyes.",
        "同一人多次出现的流程较多，只对其中 {most} 个检查了回避规则。",
    ),
}


class Diagnosis(NamedTuple):
    title: tuple[str, str]
    cause: tuple[str, str]
    remedy: tuple[str, str]


_EXECUTOR = (
    "Check that the engine's async executor is switched on and has free threads, and that engine.timezone is right.",
    "请确认引擎的异步执行器已开启且有空闲线程，并确认 engine.timezone 设置正确。",
)
_DAEMON = (
    "Check that `taskwarden run` is running, and read its log.",
    "请确认 `taskwarden run` 正在运行，并查看其日志。",
)
_RUN_THIS = ("Have an administrator run the statements below.", "请数据库管理员执行下列语句。")

FINDINGS = {
    "holder_left": Diagnosis(
        ("Tasks with people who have left", "任务的办理人已离职"),
        ("The directory says that these holders have left: {people}.", "人员名录显示以下办理人已离职：{people}。"),
        (
            "Give each task to someone else, or to a pool as #role#department.",
            "请将这些任务改派给他人，或改派给人员池（#角色#部门）。",
        ),
    ),
    "holder_unknown": Diagnosis(
        ("Tasks with unknown assignees", "任务的办理人不在名录中"),
        ("These assignees are neither in the directory nor pools: {people}.", "以下办理人不在人员名录中：{people}。"),
        (
            "Add them to the directory, or reassign their tasks and mend the model that named them.",
            "请将其加入人员名录，或改派任务并修正指定了他们的流程模型。",
        ),
    ),
    "unassignable": Diagnosis(
        ("Tasks that nobody can take", "无人可以办理的任务"),
        (
            "In {pools} and above, nobody has the role, or all who have it are absent, barred or gone.",
            "{pools} 及其上级部门中无人担任该角色，或担任者均不在岗、须回避或已离职。",
        ),
        (
            "Give someone the role in the directory, or end an absence. The tasks are then given out at once.",
            "请在人员名录中为他人添加该角色，或结束某人的请假，任务随即会被分配。",
        ),
    ),
    "no_department": Diagnosis(
        ("Tasks whose department cannot be told", "无法确定部门的任务"),
        (
            "Their route takes the department from a person who has none in the directory, or from a variable that"
            " names none.",
            "其路由规则所依据的人员不在名录中或没有部门，或所依据的变量不是已知的部门。",
        ),
        (
            "Add the person or the department to the directory, mend the variable, or assign the tasks by hand.",
            "请在人员名录中补充该人员或部门、修正变量，或手动指派这些任务。",
        ),
    ),
    "offered_to_nobody": Diagnosis(
        ("Tasks that are offered to nobody", "没有办理人和候选人的任务"),
        (
            "They have no assignee and no candidates, the oldest since {since}.",
            "这些任务既没有办理人也没有候选人，最早的创建于 {since}。",
        ),
        (
            "Assign them, and give their step an assignee or candidates in the model.",
            "请指派这些任务，并在流程模型中为该环节设置办理人或候选人。",
        ),
    ),
    "candidates_left": Diagnosis(
        ("Tasks whose candidates have all left", "候选人均已离职的任务"),
        (
            "Nobody can claim them, as their candidates have left or are not in the directory, such as: {people}.",
            "这些任务的候选人均已离职或不在人员名录中，无人可以签收，例如：{people}。",
        ),
        (
            "Give each task to someone, or to a pool as #role#department, and mend the model that named them.",
            "请将这些任务指派给他人或人员池（#角色#部门），并修正指定了这些候选人的流程模型。",
        ),
    ),
    "not_allocated": Diagnosis(
        ("Tasks that should have been given out", "应当分配却未分配的任务"),
        (
            "Someone could take them, yet they wait for a pool; the oldest was created at {since}.",
            "有人可以办理，但这些任务仍在等待分配，最早的创建于 {since}。",
        ),
        _DAEMON,
    ),
    "overdue": Diagnosis(
        ("Overdue tasks", "超期任务"),
        ("They are still open; the earliest deadline was {since}.", "这些任务仍未办结，最早的已于 {since} 到期。"),
        (
            "List them with `taskwarden inspect overdue`; `taskwarden trigger TASK` escalates one now.",
            "可用 `taskwarden inspect overdue` 查看清单，用 `taskwarden trigger TASK` 立即升级。",
        ),
    ),
    "deadline_held": Diagnosis(
        ("Held deadlines", "暂缓处理的期限"),
        (
            "They had passed before their policy went live, so nothing is done about them.",
            "这些期限在策略生效前就已过期，因此未作处理。",
        ),
        ("Release them with `taskwarden sweep --escalate-overdue`.", "请运行 `taskwarden sweep --escalate-overdue`。"),
    ),
    "deadline_provisional": Diagnosis(
        ("Provisional deadlines", "暂定的期限"),
        ("They were counted across a year whose holidays are not known.", "计算这些期限时，所跨年份的节假日尚未确定。"),
        (
            "Add that year's holidays to the calendar, and they are computed again.",
            "请在日历中补充该年的节假日，期限会重新计算。",
        ),
    ),
    "condition_failed": Diagnosis(
        ("A condition that fails on some tasks", "在部分任务上出错的条件"),
        (
            "The condition {when} cannot be evaluated on them ({error}), so its rule is passed over.",
            "条件 {when} 无法在这些任务上求值（{error}），该规则已被跳过。",
        ),
        (
            "Mend the tasks' variables, or have the condition convert them, as with double() or string().",
            "请修正任务的变量，或在条件中用 double()、string() 等进行转换。",
        ),
    ),
    "four_eyes_open": Diagnosis(
        ("Open tasks that breach four eyes", "违反回避规则的在办任务"),
        (
            "At step {step} of {process}, the holder is barred. In the first, {why}.",
            "流程 {process} 的环节 {step} 由应当回避的人办理。例如：{why}。",
        ),
        (
            "Reassign them before they are completed. If the model means it so, add the step to four_eyes.lifted.",
            "请在办结前改派。如属流程本意，请将该环节加入 four_eyes.lifted。",
        ),
    ),
    "four_eyes_done": Diagnosis(
        ("Completed tasks that breached four eyes", "违反回避规则的已办任务"),
        (
            "In cases that are still running, a barred person completed step {step} of {process}. In the first, {why}.",
            "在尚未结束的流程 {process} 中，环节 {step} 由应当回避的人办结。例如：{why}。",
        ),
        (
            "Have someone else review them. If the model means it so, add the step to four_eyes.lifted.",
            "请安排他人复核。如属流程本意，请将该环节加入 four_eyes.lifted。",
        ),
    ),
    "dead_jobs": Diagnosis(
        ("Engine jobs with no retries left", "引擎的死信作业"),
        ("They failed with: {error}", "失败原因：{error}"),
        (
            "Read the trace with `taskwarden inspect jobs ID`, mend the cause, and run `taskwarden jobs retry ID`.",
            "请用 `taskwarden inspect jobs ID` 查看堆栈，排除原因后运行 `taskwarden jobs retry ID`。",
        ),
    ),
    "dead_jobs_other": Diagnosis(
        ("Further engine jobs with no retries left", "其他原因的引擎死信作业"),
        ("They have rarer causes, such as: {error}", "这些作业的失败原因较少见，例如：{error}"),
        (
            "List them with `taskwarden inspect jobs --state dead`.",
            "可用 `taskwarden inspect jobs --state dead` 查看清单。",
        ),
    ),
    "jobs_old": Diagnosis(
        ("Jobs that no executor takes", "无执行器领取的作业"),
        ("They are ready to run, the oldest since {since}.", "这些作业已可执行，最早的自 {since} 起一直在等待。"),
        _EXECUTOR,
    ),
    "jobs_growing": Diagnosis(
        ("A growing backlog of jobs", "作业积压正在增加"),
        (
            "The jobs that wait for an executor rose from {before} to {count} in {within}.",
            "等待执行的作业在{within}内从 {before} 个增加到 {count} 个。",
        ),
        _EXECUTOR,
    ),
    "locks_expired": Diagnosis(
        ("Jobs whose locks have expired", "锁已过期的作业"),
        (
            "An executor, such as {owner}, took them and never finished. The oldest lock expired at {since}.",
            "执行器（如 {owner}）领取后未能完成，最早的锁已于 {since} 过期。",
        ),
        (
            "A running async executor frees such locks within minutes: start one, or look for a thread that hangs.",
            "异步执行器运行时会在几分钟内释放这些锁：请启动执行器，或排查卡住的线程。",
        ),
    ),
    "timers_late": Diagnosis(
        ("Engine timers long past due", "早已到期的引擎定时器"),
        ("The engine has not run them; the oldest was due at {since}.", "引擎尚未执行，最早的应于 {since} 触发。"),
        _EXECUTOR,
    ),
    "variables_large": Diagnosis(
        ("Large serialized variables", "过大的序列化变量"),
        (
            "The engine reads such a value whole whenever it is used. The largest has {size} bytes. Names: {names}.",
            "引擎每次使用都要完整读取这些值，最大的有 {size} 字节。变量名：{names}。",
        ),
        (
            "Keep such data in the application, and only its key in the process.",
            "请将这类数据保存在业务系统中，流程里只保留其编号。",
        ),
    ),
    "tables_missing": Diagnosis(
        ("Missing engine tables", "引擎缺少数据表"),
        ("The engine needs these tables: {tables}.", "引擎需要以下数据表：{tables}。"),
        (
            "Restore them from a backup, or with the engine's own schema scripts.",
            "请从备份恢复，或用引擎自带的建表脚本重建。",
        ),
    ),
    "tables_denied": Diagnosis(
        ("Tables that our role may not read", "无权读取的数据表"),
        ("Nothing in these was examined: {tables}.", "以下数据表未能检查：{tables}。"),
        _RUN_THIS,
    ),
    "schema_missing": Diagnosis(
        ("Taskwarden's own tables are missing or of another version", "Taskwarden 自己的表不存在或版本不符"),
        ("The daemon cannot start without them.", "缺少这些表，守护进程无法启动。"),
        ("Run `taskwarden migrate`.", "请运行 `taskwarden migrate`。"),
    ),
    "indexes_wanted": Diagnosis(
        ("Indexes worth adding", "建议添加的索引"),
        (
            "Searches by these columns read the whole of a large table: {columns}.",
            "按以下列查询需要扫描整张大表：{columns}。",
        ),
        _RUN_THIS,
    ),
    "paused": Diagnosis(
        ("Work that is paused", "已暂停的工作"),
        (
            "The brake is on for: {names}. `taking` pauses by itself at the hourly limit.",
            "以下工作已暂停：{names}。达到每小时上限时，`taking` 会自动暂停。",
        ),
        ("Mend the cause, and then run `taskwarden resume`.", "请先排除原因，再运行 `taskwarden resume`。"),
    ),
    "outbox_stuck": Diagnosis(
        ("Notices and calls that are not going out", "未能发出的通知和调用"),
        (
            "They wait for channel {channel}, the oldest since {since}. Cause: {error}",
            "它们在等待通道 {channel}，最早的始于 {since}。原因：{error}",
        ),
        (
            "Try the channel with `taskwarden check`, and see that `taskwarden run` is running.",
            "请用 `taskwarden check` 检查通道，并确认 `taskwarden run` 正在运行。",
        ),
    ),
    "dead_letters": Diagnosis(
        ("Work that Taskwarden gave up on", "Taskwarden 的死信"),
        ("These dead letters are of kind {kind}. One's cause: {error}", "这些死信的类型为 {kind}。原因之一：{error}"),
        (
            "Read one with `taskwarden dead-letters show ID`, mend the cause, and then retry or discard it.",
            "请用 `taskwarden dead-letters show ID` 查看，排除原因后重试或丢弃。",
        ),
    ),
    "daemon_behind": Diagnosis(
        ("Taskwarden's timers are not firing", "Taskwarden 的定时器未触发"),
        ("These tasks were due for a look, the first at {since}.", "这些任务早该得到处理，最早的应在 {since}。"),
        _DAEMON,
    ),
    "task_locked": Diagnosis(
        ("Tasks that cannot be changed", "无法变更的任务"),
        (
            "Since {since}, a transaction has held these tasks, or others of their cases.",
            "自 {since} 起，有事务一直锁定这些任务或同一流程中的其他任务。",
        ),
        (
            "Find it in pg_stat_activity by its xact_start, and end it. Taskwarden then goes on by itself.",
            "请在 pg_stat_activity 中按 xact_start 找到该事务并结束它，Taskwarden 随后会自行继续。",
        ),
    ),
    "timezone_wrong": Diagnosis(
        ("The engine's time zone is not the one that is set", "引擎时区与设置不符"),
        (
            "Fresh tasks do not fit {zone}, so deadlines are held and the times here are off.",
            "新任务的时间与 {zone} 不符，因此期限已暂缓处理，此处的时间也有偏差。",
        ),
        (
            "Set engine.timezone to the zone of the engine's JVM; `taskwarden check` suggests one.",
            "请将 engine.timezone 设为引擎 JVM 的时区，`taskwarden check` 会给出建议。",
        ),
    ),
    "directory_failing": Diagnosis(
        ("The directory is not being synced", "人员名录同步失败"),
        ("The last sync failed: {error}", "最近一次同步失败：{error}"),
        (
            "Mend its source, and run `taskwarden directory sync`.",
            "请修复数据源，然后运行 `taskwarden directory sync`。",
        ),
    ),
    "check_failed": Diagnosis(
        ("A check that could not finish", "未能完成的检查"),
        ("The check of {check} failed: {error}", "检查 {check} 失败：{error}"),
        (
            "Try again when the database is less busy, or with a longer --time-limit.",
            "请在数据库空闲时重试，或用 --time-limit 延长时限。",
        ),
    ),
}
