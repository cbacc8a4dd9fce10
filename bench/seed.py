"""A template database: Flowable 7's own schema, full of cases whose last step waits for a pool.

A case's starter and its last three holders are members of that pool as far as it has any, so four eyes has work to
do, and bars a small pool altogether. The schema `bench` keeps what a check needs afterwards: who is in which pool,
where each pool climbs to, and which task waited for which.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from bench import cases
from bench.cases import COUNTERSIGN, ENDED, HOLDERS, KEY, LONG, PLACEHOLDER, PLAIN, STARTER, Kind
from bench.harness import connected, exists, stage
from bench.multiply import Original, Variation, multiply_cases
from bench.organisation import Organisation, even, uneven
from taskwarden.demo.postgres import Server

SPREAD = timedelta(days=1)  # over which the cases began; each task is due 30 days later


@dataclass(frozen=True)
class Data:
    name: str
    organisation: Organisation
    mix: Mapping[Kind, int]  # shares of the open cases
    ended_per_task: int = 0  # cases that are only in the history


EVEN = Data("even", even(), {PLAIN: 1})
UNEVEN = Data("uneven", uneven(), {PLAIN: 75, COUNTERSIGN: 15, LONG: 10})


async def template(server: Server, data: Data, tasks: int) -> str:
    """The name of a database that is seeded on first need. Only its copies may be changed."""
    name = f"{data.name}_{tasks}"
    if not await exists(server, name):
        with stage(f"Seeding {tasks:,} tasks ({data.name})"):
            await seed(server, name, tasks, data)
    return name


async def seed(server: Server, database: str, tasks: int, data: Data = EVEN) -> None:
    instances, url = await cases.copy_originals(server, database), server.socket_url(database)
    copies: dict[Kind, list[Variation]] = {}
    for kind, variation in _variations(data, tasks):
        copies.setdefault(kind, []).append(variation)
    await multiply_cases(
        url,
        [
            Original(instances[kind], cases.words(KEY, PLACEHOLDER, STARTER, kind.holders), variations)
            for kind, variations in copies.items()
        ],
    )
    organisation = data.organisation
    climbs = [
        (pool.placeholder, level, department, pool.role)
        for pool in organisation.pools
        for level, department in enumerate(organisation.climb(pool.department))
    ]
    async with connected(url) as connection:
        await connection.execute(
            """create schema bench;
               create table bench.member (person text primary key, department text, role text);
               create index on bench.member (department, role);
               create table bench.climb (placeholder text, level int, department text, role text,
                                         primary key (placeholder, level));
               create table bench.waiting as
                   select row_number() over (order by create_time_, id_) as arrival,
                          id_ as task, assignee_ as placeholder
                   from act_ru_task"""
        )
        await connection.copy_records_to_table("member", schema_name="bench", records=organisation.memberships)
        await connection.copy_records_to_table("climb", schema_name="bench", records=climbs)
        await connection.execute("vacuum analyze")


async def arrivals(url: str) -> list[tuple[str, str]]:
    """Each waiting task with its placeholder, in the order of their creation."""
    async with connected(url) as connection:
        rows = await connection.fetch("select task, placeholder from bench.waiting order by arrival")
    return [(task, placeholder) for task, placeholder in rows]


def _variations(data: Data, tasks: int) -> Iterator[tuple[Kind, Variation]]:
    chance, pools = random.Random(0), data.organisation.pools
    everyone = [person for pool in pools for person in pool.members]
    traffic = list(accumulate((len(pool.members) + 4) ** 0.5 for pool in pools))  # larger pools get more, and all some
    kinds = _kinds(data, tasks, chance)
    for number, kind in enumerate(kinds):
        [pool] = chance.choices(pools, cum_weights=traffic)
        own = chance.sample(pool.members, min(len(pool.members), 1 + len(HOLDERS)))
        hands = 1 + len(kind.earlier)
        others = [person for person in chance.sample(everyone, hands + 1) if person not in own]
        starter, *holders = [*own, *others][:hands]
        age = timedelta(milliseconds=SPREAD * (1 - number / len(kinds)) // timedelta(milliseconds=1))
        yield kind, (age, cases.words(f"claim-{number:07}", pool.placeholder, starter, holders[::-1]))


def _kinds(data: Data, tasks: int, chance: random.Random) -> Sequence[Kind]:
    kinds = [ENDED] * (tasks * data.ended_per_task)
    while tasks:
        [kind] = chance.choices(list(data.mix), list(data.mix.values()))
        kinds.append(kind if kind.waiting <= tasks else PLAIN)
        tasks -= kinds[-1].waiting
    return kinds
