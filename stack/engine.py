"""A real Flowable or Activiti engine, without Spring, on a PostgreSQL database."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zoneinfo import ZoneInfo

from stack.client import Engine
from stack.jvm import FAST_START, FULL_SPEED, LOOPBACK, Jvm, free_ports, prepared_jvm
from stack.maven import StackError, classes, forwarder_jar, libraries

ENGINES = ("flowable-6", "flowable-7", "flowable-8", "activiti-5", "activiti-6", "activiti-7")
DEFAULT_ZONE = "Asia/Shanghai"


@contextmanager
def running_engine(
    name: str,
    database_url: str,
    *,
    zone: str = DEFAULT_ZONE,
    history: str = "audit",
    schema: str = "public",
    async_executor: bool = False,
    forwarder: str | Mapping[str, str] | None = None,
    properties: Mapping[str, object] | None = None,
    bench: bool = False,
) -> Iterator[Engine]:
    """Run an engine, which creates its tables if they are missing.

    `forwarder` is a target, such as kafka://127.0.0.1:9092/engine-events, or all of the forwarder's settings.
    `properties` are further setters of the engine's configuration: {"EnableDatabaseEventLogging": True}.
    With `bench`, the JVM is set for speed and not for a quick start, and has Bench.java as the service `bench`.
    """
    if name not in ENGINES:
        raise StackError(f"There is no engine {name!r}; choose from {', '.join(ENGINES)}.")
    url, username, password = jdbc(database_url, schema)
    configuration = {
        "JdbcDriver": "org.postgresql.Driver",
        "JdbcUrl": url,
        "JdbcUsername": username,
        "JdbcPassword": password,
        "DatabaseSchema": schema,
        "DatabaseSchemaUpdate": "true",
        "History": history,
        "AsyncExecutorActivate": async_executor,
        "AsyncExecutorDefaultTimerJobAcquireWaitTime": 200,
        "AsyncExecutorDefaultAsyncJobAcquireWaitTime": 200,
        **_peculiarities(name, history),
        **(properties or {}),
    }
    jars = libraries(name, "host", "kafka-client", "plain-logging")
    classpath = [classes(["Host", "Control", "Calls"], jars), *jars]
    if bench:
        classpath.append(classes(["Bench"], jars))
    with prepared_host("Host", classpath, zone, forwarding=forwarder is not None, fast=bench) as jvm:
        settings = {"properties": configuration, "forwarder": forwarder}
        yield start_host(jvm, name, database_url, zone, schema, settings)


@contextmanager
def prepared_host(
    main: str, classpath: Sequence[Path], zone: str, *, forwarding: bool, fast: bool = False
) -> Iterator[Jvm]:
    extra = [forwarder_jar()] if forwarding else []
    heap, options = ("2g", FULL_SPEED) if fast else ("384m", FAST_START)
    with prepared_jvm(main, [*classpath, *extra], heap=heap, zone=ZoneInfo(zone).key, options=options) as jvm:
        yield jvm


def start_host(
    jvm: Jvm, name: str, database_url: str, zone: str, schema: str, settings: Mapping[str, object]
) -> Engine:
    [port], secret = free_ports(1), secrets.token_hex(16)
    control = {"vendor": name.partition("-")[0], "port": port, "secret": secret}
    (jvm.folder / "host.json").write_text(json.dumps({**control, **settings}))
    jvm.start()
    return Engine(name, database_url, ZoneInfo(zone), schema, f"http://{LOOPBACK}:{port}/{secret}", jvm)


def jdbc(database_url: str, schema: str) -> tuple[str, str, str]:
    """JDBC's URL, user name and password for a PostgreSQL URL with a TCP address."""
    parts = urlsplit(database_url)
    url = f"jdbc:postgresql://{parts.netloc.rpartition('@')[2]}{parts.path}?currentSchema={schema}"
    return url, unquote(parts.username or ""), unquote(parts.password or "")


def _peculiarities(name: str, history: str) -> dict[str, object]:
    if name.startswith("flowable"):
        return {"DisableEventRegistry": True}  # it is slow to start, and has no part in tasks
    if name == "activiti-5":
        return {"AsyncExecutorEnabled": True}
    if name == "activiti-7":
        return {"DbHistoryUsed": history != "none"}  # as under Spring Boot: no history, no history tables
    return {}
