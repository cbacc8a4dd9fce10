"""An office whose models were not written for us: p1 to p3 are clerks in north, under a head and a director."""

import json
from contextlib import asynccontextmanager

from taskwarden.plugin import Department
from taskwarden.testing import member

POOL = "#clerk#north"
PEOPLE = [
    *(member(person, "clerk", "north") for person in ("p1", "p2", "p3")),
    member("q1", "clerk", "south"),
    member("head", "chief", "north"),
    member("chief", "chief", "south"),
    member("director", "board", "city"),
    member("ann", "staff", "north"),
    member("sam", "staff", "south"),
]
DEPARTMENTS = [
    Department("north", parent="city", head="head"),
    Department("south", parent="city", head="chief"),
    Department("city", head="director"),
]
DIRECTORY = {"people": PEOPLE, "departments": DEPARTMENTS}
ANY_ONE = "${nrOfCompletedInstances > 0}"
ESCALATION = '[[policies]]\ndeadline = "PT4H"\nsteps = [{ at = "due", do = "escalate", to = "manager" }]\n'
NOTICES = 'administrators = ["admin"]\n[channels.oa]\ntype = "webhook"\nurl = "http://127.0.0.1:9/never-called"\n'


async def told(warden, *kinds):
    """Of the notices in the outbox, all but `assigned` or else those of these kinds."""
    rows = await warden.pool.fetch("select kind, recipient from taskwarden.outbox order by 1, 2")
    return [f"{kind} {to}" for kind, to in rows if (kind in kinds if kinds else kind != "assigned")]


async def reasons(warden, action):
    return [json.loads(row["reason"]) for row in await warden.rows("audit") if row["action"] == action]


async def breaches(warden):
    return sorted((row["step"], row["person"], row["told"]) for row in await warden.rows("breach"))


@asynccontextmanager
async def watching_for_placeholders(connection):
    """Fails if a task that was created with no placeholder is ever given one, even within a transaction."""
    await connection.execute(
        """create schema probe;
           create sequence probe.placeholders_written;
           create table probe.came_with_one (id text);
           create function probe.watch() returns trigger language plpgsql as $$ begin
               if new.assignee_ like '#%' then
                   if tg_op = 'INSERT' then
                       insert into probe.came_with_one values (new.id_);
                   elsif not exists (select from probe.came_with_one where id = new.id_) then
                       perform nextval('probe.placeholders_written');  -- which no rollback takes back
                   end if;
               end if;
               return new; end $$;
           create trigger watch before insert or update on act_ru_task for each row execute function probe.watch()"""
    )
    yield
    assert not await connection.fetchval("select is_called from probe.placeholders_written")


async def complete_unclaimed(engine, case, task, person):
    """The engine then writes the person down only as a participant."""
    async with engine._command() as sql:
        await sql.link(case, person, "participant")
    await engine.complete(task)
