"""A rule's `when`: a CEL expression over a task, its variables and its starter."""

import re
from contextvars import ContextVar
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from taskwarden.model.people import Person
from taskwarden.model.sections import unknown_name
from taskwarden.model.tasks import Task

_TASK_FACTS = ("name", "process", "step", "tenant", "business_key", "assignee", "priority", "created", "due")
_PROPERTIES = {"task": (*_TASK_FACTS, "role", "department"), "starter": ("id", "department", "roles")}
_PROPERTY = re.compile(r"""(?<![\w."'])(task|starter)\.(\w+)""")
_NAMES = ("task", "variables", "starter")
_CEL_TYPES = {"int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"}

_TEXT = r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' """
_VARIABLE = rf"(?<![\w.])variables(?:\.\w+|\[\s*(?:{_TEXT})\s*\])(?![\w.\[(])"
_OPERAND = re.compile(rf"({_VARIABLE}) | {_TEXT}", re.VERBOSE)
# Only a number makes sense on the other side of these.
_SIGN, _ORDER = r"(?:[<>]=?|[=!]=|[-+])", r"[<>]=?"
_NUMBER_FOLLOWS = re.compile(rf"\s*(?:(?:{_SIGN}|in\s*\[)\s*-?\.?\d|[-*/%]|{_ORDER}\s*(?:variables|task\.priority))")
_NUMBER_PRECEDES = re.compile(
    rf"(?:(?<![\w.])[\d.]+\s*{_SIGN}|[-*/%]|(?:variables(?:\.\w+|\[[^\]]*\])|task\.priority)\s*{_ORDER})\s*\Z"
)
_NUMBER = re.compile(r"\s*[-+]?\d{1,18}(\.\d{1,18})?\s*")
_KINDS = {bool: "a truth value", int: "a whole number", float: "a fraction", str: "text", datetime: "a time"}

FAILURES: ContextVar[dict[str, str]] = ContextVar("failures")
"""Whoever sets this hears of each condition that fails on a task's data: its source, and a cause with no value."""


class _Condition(NamedTuple):
    program: Any
    properties: list[tuple[str, str]]


@cache
def compiled(source: str) -> _Condition:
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
    for owner, name in (properties := _PROPERTY.findall(source)):
        if name not in _PROPERTIES[owner]:
            raise ValueError(unknown_name(f"property of a {owner}", name, _PROPERTIES[owner]))
    return _Condition(cel.compile(_OPERAND.sub(_as_number_if_meant, source)), properties)


def _as_number_if_meant(operand: re.Match[str]) -> str:
    """Forms store numbers as text. Where a variable meets a number, it is read from `numbers` instead."""
    source, (start, end) = operand.string, operand.span()
    if operand[1] and (_NUMBER_FOLLOWS.match(source, end) or _NUMBER_PRECEDES.search(source, 0, start)):
        return operand[1].replace("variables", "numbers", 1)
    return operand[0]


def variables_in(source: str) -> list[str]:
    return re.findall(r"(?<![\w.\"'])variables\.(\w+)\b(?!\()", source)


def holds(source: str, task: Task) -> bool:
    """False also if the task lacks what the condition reads, or has data on which it fails."""
    program, properties = compiled(source)
    role, department = task.pool or (None, None)
    # One that CEL cannot hold, such as a huge number, must not fail a condition that is about another.
    variables = {name: value for name, value in task.variables.items() if name in source}
    facts = {
        "task": {name: getattr(task, name) for name in _TASK_FACTS} | {"role": role, "department": department},
        "starter": _about(task.starter) if task.starter else {},
        "variables": variables,
        "numbers": {name: number for name, value in variables.items() if (number := _number(value)) is not None},
    }
    try:
        result = program.execute(facts)
    except KeyError:
        return False
    except Exception:
        if any(facts[owner].get(name) is None for owner, name in properties):
            return False
        read = [name for name in sorted(variables) if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", source)]
        kinds = [f"{name} is {_KINDS.get(type(variables[name]), 'JSON')}" for name in read]
        FAILURES.get({})[source] = ", ".join(kinds) or "its operands do not go together"
        return False
    if not isinstance(result, bool):
        FAILURES.get({})[source] = "it gives neither true nor false"
    return result is True


def _about(person: Person) -> dict[str, Any]:
    department = {"department": person.departments[0]} if person.departments else {}
    return {"id": person.id, "roles": sorted({pool.role for pool in person.pools}), **department}


def _number(value: Any) -> Any:
    """An empty field is no value. Other text stays as it is."""
    if not isinstance(value, str):
        return value
    if found := _NUMBER.fullmatch(value):
        return float(value) if found[1] else int(value)
    return value if value.strip() else None
