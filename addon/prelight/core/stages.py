"""A bake, from a solver to light. Each output has one line in `place` and one in `light`."""

from dataclasses import dataclass

from .errors import Problem
from .layout import Layout
from .results import Light
from .solver import Solver
from .unwrap import lay_out


@dataclass(frozen=True, eq=False)
class Places:
    """Where the receivers lie. It holds for any lamps, sky and colours."""

    layout: Layout
    problems: tuple[Problem, ...]


def place(solver: Solver, locked: Layout | None = None) -> Places:
    """Done once, with all lamps on. Leaves the solver lit."""
    snapshot, settings, progress = solver.snapshot, solver.settings, solver.progress
    survey = solver.survey(find_sealed=not (locked or settings.keep_uvs))
    with progress.stage("Laying out", 0.08):
        layout = locked or lay_out(snapshot, settings, progress, survey.sealed)
    solver.link(layout)
    solver.bounce()
    return Places(layout, (*survey.problems, *layout.problems))


def light(solver: Solver, places: Places) -> Light:
    """Reads the solver as it is lit now. Light groups and live mode repeat it after `Solver.relight`."""
    return solver.bake_pages(places.layout)
