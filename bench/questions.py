"""All that is asked of a site, as a command, an API call and a page, with what a right answer has in it."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from bench.cases import ZONE
from taskwarden.database import Connection

OVERDUE_EVERY, RARE_EVERY, BREACH_EVERY = 10, 100, 10_000
CASE = "claim-0000500"  # which is overdue
LIST = "1 s"


class Question(NamedTuple):
    name: str
    command: str | None
    call: str | None  # under /api/, unless it begins with a slash
    page: str | None
    shows: str  # a regular expression for the answer in any of those forms
    target: str = LIST
    status: int = 0  # with which the command exits
    body: Mapping[str, str] | None = None  # makes the call a POST


class Facts(NamedTuple):
    tasks: int
    task: str  # this and the next three are those of CASE
    job: str
    person: str
    pool: str
    spare: list[str]  # tasks that are not overdue
    day: str
    decided_that_day: int
    recently: str  # since when about one task in RARE_EVERY was taken from its holder
    taken_since: int


async def read_facts(connection: Connection) -> Facts:
    [row] = await connection.fetch(
        f"""with local as not materialized (
                select at at time zone '{ZONE}' as at, handler from taskwarden.audit where not shadow),
            times as (select (now() at time zone '{ZONE}')::date - 5 as day,
                             date_trunc('minute', now() at time zone '{ZONE}' - interval '3 days') as recently),
            counts as (select count(*) filter (where at::date = day) as decided,
                              count(*) filter (where at >= recently and handler = 'escalate') as taken
                       from local, times)
            select (select count(*) from act_ru_task), t.id_, j.id_, holder, pool,
                   array(select task_id from taskwarden.watch where not counted limit 3),
                   day::text, decided, to_char(recently, 'YYYY-MM-DD"T"HH24:MI'), taken
            from times, counts, act_ru_execution e
            join act_ru_task t on t.proc_inst_id_ = e.id_ join act_ru_timer_job j on j.process_instance_id_ = e.id_
            join taskwarden.watch on task_id = t.id_ collate "C" where e.business_key_ = $1""",
        CASE,
    )
    return Facts(*row)


def questions(facts: Facts) -> list[Question]:
    """Those that only read."""
    return [*_of_the_engine(facts), *_of_our_records(facts)]


def _of_the_engine(facts: Facts) -> list[Question]:
    tasks, task, job, person, pool = facts[:5]
    department = pool.rpartition("#")[2]

    def count(every: int) -> str:
        return _number(len(range(0, tasks, every)))

    def alike(name: str, command: str, query: str, shows: str = "claim-0") -> Question:
        listed = f"overdue?{query}" if command.startswith("overdue") else f"tasks?{query}"
        call = f"tasks{'/groups' * query.startswith('by=')}?{query}&overdue={command.startswith('overdue')}"
        return Question(name, f"inspect {command}", call, listed, shows)

    case, by_key, by_value = f"case?key={CASE}", f"cases?business_key={CASE}", "variables?value=invoice-500"
    findings = rf"(?s)(?i:four.eyes).*?{count(BREACH_EVERY)}.*(?i:overdue).*?{count(OVERDUE_EVERY)}"
    explained = _all_of(CASE, "escalated to", "notice of escalation")
    every_overdue = _lines(1 + len(range(0, tasks, OVERDUE_EVERY)))
    return [
        Question("doctor", "doctor", "doctor?max_age=0", None, findings, "10 s", status=1),
        Question("doctor, within a minute of the last", None, "doctor?max_age=600", "doctor", findings),
        Question("one case", f"inspect process {CASE}", case, case, _all_of("invoice-500", "escalated to"), "0.2 s"),
        Question("one task", f"explain {task}", f"tasks/{task}/explanation", f"task?id={task}", explained, ""),
        Question("one job", f"inspect jobs {job}", f"jobs/{job}", None, "chase", ""),
        Question("overview", None, "overview", "overview", count(1)),
        Question("cases", "inspect processes", "cases", "cases", "claim-0"),
        Question("cases of a key", f"inspect processes --business-key {CASE}", by_key, by_key, r"(?i)waiting for u\d"),
        alike("tasks", "tasks", ""),
        alike("tasks of a person", f"tasks --person {person}", f"person={person}", person),
        alike("tasks of a pool", f"tasks --pool {pool}", f"pool={quote(pool)}"),
        alike("tasks by step", "tasks --by step", "by=step", count(1)),
        alike("overdue", "overdue", ""),
        alike("overdue in a department", f"overdue --department {department}", f"department={department}"),
        alike("overdue by department", "overdue --by department", "by=department", department),
        Question("overdue, exported", "inspect overdue --csv", "overdue.csv", None, every_overdue, ""),
        Question("variables", "inspect variables", "variables", None, "invoice"),
        Question("variables by value", "inspect variables --value invoice-500", by_value, None, CASE),
        Question("jobs", "inspect jobs", "jobs", None, "chase"),
        Question("dead jobs", "inspect jobs --state dead", "jobs?state=dead", None, "The archive refused"),
        Question("check", "check", None, None, _all_of(f"Open tasks: {tasks:,};", "Faults: 0"), ""),
    ]  # fmt: skip


def _of_our_records(facts: Facts) -> list[Question]:
    rare, person, day = facts.tasks // RARE_EVERY, facts.person, f"audit --since {facts.day} --until {facts.day}"
    content, taken = "dead-letters/message-1/content", rf"taken from people since .*: {facts.taken_since:,}\."
    return [
        Question("a day of the audit", day, None, None, _lines(1 + facts.decided_that_day), ""),
        Question("the same as JSON", f"{day} --json", None, None, _lines(2 + facts.decided_that_day), ""),
        Question("shadow report", "shadow-report", None, None, rf"Tasks compared: {rare:,}\n", ""),
        Question("undo, until it asks", f"undo --since {facts.recently}", None, None, taken, status=2),
        Question("dead letters", None, "dead-letters", "letters", "The mailbox is full"),
        Question("all dead letters", "dead-letters list", None, None, _lines(1 + rare)),
        Question("one dead letter", "dead-letters show message-1", content, None, "taskId", ""),
        Question("actions", None, "acts", "audit", "supervisor"),
        Question("metrics", None, "/metrics", None, rf'dead_letters{{kind="delivery"}} {rare // 2}\.0'),
        Question("pools", "directory show", "pools", "pools", r"u\d{4}"),
        Question("people", None, f"directory?search={person}", None, person),
        Question("absences", None, "absences", "absences", r'"total":0|Nobody is away'),
        Question("session", None, "session", None, "Shanghai"),
        Question("latency", None, "latency", None, "up_to_seconds"),
    ]  # fmt: skip


def changes(facts: Facts, url: str) -> list[Question]:
    """Each can be made only once, and in this order. `url` is the database's."""
    person, (first, second, third) = facts.person, facts.spare
    left = facts.tasks // RARE_EVERY - 2

    def change(name: str, command: str | None, shows: str, call: str | None = None, **body: str) -> Question:
        return Question(name, command, call, None, shows, "", body=body)

    return [
        change("init", f"init {url} --timezone {ZONE} --config new.toml", f"Open tasks: {facts.tasks:,};"),
        change("sweep", "sweep", "Tasks 0"),
        change("import the people again", "directory import --people people.csv", "People: "),
        change("escalate", f"trigger {first}", "escalated to", f"tasks/{second}/escalate"),
        change("reassign", None, '"status":"done"', f"tasks/{third}/reassign", to="#auditor#d01"),
        change("retry", "dead-letters retry message-1", 'is done|"error":null', "dead-letters/message-3/retry"),
        change("discard all dead letters", "dead-letters discard --all --yes", rf"discarded: {left:,}\."),
        change("away", f"away {person}", r'is away|"standing":\[{', "absences", person=person),
        change("back", f"back {person}", r'is not away|"standing":\[\]', "absences/end", person=person),
        change("pause", "pause", "Paused: all"),
        change("undo", f"undo --since {facts.recently} --yes", r"Given back: (\S+) of \1\."),
        change("resume", "resume", "Nothing is paused"),
    ]


def _number(count: int) -> str:
    return rf"\b{count:,}\b".replace(",", ",?")


def _lines(count: int) -> str:
    return rf"\A(?:.*+\n){{{count}}}\Z"


def _all_of(*parts: str) -> str:
    return r"(?s)\A" + "".join(f"(?=.*{part})" for part in parts)
