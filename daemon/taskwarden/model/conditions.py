"""A rule's `when`: a CEL expression over a task and its variables."""

import re
from functools import cache
from typing import Any

from taskwarden.model.errors import Rejected
from taskwarden.model.sections import unknown_name
from taskwarden.model.tasks import Task

_TASK_FACTS = ("name", "process", "step", "tenant", "business_key", "assignee", "priority", "created", "due")
_TASK_FACT = re.compile(r"""(?<![\w."'])task\.(\w+)""")
_NAMES = ("task", "variables")
_CEL_TYPES = {"int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"}


@cache
def compiled(source: str) -> Any:
    """Raises ValueError for an expression that could never work."""
    import cel  # takes half a second, and most sites have no condition

    try:
        program = cel.compile(source)
    except ValueError as error:
        raise ValueError(f"not a CEL expression: {str(error).splitlines()[0]}") from None
    # CEL compiles an unknown name, and it would then fail on every task.
    for name in program.variables():
        if name not in _NAMES and name not in _CEL_TYPES and f"({name}," not in source.replace(" ", ""):
            raise ValueError(f"{unknown_name('name', name, _NAMES)} (a process variable is variables.{name})")
    for name in _TASK_FACT.findall(source):
        if name not in (known := (*_TASK_FACTS, "role", "department")):
            raise ValueError(unknown_name("property of a task", name, known))
    return program


def holds(source: str, task: Task) -> bool:
    role, department = task.pool or (None, None)
    facts = {name: getattr(task, name) for name in _TASK_FACTS} | {"role": role, "department": department}
    # One that CEL cannot hold, such as a huge number, must not fail a condition that is about another.
    variables = {name: value for name, value in task.variables.items() if name in source}
    try:
        result = compiled(source).execute({"task": facts, "variables": variables})
    except KeyError:
        return False  # the task has no such variable
    except Exception:
        if any(facts[name] is None for name in _TASK_FACT.findall(source)):
            return False  # nor this property
        raise
    if not isinstance(result, bool):
        raise Rejected(f"The condition {source!r} gives neither true nor false.")
    return result
