"""The `[four_eyes]` settings, and the steps that they and the models take out of the rule."""

from collections.abc import Iterable
from typing import Literal

from pydantic import field_validator

from taskwarden.model.matching import Match
from taskwarden.model.processes import Process, variable_in
from taskwarden.model.sections import Identifiers, Section

BREACHES_LIVE = "four_eyes:breaches"  # among the rules whose going live is on record


class FourEyesSettings(Section):
    lifted: tuple[Match, ...] = ()
    applicant: Identifiers = ()  # variables
    applicant_steps: tuple[Match, ...] = ()
    on_breach: Literal["tell", "reassign"] = "tell"

    @field_validator("lifted", "applicant_steps")
    @classmethod
    def _names_no_pool(cls, entries: tuple[Match, ...]) -> tuple[Match, ...]:
        if any(match.process is None and match.step is None for match in entries):
            raise ValueError("each entry must name a process or a step")
        if any(match.role or match.department for match in entries):  # a task's pool can be changed
            raise ValueError("it can be for a process, a step or a tenant, but not for a pool")
        return entries

    @field_validator("applicant_steps")
    @classmethod
    def _names_a_step(cls, entries: tuple[Match, ...]) -> tuple[Match, ...]:
        if any(match.step is None for match in entries):
            raise ValueError("each entry must name a step, or the applicant could approve every one")
        return entries

    def is_lifted(self, process: str, step: str | None, tenant: str) -> bool:
        return bool(self.lifted) and _any_fits(self.lifted, process, step, tenant)

    def is_applicants_step(self, model: Process, step_id: str | None, tenant: str, root: Process | None = None) -> bool:
        """A task of such a step is the applicant's own while they hold it. `root` is the model of its case."""
        if step := model.steps.get(step_id or ""):
            variable = variable_in(step.assignee)
            initiators = ("initiator", *model.initiators, *(root or model).initiators)
            if step.for_starter or (variable and variable in (*initiators, *self.applicant)):
                return True
        return _any_fits(self.applicant_steps, model.key, step_id, tenant)


def _any_fits(entries: Iterable[Match], process: str, step: str | None, tenant: str) -> bool:
    return any(match.fits_step(process, step, tenant) for match in entries)
