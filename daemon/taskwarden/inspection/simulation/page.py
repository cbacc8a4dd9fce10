"""A simulation as one page of charts, which needs nothing from outside."""

from datetime import tzinfo
from importlib.resources import files

import jinja2

from taskwarden.inspection.simulation import figures
from taskwarden.inspection.simulation.results import BANDS, Simulation

POOLS_CHARTED, BARS = 24, 30


def page(simulation: Simulation, zone: tzinfo, settings_name: str) -> str:
    happened, simulated = simulation.totals.happened.waiting, simulation.totals.simulated.waiting
    late = figures.late_steps(simulation)
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return environment.from_string(source).render(
        settings_name=settings_name,
        summary=figures.summary(simulation, zone),
        failures=figures.failures(simulation),
        measures=figures.measures(simulation),
        waiting=[(band, happened.bands[band], simulated.bands[band]) for band in BANDS],
        timeouts=[(f"{step.process} / {step.step or '-'}", step.happened, step.simulated) for step in late],
        shares=[
            (pool, [(share.name, share.happened, share.simulated) for share in pool.people])
            for pool in simulation.pools[:POOLS_CHARTED]
        ],
        spreads=figures.spreads(simulation),
        assumptions=simulation.assumptions,
        bars=BARS,
    )
