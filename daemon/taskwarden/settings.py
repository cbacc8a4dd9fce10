"""The core's settings, and how all settings are read: environment, then secrets folder, then file."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import Field, PlainValidator, SecretStr, ValidationError, create_model, field_validator, model_validator
from pydantic_settings import (
    BaseSettings,
    NestedSecretsSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)
from pydantic_settings import SettingsError as SourceError

from taskwarden.model.access import AccessSettings
from taskwarden.model.calendars import Calendar
from taskwarden.model.errands import CHANNEL
from taskwarden.model.errors import SettingsError
from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.matching import Rule
from taskwarden.model.rest import RestSettings
from taskwarden.model.sections import Names, Period, Section, unknown_name
from taskwarden.model.sources import DirectorySettings

_OPTIONS = ("config", "secrets", "log_level")  # of the command line, which variables can give too


class Address(NamedTuple):
    host: str
    port: int


def parse_address(value: object) -> Address:
    host, _, port = str(value).rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{value!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return Address(host.strip("[]"), int(port))


class DatabaseSettings(Section):
    url: SecretStr

    @field_validator("url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr) -> SecretStr:
        if not url.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("must begin with postgresql://, as only an engine on PostgreSQL is supported")
        return url


class EngineSettings(Section):
    timezone: ZoneInfo
    schema_name: str = Field("public", alias="schema", min_length=1)
    write: Literal["auto", "sql", "rest"] = "auto"
    rest: RestSettings | None = None

    @property
    def by_sql(self) -> bool:
        """Whether anything is written to the engine's tables."""
        return self.write != "rest"

    @model_validator(mode="after")
    def _can_write(self) -> Self:
        if self.write == "rest" and self.rest is None:
            raise ValueError('write = "rest" needs an [engine.rest] table with the url of the REST API')
        if self.write != "rest" and self.rest and self.rest.flavour == "activiti-cloud":
            raise ValueError('Activiti Cloud needs write = "rest", or its task lists would miss our changes')
        return self


class HttpSettings(AccessSettings):
    listen: Annotated[Address, NoDecode, PlainValidator(parse_address)] = Address("127.0.0.1", 9464)


class SweepSettings(Section):
    every: Period = timedelta(seconds=30)


class MetricsSettings(Section):
    ratio_window: Period = timedelta(days=1)


class BrakeSettings(Section):
    takings_per_hour: int = Field(default=5000, ge=1)


class RetentionSettings(Section):
    audit: Period | None = None
    outcomes: Period = timedelta(days=400)


class Chain(Rule):
    handlers: Names = ("allocate", "escalate", "notify")
    on_failure: str = "retry"
    time_limit: Period = timedelta(seconds=5)


class Settings(Section, BaseSettings):
    """Plugins add their own sections to these."""

    model_config = SettingsConfigDict(
        env_prefix="TASKWARDEN_", env_nested_delimiter="__", secrets_nested_delimiter="__", secrets_prefix=""
    )

    shadow: bool = False
    administrators: Names = ()
    database: DatabaseSettings = Field({}, validate_default=True)
    engine: EngineSettings = Field({}, validate_default=True)
    http: HttpSettings = Field(default_factory=HttpSettings)
    sweep: SweepSettings = Field(default_factory=SweepSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    brake: BrakeSettings = Field(default_factory=BrakeSettings)
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    four_eyes: FourEyesSettings = Field(default_factory=FourEyesSettings)
    chains: tuple[Chain, ...] = ()
    calendars: dict[str, Calendar] = Field(default_factory=dict)
    directory: DirectorySettings = Field(default_factory=DirectorySettings)
    # Each of these tables is checked by the plugin that it names.
    listeners: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    channels: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)

    @field_validator("channels")
    @classmethod
    def _join_tables_that_differ_in_case(cls, tables: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Names from the environment come in lower case."""
        if CHANNEL in tables:
            raise ValueError(f"the name {CHANNEL!r} is taken by the engine's REST API, so choose another")
        for name in [name for name in tables if name != name.lower() and name.lower() in tables]:
            tables[name] |= tables.pop(name.lower())
        return tables

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, NestedSecretsSettingsSource(file_secret_settings), init_settings


def read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}.{_look_alike_at(str(error), text)}") from None


def _look_alike_at(complaint: str, text: str) -> str:
    """A Chinese keyboard's comma, or a pasted quote or space, looks right on the screen."""
    place = re.search(r"at line (\d+), column (\d+)", complaint)
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if found.isascii() or found.isalnum():
        return ""
    return f" The character there is a {unicodedata.name(found, 'control character')}: type a plain one."


def build_settings(given: Mapping[str, Any], sections: Mapping[str, Any], secrets: Path | None = None) -> Settings:
    model: Any = create_model("Settings", __base__=Settings, **sections)
    if hidden := [key for key in given if key.startswith("_")]:  # the library would take it as an option
        raise SettingsError(f"Wrong setting: unknown key {hidden[0]!r}.")
    _refuse_misspelt_variables([*model.model_fields, *_OPTIONS])
    with explained():
        settings: Settings = model(**given, _secrets_dir=secrets)
    return settings


def _refuse_misspelt_variables(known: list[str]) -> None:
    """Others are let be: Kubernetes sets TASKWARDEN_PORT and the like for a service of our name."""
    for variable in os.environ:
        prefix, _, rest = variable.lower().partition("_")
        key, nested, _ = rest.partition("__")
        if prefix == "taskwarden" and key not in known and (nested or get_close_matches(key, known, 1, 0.8)):
            raise SettingsError(f"Wrong variable {variable}: {unknown_name('key', key, known)}.")


@contextmanager
def explained(*place: str) -> Iterator[None]:
    """Turn a failed validation into one sentence, which names the setting and never repeats its value."""
    try:
        yield
    except SourceError as error:
        raise SettingsError(f"Wrong setting: {error}.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in (*place, *fault["loc"]))
        name = "".join(steps).lstrip(".")
        if fault["type"] == "missing":
            raise SettingsError(f"The setting {name} is required.") from None
        complaint = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise SettingsError(f"Wrong setting{f' in {name}' if name else ''}: {complaint}.") from None
