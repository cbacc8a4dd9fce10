"""The base of every settings section, and the value types that sections share."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainValidator, model_validator
from pydantic_settings import NoDecode

from taskwarden.model.durations import Duration, parse_duration


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """A complaint about a name, with the nearest known one."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
    return f"unknown {kind} {name!r}" + (f"; the nearest known one is {nearest[0]!r}" if nearest else "")


class Section(BaseModel):
    """A table of the settings file. An unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config.get("extra") == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(unknown_name("key", key, known))
        return given


def parts_of(value: object, place: str = "") -> Iterator[tuple[str, BaseModel]]:
    """Every table within the settings, each with its place, such as `policies[2].match`."""
    if isinstance(value, BaseModel):
        yield place, value
        value = dict(value)
    if isinstance(value, dict):
        for key, part in value.items():
            yield from parts_of(part, f"{place}.{key}" if place else key)
    elif isinstance(value, list | tuple):
        for number, part in enumerate(value, 1):
            yield from parts_of(part, f"{place}[{number}]")


def _period(value: object) -> timedelta:
    period = value if isinstance(value, timedelta) else parse_duration(value).elapsed
    if period <= timedelta(0):
        raise ValueError("must be longer than nothing")
    return period


def several(given: object) -> Sequence[object]:
    """A setting that takes a list also takes one value alone."""
    return given if isinstance(given, list | tuple) else [given]


def _listed(value: object) -> object:
    if isinstance(value, str) and value.startswith("[") and value.endswith("]"):  # a variable gives a list as JSON
        return json.loads(value)
    return [value] if isinstance(value, str | int) else value


def _one_name_each(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if len(parts := [part.strip() for part in re.split("[,，、;；]", name)]) > 1:
            meant = json.dumps(list(filter(None, parts)), ensure_ascii=False)
            raise ValueError(f"{name!r} would be taken as one name, and match nothing: write a list, as in {meant}")
        if name != name.strip() or not name:
            raise ValueError(f"{name!r} is empty, or has a space at one end")
    return names


Period = Annotated[timedelta, PlainValidator(_period)]
"""Elapsed time, longer than zero."""

WorkingDuration = Annotated[Duration, PlainValidator(parse_duration)]
"""A duration whose days may be counted on a calendar."""

Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed)]
"""One name, or a list of them."""

Identifiers = Annotated[Names, AfterValidator(_one_name_each)]
"""The same for the names in a model, none of which has a comma."""


def _bare_text_is_one_name(given: object) -> object:
    listed = _listed(given)
    if isinstance(given, str) and listed == [given]:
        _one_name_each((given,))
    return listed


Groups = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_bare_text_is_one_name)]
"""A group's id can have commas, as one from LDAP does. Such an id has to stand in a list."""
