"""Taskwarden as a site would set it up, on a copy of a seeded template, with its files in one folder."""

import json
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from bench.cases import ZONE
from bench.floor import Choice
from bench.harness import Measurement, measured
from bench.seed import EVEN, Data, arrivals, template
from taskwarden.demo.postgres import Server

TASKWARDEN = Path(sys.executable).with_name("taskwarden")


class Site:
    def __init__(self, server: Server, template: str, data: Data = EVEN, name: str | None = None) -> None:
        """Sites that share a template need a name each."""
        self.template, self.data = template, data
        self.arrivals: list[tuple[str, str]] = []
        self.choices: list[Choice] = []  # those of the last replay, for the sides that decide nothing
        self.database = f"{name or template}_taskwarden"
        self.url = server.socket_url(self.database)
        self.folder = server.folder / (name or template)  # and so removed with the server
        self.settings = self.folder / "taskwarden.toml"
        self.events = self.folder / "events.jsonl"
        self.people = self.folder / "people.csv"
        self.departments = self.folder / "departments.csv"
        self.reset_script = self.folder / "reset.sh"
        self.log = self.folder / "taskwarden.log"  # of the last command
        self._taskwarden: list[str | Path] = [TASKWARDEN, "--config", self.settings]

        self.folder.mkdir()
        self.settings.write_text(f'[database]\nurl = "{self.url}"\n\n[engine]\ntimezone = "{ZONE}"\n')
        self._write_reset_script(server)

    @property
    def tasks(self) -> list[str]:
        return [task for task, _ in self.arrivals]

    def write_events(self, tasks: Iterable[str], name: str | None = None) -> Path:
        path = self.folder / name if name else self.events
        path.write_bytes(b"".join(event(task) + b"\n" for task in tasks))
        return path

    def reset(self) -> None:
        """Copy the template anew, create our schema and import the directory."""
        measured([self.reset_script], self.folder / "reset.log")

    def run(self, *arguments: str | Path) -> Measurement:
        return measured([*self._taskwarden, *arguments], self.log)

    def instructions(self) -> str:
        replay = _shell([*self._taskwarden, "replay", self.events])
        return (
            f"database  {self.url}\n"
            f"settings  {self.settings}\n"
            f"events    {self.events}\n"
            f"reset     {self.reset_script}\n"
            f"run       {replay}"
        )

    def _write_reset_script(self, server: Server) -> None:
        people, departments = self.people, self.departments
        self.data.organisation.write_people(people)
        self.data.organisation.write_departments(departments)
        psql: list[str | Path] = [server.binaries / "psql", "--no-psqlrc", "--quiet", "--command"]
        commands: list[list[str | Path]] = [
            [*psql, f"drop database if exists {self.database} with (force)", server.socket_url()],
            [*psql, f"create database {self.database} template {self.template}", server.socket_url()],
            [*self._taskwarden, "migrate"],
            [*self._taskwarden, "directory", "import", "--people", people, "--departments", departments],
            [*psql, "checkpoint", self.url],
        ]
        self.reset_script.write_text("\n".join(["#!/bin/sh", "set -e", *map(_shell, commands), ""]))
        self.reset_script.chmod(0o700)


async def seeded_site(server: Server, name: str, tasks: int, data: Data = EVEN) -> Site:
    """With an event for each of its waiting tasks."""
    shared = await template(server, data, tasks)
    site = Site(server, shared, data, f"{name}_{shared}")
    site.arrivals = await arrivals(server.socket_url(shared))
    site.write_events(site.tasks)
    return site


def event(task: str) -> bytes:
    return json.dumps({"type": "TASK_CREATED", "taskId": task}).encode()


def _shell(command: Iterable[str | Path]) -> str:
    return shlex.join(map(str, command))
