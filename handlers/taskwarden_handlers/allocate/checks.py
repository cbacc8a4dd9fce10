"""What `check` says of routes and pools: unknown names, routes that take nothing, pools that are too small."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from taskwarden.plugin import ANY, Deployed, Inventory, Pool, Step, Task, pool_named, resolved
from taskwarden_handlers.allocate.routes import Entry, Routes
from taskwarden_handlers.allocate.rules import DEFAULT_RULE, PoolRule

NAMED_AT_MOST = 5
_ADD_PEOPLE = "Such a case would wait. Give the role to more people, there or in a department above."
_TAKES_NOTHING = (
    "A route takes a task with no assignee, or with replace = true any other, but never an applicant's own,"
    " nor a named signer's. Without a role it needs candidates. The first route that fits wins."
)


class _Draw(NamedTuple):
    """Where a step's people come from."""

    role: str
    department: str | None  # None: it depends on the case
    by_starter: bool = False  # so that every department needs it


def check_allocation(there: Inventory, routes: Routes, rules: Sequence[PoolRule]) -> None:
    people = there.directory.people.values()
    for number, rule in enumerate(rules, 1):
        there.expect_pool(f"pools[{number}]", [rule.parent_role] if rule.parent_role else ())
        if people:
            there.expect(f"pools[{number}]", "skill", rule.skills, {s for person in people for s in person.skills})
    if not any(rule.groups for rule in rules):
        there.expect_each_to_fire("pools", rules)
    for entry in routes:
        _check_route(there, routes, entry)
    for found in {(found.tenant, found.model.key): found for found in there.deployed}.values():
        _check_model(there, found, routes, rules)


def _check_route(there: Inventory, routes: Routes, entry: Entry) -> None:
    route, place = entry.route, str(entry)
    there.expect_pool(place, [route.role] if route.role else route.groups, filter(None, [route.department]))
    if route.variable:
        there.variables[route.variable] = place
    steps = list(there.steps(route.match))
    if not (steps and there.can_read(route.match)):
        return
    if any(step.chosen_by_application or None in map(_literal, (*step.groups, *step.users)) for _, step in steps):
        return  # only a running engine knows whom those go to
    known_groups = {group for _, step in steps for group in step.groups}
    there.expect(place, "group", route.groups, known_groups)
    if known_groups.issuperset(route.groups) and not any(entry in _takers(there, *pair, routes) for pair in steps):
        there.doubt(place, "it can never fire, as it would take no deployed step", _TAKES_NOTHING)


def _takers(there: Inventory, found: Deployed, step: Step, routes: Routes) -> Iterator[Entry]:
    """The routes that may take the step's tasks, given that any `when` may go either way."""
    if pool_named(step.assignee) or there.four_eyes.is_applicants_step(found.model, step.id, found.tenant):
        return
    task = _task_of(found, step)
    for entry in routes:
        if entry.route.model_copy(update={"when": None}).fits(task):
            names_signers = step.has_copies and step.assignee and not _literal(step.assignee)
            if not step.assignee or (entry.route.replace and not names_signers):
                yield entry
            if entry.route.when is None:
                return


def _check_model(there: Inventory, found: Deployed, routes: Routes, rules: Sequence[PoolRule]) -> None:
    model, directory = found.model, there.directory
    needed: defaultdict[_Draw, dict[str, int]] = defaultdict(dict)
    for step in model.steps.values() if directory.people else ():
        place = f"the step {step.id} of {model.key}"
        if draw := _draw_of(there, found, step, routes, place):
            if not there.four_eyes.is_lifted(model.key, step.id, found.tenant):
                needed[draw][step.id] = 1 if step.any_one_signs else step.copies
        elif not step.chosen_by_application:
            for person in filter(None, map(_literal, (step.assignee or "", *step.users))):
                if person[0] != "#" and directory.id_of(person) not in directory.people:
                    there.doubt(place, f"it names {person}, who is not in the directory", "Add them to the people.")
    for draw, people_by_step in needed.items():
        steps = model.heaviest_run(people_by_step)
        need, like = (
            sum(people_by_step[step] for step in steps),
            _task_of(found, model.steps[next(iter(people_by_step))]),
        )
        own = sorted({p.departments[0] for p in directory.people.values() if p.departments and p.active})
        sizes = {
            d: _size(there, Pool(draw.role, d), like, rules) for d in ([draw.department] if draw.department else own)
        }
        if short := [
            f"{Pool(draw.role, d)} has {size}"
            for d, size in sizes.items()
            if size < need and (size or draw.department or draw.by_starter)
        ]:
            named = ", ".join(short[:NAMED_AT_MOST]) + (", …" if short[NAMED_AT_MOST:] else "")
            who = f"{need} different people" if need > 1 else "someone"
            text = f"a case needs {who} for {', '.join(steps)}. Counting the departments above, {named}"
            there.doubt(f"the process {model.key}", text, _ADD_PEOPLE)


def _draw_of(there: Inventory, found: Deployed, step: Step, routes: Routes, place: str) -> _Draw | None:
    if pool := pool_named(step.assignee):
        role, department = _literal(pool.role), _literal(pool.department)
        there.expect_pool(place, filter(None, [role]), filter(None, [department]))
        known = role in there.directory.roles and department in (None, *there.directory.department_ids)
        return _Draw(role, department) if role and known else None
    entry = next(_takers(there, found, step, routes), None)
    if entry is None or (step.has_copies and step.chosen_by_application):
        return None
    route = entry.route
    if step.users and not (route.role or route.groups):
        return None
    groups = list(filter(None, map(_literal, step.groups)))
    if not (route.role or route.groups):
        there.expect_pool(f"{place}, which {entry} takes", groups)
    roles = [role for role in ([route.role] if route.role else groups) if role in there.directory.roles]
    if not roles or route.department not in (None, *there.directory.department_ids):
        return None
    department = None if route.department_of else route.department or ANY
    return _Draw("|".join(roles), department, route.department_of in ("starter", "applicant"))


def _size(there: Inventory, pool: Pool, like: Task, rules: Sequence[PoolRule]) -> int:
    task = replace(like, pool=pool)
    rule = next((r for r in rules if r.when is None and r.fits(task)), DEFAULT_RULE)
    levels = there.directory.levels(pool, rule.parent_role)
    members = {person.id: person for level in levels for person in there.directory.members(level)}.values()
    tenants = (None, like.tenant)
    return sum(
        person.active and set(rule.skills) <= set(person.skills) and (person.tenant in tenants or not like.tenant)
        for person in members
    )


def _task_of(found: Deployed, step: Step) -> Task:
    return replace(
        Task.blank(datetime.min.replace(tzinfo=UTC)),
        process=found.model.key, step=step.id, tenant=found.tenant, groups=step.groups, candidates=step.users,
    )  # fmt: skip


def _literal(name: str) -> str | None:
    return resolved(name, {})
