"""The routes that `init` proposes for the deployed models. All are comments, and all can be switched on as they are."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from taskwarden.model.four_eyes import FourEyesSettings
from taskwarden.model.inventory import Deployed
from taskwarden.model.people import pool_named
from taskwarden.model.processes import Process, Step, is_expression
from taskwarden.model.text import plain

MOST_PROPOSALS = 200
STEPS_NAMED = 3

_INTRODUCTION = """\
# A route gives a pool to a task whose model names none. These are proposed for the models that are deployed now.
# Take the first "# " off the lines of those that you want, and put your own roles in place of ROLE."""
_EXAMPLE = ("[[routes]]", 'match = { group = "managers" }', 'department_of = "starter"')
_OWN_DEPARTMENT = '# department_of = "starter"   # only those of the starter\'s department, or else of one above it'


def proposed_routes(deployed: Iterable[Deployed]) -> str:
    newest = {found.model.key: found.model for found in deployed}
    proposals = list(_proposals(newest.values()))
    if not proposals:
        return "\n# ".join(("# A route gives a pool to a task whose model names none.", *_EXAMPLE))
    blocks = ["\n".join(f"# {plain(line)}" for line in lines) for lines in proposals[:MOST_PROPOSALS]]
    more = [f"# … and {len(proposals) - MOST_PROPOSALS:,} more."] if proposals[MOST_PROPOSALS:] else []
    return "\n\n".join([_INTRODUCTION, *blocks, *more])


def _proposals(models: Iterable[Process]) -> Iterator[list[str]]:
    """Those for one step come first, as the first match wins."""
    by_group: defaultdict[str, list[str]] = defaultdict(list)
    for model in models:
        for step in model.steps.values():
            if FourEyesSettings().is_applicants_step(model, step.id, "") or pool_named(step.assignee):
                continue
            title = f"{model.name or model.key}: {step.name or step.id}"
            if step.groups and not (step.assignee or step.users or any(map(is_expression, step.groups))):
                for group in step.groups:
                    by_group[group].append(title)
            elif advice := _for_step(step):
                match = f"match = {{ process = {_quoted(model.key)}, step = {_quoted(step.id)} }}"
                yield [f"# {title}. {advice[0]}", "[[routes]]", match, *advice[1:]]
    for group, titles in by_group.items():
        named = "; ".join(titles[:STEPS_NAMED]) + ("; …" if titles[STEPS_NAMED:] else "")
        match = f"match = {{ group = {_quoted(group)} }}"
        yield [f"# {named}. It goes to someone with the role {group}.", "[[routes]]", match, _OWN_DEPARTMENT]


def _for_step(step: Step) -> list[str]:
    if step.assignee or (step.chosen_by_application and not (step.groups or step.users)):
        if step.has_copies:  # the application names each signer
            return []
        who = f"The model gives it to {step.assignee}." if step.assignee else "The application may choose someone."
        return [who, 'role = "ROLE"', 'department_of = "starter"', "replace = true"]
    if step.groups or step.users:
        return ["It goes to one of its candidates."]
    return ["The model names nobody.", 'role = "ROLE"', _OWN_DEPARTMENT]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
