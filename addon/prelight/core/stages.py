"""A bake, from a solver to light. Each output has one line in `place` and one in `light`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from .canvas import Canvas
from .errors import Problem
from .field_bake import PlacedField, light_field, place_field
from .field_plan import FieldPlan, plan_field, wants_field
from .joining import Route
from .layout import Layout
from .lightmaps import Lightmaps
from .reflection_bake import check_reflections, light_reflections
from .results import Light
from .solver import Solver
from .unwrap import lay_out
from .vertices import VertexPlaces, light_vertices, place_vertices, weigh_vertices


@dataclass(frozen=True, eq=False)
class Laid:
    lightmaps: Lightmaps
    problems: tuple[Problem, ...]
    vertices: VertexPlaces | None
    field: FieldPlan | None = None


@dataclass(frozen=True, eq=False)
class Places:
    """Where the receivers lie. It holds for any lamps, sky and colours."""

    lightmaps: Lightmaps
    problems: tuple[Problem, ...]
    vertices: VertexPlaces | None
    field: PlacedField | None = None

    @property
    def layout(self) -> Layout:
        return self.lightmaps.layout


def lay(solver: Solver, locked: Layout | None = None, chosen: Collection[int] | None = None) -> Laid:
    """All that a first rough picture needs. See `Solver.take_layout` for `chosen`."""
    snapshot, settings, progress = solver.snapshot, solver.settings, solver.progress
    check_reflections(snapshot)
    field = plan_field(snapshot, settings) if wants_field(snapshot, settings) else None
    survey = solver.survey(find_sealed=not (locked or settings.keep_uvs))
    with progress.stage("Laying out", 0.08):
        layout = locked or lay_out(snapshot, settings, progress, survey.sealed)
        solver.take_layout(layout, chosen)
    problems = (*survey.problems, *layout.problems)
    return Laid(Lightmaps(solver, layout, chosen), problems, place_vertices(solver, chosen), field)


def place(solver: Solver, laid: Laid | None = None) -> Places:
    """Done once, with all lamps on. Leaves the solver lit."""
    laid = laid or lay(solver)
    solver.link()
    solver.bounce()
    weigh_vertices(solver, laid.vertices)
    with solver.progress.part(0.35 if laid.field else 0):
        field = place_field(solver, laid.field) if laid.field else None
    problems = (*laid.problems, *(field.problems if field else ()))
    return Places(laid.lightmaps, problems, laid.vertices, field)


def light(solver: Solver, places: Places, canvas: Canvas | None = None, route: Route | None = None) -> Light:
    """Reads the solver as it is lit now. Light groups and live mode repeat it after `Solver.relight`."""
    texels = places.lightmaps.pixel_count
    samples = places.vertices.sample_count if places.vertices else 0
    with solver.progress.part(0.99):
        with solver.progress.part(0.05 if places.field else 0):
            probes = light_probes(solver, places.field)
        if canvas and probes:
            canvas.show(**probes)
        with solver.progress.part(samples / max(samples + texels, 1)):
            vertices = canvas.trace_vertices() if canvas else light_vertices(solver, places.vertices)
        with solver.progress.part(1):
            return replace(
                places.lightmaps.bake(canvas.trace if canvas else None, route), vertices=vertices, **probes
            )


def light_probes(solver: Solver, field: PlacedField | None) -> dict[str, Any]:
    """The fields of a `Light` that the probes fill."""
    if field is None:
        return {}
    return {"probes": light_field(solver, field), "reflections": light_reflections(solver, field.layout)}
