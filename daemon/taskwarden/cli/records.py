"""Inspection's rows as `inspect` prints them: their own fields, and a few more in words."""

from datetime import tzinfo

from msgspec.structs import asdict

from taskwarden.cli.listings import Record, lateness
from taskwarden.inspection.jobs import Job, repetition
from taskwarden.inspection.phrases import say
from taskwarden.inspection.processes import ProcessRow
from taskwarden.inspection.tasks import TaskRow
from taskwarden.inspection.variables import Variable

PROCESS_FIELDS = (*ProcessRow.__struct_fields__[:-1], "waiting_for")
PROCESS_COLUMNS = ("case_id", "process", "business_key", "started", "at", "since", "waiting_for")
TASK_FIELDS = (*TaskRow.__struct_fields__, "late")
TASK_COLUMNS = ("task_id", "name", "business_key", "with", "department", "created", "due", "late", "remarks")
OVERDUE_COLUMNS = tuple(name for name in TASK_COLUMNS if name != "created")
VARIABLE_COLUMNS = ("instance_id", "business_key", "scope", "name", "type", "content")
JOB_FIELDS = ("job_id", *Job.__struct_fields__, "repeats")
JOB_COLUMNS = ("job_id", "state", "process", "step", "business_key", "due", "retries", "lock", "repeats", "failure")


def process_record(row: ProcessRow, zone: tzinfo) -> Record:
    return asdict(row) | {"at": ", ".join(row.steps), "waiting_for": say(row.waiting, "en", zone)}


def task_record(row: TaskRow, zone: tzinfo) -> Record:
    remarks = {
        f"delegated by {row.owner}": row.delegated,
        f"owned by {row.owner}": row.owner and not row.delegated,
        "suspended": row.suspended,
        "deadline held": row.held,
        "nobody can take it": row.unassignable or row.candidates_left,
        f"paused: {', '.join(row.paused)}": row.paused,
        "waits for room": row.waits_for_room,
        f"offered to {', '.join(row.candidates)}": row.candidates,
    }
    return asdict(row) | {
        "with": f"{row.holder_name} ({row.holder})" if row.holder_name else row.assignee,
        "late": lateness(row.late_seconds, zone),
        "remarks": "; ".join(remark for remark, holds in remarks.items() if holds),
    }


def variable_record(row: Variable) -> Record:
    measured = row.value is None and row.size is not None
    return asdict(row) | {"content": f"({row.size:,} bytes)" if measured else row.value}


def job_record(row: Job, zone: tzinfo) -> Record:
    lock, repeats = row.locked_by, repetition(row)
    if lock and row.locked_until:
        lock += f" until {row.locked_until.astimezone(zone):%Y-%m-%d %H:%M}"
    worded = {"lock": lock, "repeats": repeats and say(repeats, "en", zone), "failure": row.failure}
    return {"job_id": row.id} | asdict(row) | worded
