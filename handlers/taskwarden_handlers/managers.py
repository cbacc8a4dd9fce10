"""Who answers for a task, and who their manager is."""

from collections.abc import Collection, Container, Iterator
from itertools import chain

from taskwarden.plugin import ANY, Context, Person, Pool, Reason

MOST_CANDIDATES = 50  # a task that is offered to more is nobody's in particular
_HELD_BEFORE = Reason("escalated_from")


def answerable(ctx: Context) -> list[str]:
    """Its holder. For a parked task, whoever can act now; for an unclaimed one, its candidates."""
    task = ctx.task
    if acting := ctx.in_case.acting_instead():
        return acting
    if not task.assignee and (candidates := _candidates(ctx)):
        return candidates
    person = task.holder or task.owner
    return [ctx.directory.id_of(person)] if person else []


def _candidates(ctx: Context) -> list[str]:
    """A route's pool says which of a group's people are meant."""
    task, directory = ctx.task, ctx.directory
    pools = [Pool(group, ANY) for group in task.groups]
    if task.pool and not task.pool.is_of_candidates and directory.members(task.pool):
        pools = [task.pool]
    people: dict[str, None] = {}
    for person in chain(
        map(directory.id_of, task.candidates), (p.id for pool in pools for p in directory.members(pool))
    ):
        if ((known := directory.people.get(person)) is None or known.active) and not ctx.barred(person):
            people[person] = None
            if len(people) > MOST_CANDIDATES:
                return []
    return list(people)


def department_of(ctx: Context) -> str | None:
    return next(filter(None, (_department(ctx, person) for person in _people(ctx))), None)


def _department(ctx: Context, person: Person | None) -> str | None:
    pool = ctx.task.pool
    of_task = pool.department if pool and pool.department != ANY else None
    return person.departments[0] if person and person.departments and of_task not in person.departments else of_task


def _people(ctx: Context) -> list[Person | None]:
    return [*map(ctx.directory.people.get, answerable(ctx))] or [None]


def manager_of(
    ctx: Context, earlier_holders: Container[str], needed_later: Collection[str] = ()
) -> tuple[str | None, list[tuple[str, Reason]]]:
    """The first one who can take the task, and why each one before them was passed over.

    One who is `needed_later` comes only if there is no other.
    """
    passed_over: list[tuple[str, Reason]] = []
    last_resort = None
    for person in dict.fromkeys(_superiors(ctx)):
        if why := _HELD_BEFORE if person in earlier_holders else ctx.unfit(person):
            passed_over.append((person, why))
        elif person in needed_later:
            last_resort = last_resort or (person, passed_over.copy())
            passed_over.append((person, Reason("needed_later")))
        else:
            return person, passed_over
    return last_resort or (None, passed_over)


def _superiors(ctx: Context) -> Iterator[str]:
    """The nearest of each of the task's people first."""
    lines = [list(_line_above(ctx, person)) for person in _people(ctx)]
    for level in range(max(map(len, lines))):
        yield from (line[level] for line in lines if level < len(line))


def _line_above(ctx: Context, person: Person | None) -> Iterator[str]:
    directory = ctx.directory
    if person and person.manager and person.manager != person.id:
        yield person.manager
    if own := _department(ctx, person):
        for level in directory.lineage(own):
            head = department.head if (department := directory.departments.get(level)) else None
            if head and head != (person.id if person else ctx.task.holder):
                yield head


def members_from(ctx: Context, pool: Pool, parent_role: str | None = None) -> Iterator[list[str]]:
    """Those of the pool, and then those of each level above it."""
    for level in ctx.directory.levels(pool, parent_role):
        yield [person.id for person in ctx.directory.members(level)]


def anyone_fit(ctx: Context, pool: Pool, but: Container[str] = ()) -> bool:
    return any(person not in but and ctx.unfit(person) is None for level in members_from(ctx, pool) for person in level)
