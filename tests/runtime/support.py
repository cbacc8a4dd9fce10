import json
from datetime import timedelta

from taskwarden.plugin import Department
from taskwarden.testing import member

POOL = "#clerk#north"
SECOND = timedelta(seconds=1)
DEPARTMENTS = [Department("north", parent="city"), Department("city", parent="state"), Department("state")]


def clerks(*ids, department="north", **fields):
    return [member(person, "clerk", department, **fields) for person in ids]


async def new_task(engine, assignee=POOL, *, starter=None, **fields):
    """A task in a case of its own."""
    return await engine.create_task(await engine.start(starter=starter), "review", assignee, **fields)


async def assignees(engine, *task_ids):
    return [await engine.assignee(task_id) for task_id in task_ids]


async def assignments(warden):
    return [(row["task_id"], row["became"]) for row in await warden.rows("audit") if row["action"] == "assign"]


async def last_reason(warden):
    return json.loads((await warden.rows("audit"))[-1]["reason"])


def install_plugin(folder, name, source, **handlers):
    """A distribution of one module, for a path that has this folder. Returns the module's file."""
    (package := folder / f"{name}-1.dist-info").mkdir(parents=True)
    (package / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    entries = "".join(f"{handler} = {name}:{kind}\n" for handler, kind in handlers.items())
    (package / "entry_points.txt").write_text(f"[taskwarden.handlers]\n{entries}")
    (module := folder / f"{name}.py").write_text(source)
    return module
