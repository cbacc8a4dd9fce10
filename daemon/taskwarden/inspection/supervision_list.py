"""The overdue list as a supervisor passes it round: headed in their language, and fit for a spreadsheet."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime, tzinfo

from taskwarden.inspection.inspector import Inspector
from taskwarden.inspection.tasks import TaskRow, Tasks
from taskwarden.model.notices import Language
from taskwarden.model.spreadsheets import csv_chunks

ROWS_AT_ONCE = 50

_HEADINGS = (
    ("Task", "任务"), ("Business key", "业务编号"), ("Process", "流程"), ("Holder id", "办理人工号"),
    ("Holder", "办理人"), ("Department", "部门"), ("Created", "创建时间"), ("Due", "办理期限"),
    ("Hours late", "超时小时数"), ("Task id", "任务 ID"), ("Case id", "流程实例 ID"),
)  # fmt: skip


def supervision_csv(inspector: Inspector, question: Tasks, language: Language) -> AsyncIterator[bytes]:
    zone = inspector.site.zone

    async def portions() -> AsyncIterator[list[tuple[object, ...]]]:
        async for rows in inspector.stream(question):
            for start in range(0, len(rows), ROWS_AT_ONCE):
                yield [_cells(row, zone) for row in rows[start : start + ROWS_AT_ONCE]]
                await asyncio.sleep(0)  # allocation shares this event loop

    return csv_chunks([heading[language == "zh"] for heading in _HEADINGS], portions(), zone)


def _cells(row: TaskRow, zone: tzinfo) -> tuple[object, ...]:
    return (
        row.name, row.business_key, row.process, row.assignee, row.holder_name, row.department_name or row.department,
        _local(row.created, zone), _local(row.due, zone), round((row.late_seconds or 0) / 3600, 1),
        row.task_id, row.case_id,
    )  # fmt: skip


def _local(moment: datetime | None, zone: tzinfo) -> datetime | None:
    """With an offset, a spreadsheet would not take it for a time."""
    return moment.astimezone(zone).replace(tzinfo=None) if moment else None
