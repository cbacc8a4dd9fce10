"""Every question that only reads, as a command, an API call and a page, with what a right answer has in it."""

from typing import NamedTuple
from urllib.parse import quote

OVERDUE_EVERY, BREACH_EVERY = 10, 10_000
CASE = "claim-0000500"  # which is overdue
LIST = "1 s"


class Question(NamedTuple):
    name: str
    command: str | None
    call: str  # under /api/
    page: str | None
    shows: str  # a regular expression for the answer in any of those forms
    target: str = LIST


def questions(tasks: int, task: str, job: str, person: str, pool: str) -> list[Question]:
    """All but the number of tasks are those of CASE."""
    department = pool.rpartition("#")[2]

    def count(every: int) -> str:
        return rf"\b{len(range(0, tasks, every)):,}\b".replace(",", ",?")

    def alike(name: str, command: str, query: str, shows: str = "claim-0") -> Question:
        listed = f"overdue?{query}" if command.startswith("overdue") else f"tasks?{query}"
        call = f"tasks{'/groups' * query.startswith('by=')}?{query}&overdue={command.startswith('overdue')}"
        return Question(name, f"inspect {command}", call, listed, shows)

    case, variables = f"case?key={CASE}", "variables?value=invoice-500"
    findings = rf"(?s)(?i:four.eyes).*?{count(BREACH_EVERY)}.*(?i:overdue).*?{count(OVERDUE_EVERY)}"
    return [
        Question("doctor", "doctor", "doctor?max_age=0", None, findings, "10 s"),
        Question("doctor, within a minute of the last", None, "doctor?max_age=600", "doctor", findings),
        Question("one case", f"inspect process {CASE}", case, case, "invoice-500", "0.2 s"),
        Question("one task", f"explain {task}", f"tasks/{task}/explanation", f"task?id={task}", CASE, ""),
        Question("one job", f"inspect jobs {job}", f"jobs/{job}", None, "chase", ""),
        Question("overview", None, "overview", "overview", count(1)),
        Question("cases", "inspect processes", "cases", "cases", "claim-0"),
        alike("tasks", "tasks", ""),
        alike("tasks of a person", f"tasks --person {person}", f"person={person}", person),
        alike("tasks of a pool", f"tasks --pool {pool}", f"pool={quote(pool)}"),
        alike("tasks by step", "tasks --by step", "by=step", count(1)),
        alike("overdue", "overdue", ""),
        alike("overdue in a department", f"overdue --department {department}", f"department={department}"),
        alike("overdue by department", "overdue --by department", "by=department", department),
        Question("overdue, exported", "inspect overdue --csv", "overdue.csv", None, "claim-0000500", ""),
        Question("variables", "inspect variables", "variables", None, "invoice"),
        Question("variables by value", "inspect variables --value invoice-500", variables, None, CASE),
        Question("jobs", "inspect jobs", "jobs", None, "chase"),
        Question("dead letters", "dead-letters list", "dead-letters", "letters", r'"rows":\[\]|(?i:no dead|nothing)'),
        Question("pools", "directory show", "pools", "pools", r"u\d{4}"),
        Question("people", None, f"directory?search={person}", None, person),
        Question("absences", None, "absences", "absences", r'"total":0|Absences'),
        Question("actions", None, "acts", "audit", r'"rows":\[\]|Nobody has acted'),
        Question("session", None, "session", None, "Shanghai"),
        Question("latency", None, "latency", None, "up_to_seconds"),
    ]
