"""Holds the settings against the deployed models and the directory."""

from collections.abc import AsyncIterator

from taskwarden.engine import survey
from taskwarden.inspection.setup.findings import Examination, Finding
from taskwarden.model.conditions import variables_in
from taskwarden.model.inventory import Inventory
from taskwarden.model.matching import Match, Rule
from taskwarden.model.sections import parts_of


async def check(seen: Examination) -> AsyncIterator[Finding]:
    site = seen.site
    there = Inventory(
        list((await seen.definitions.in_use(seen.database.pool)).values()), seen.directory, site.four_eyes
    )
    there.variables |= dict.fromkeys(site.four_eyes.applicant, "four_eyes.applicant")
    for place, part in parts_of(site.settings):
        if isinstance(part, Match):
            there.expect_match(place.removesuffix(".match"), part)
        elif isinstance(part, Rule) and part.when:
            there.variables |= dict.fromkeys(variables_in(part.when), place)
    there.expect_each_to_fire("chains", site.settings.chains)
    for handler in site.handlers.values():
        handler.check(there)
    for name in await survey.unused_variables(seen.database.pool, seen.layout, there.variables):
        remedy = "Mend the name, unless the variable is only set later in a case."
        there.doubt(there.variables[name], f"no running case has the variable {name!r}", remedy)

    for place, text, remedy in there.doubts:
        yield Finding("warning", f"{place}: {text}.", remedy, {"place": place})
    if not there.deployed:
        yield Finding("ok", "No process is deployed yet, so the names of processes and steps were not tried.")
    elif not there.doubts:
        processes = len({found.model.key for found in there.deployed})
        against = "and the directory" if seen.directory.people else "(with no directory, people were not tried)"
        yield Finding("ok", f"The settings fit the deployed processes ({processes:,}) {against}.")
