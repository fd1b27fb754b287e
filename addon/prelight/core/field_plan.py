"""What a light field is to cover, and how finely. It traces no rays, so a refusal comes at once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .boxes import Boxes, Doubles, reach, upright_boxes
from .errors import PrelightError, Problem
from .settings import Settings
from .snapshot import Floats, Mesh, Snapshot
from .volumes import Volume

MOST_PROBES = 500_000  # at the spacing, before any cell is halved
MOST_VOLUMES = 64
# Without a spacing, it is picked to give about so many.
USUAL_PROBES = 2000
# The root is at most so many of the finest spacing wide, or floats could not tell its smallest cells apart.
MOST_STEPS = 2**16
# In spacings, how far the field reaches beyond the level. Odd, so that no corner lies on a wall at a round
# coordinate; and upwards there is room for whoever stands on the top.
BELOW, ABOVE = np.array([0.1371, 0.1193, 0.0617]), np.array([0.1, 0.1, 0.9])
OVER_THE_GROUND = 0.0043


@dataclass(frozen=True, eq=False)
class FieldPlan:
    names: tuple[str, ...]  # of the volumes; none if the field covers the whole level
    boxes: Boxes
    spacings: Doubles  # of each box: `low` plus multiples of one of them are the corners of the cells
    spacing: float  # that was asked for
    low: Doubles
    size: float
    problems: tuple[Problem, ...]


def wants_field(snapshot: Snapshot, settings: Settings) -> bool:
    return bool(
        settings.probe_spacing
        or settings.reflections
        or any(volume.kind != "hemisphere" for volume in snapshot.volumes)
        or any(copy.role == "probe_lit" for copy in snapshot.copies)
    )


def plan_field(snapshot: Snapshot, settings: Settings, buried: Sequence[str] = ()) -> FieldPlan:
    """Leaves out the volumes named in `buried`, and those far from the level."""
    level = _Level(snapshot)
    volumes, problems = _usable_volumes(snapshot, level, buried)
    spacing = settings.probe_spacing or _spacing_for(
        USUAL_PROBES, 1e-3 * (level.diagonal or 1), level, volumes
    )
    boxes, spacings = _boxes_at(spacing, level, volumes)
    counts = _probe_counts(boxes, spacings)
    halves = reach(boxes)
    low, high = (boxes[:, 0, :3] - halves).min(axis=0), (boxes[:, 0, :3] + halves).max(axis=0)
    if counts.sum() > MOST_PROBES or (high - low).max() > MOST_STEPS * spacings.min():
        raise _refusal(level, volumes, counts, (high - low).max())
    unit = spacings[counts.argmax()]
    low = low - BELOW * unit * bool(volumes)
    size = unit * 2 ** max(math.ceil(math.log2((high - low).max() / unit)), 0)
    return FieldPlan(tuple(v.name for v in volumes), boxes, spacings, spacing, low, size, problems)


def _bounds_of_faces(mesh: Mesh) -> tuple[Floats, Floats]:
    is_used = np.zeros(len(mesh.positions), bool)
    is_used[mesh.triangles] = True
    columns = mesh.positions[is_used].T.copy()  # NumPy is many times faster along a contiguous axis.
    return columns.min(axis=1), columns.max(axis=1)


class _Level:
    """The bounds of all that gets baked light."""

    def __init__(self, snapshot: Snapshot) -> None:
        meshes = snapshot.meshes
        copies = [
            c for c in snapshot.copies if c.role in ("lightmap", "vertex") and len(meshes[c.mesh].triangles)
        ]
        if not copies:
            raise PrelightError(
                "Probes need a level, but no visible surface has the role Lightmap or Vertex."
            )
        bounds = {index: _bounds_of_faces(meshes[index]) for index in {copy.mesh for copy in copies}}
        ends = np.array([bounds[copy.mesh] for copy in copies], float).reshape(-1, 2, 3)
        matrices = np.array([copy.world_from_object for copy in copies]).reshape(-1, 4, 4)
        centres = np.einsum("nij,nj->ni", matrices[:, :3, :3], ends.mean(axis=1)) + matrices[:, :3, 3]
        halves = np.einsum("nij,nj->ni", np.abs(matrices[:, :3, :3]), (ends[:, 1] - ends[:, 0]) / 2)
        self.low, self.high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
        self.diagonal = float(np.linalg.norm(self.high - self.low))
        is_flat = halves[:, 2] < 1e-5 * self.diagonal
        self.ends_in_a_plane = bool((is_flat & (centres[:, 2] < self.low[2] + 1e-5 * self.diagonal)).any())

    def box(self, spacing: float) -> Boxes:
        """Nobody is under a ground plane, so a look-up there moves up to it."""
        below = np.array([*BELOW[:2], -OVER_THE_GROUND if self.ends_in_a_plane else BELOW[2]])
        return upright_boxes(self.low - spacing * below, self.high + spacing * ABOVE)


def _usable_volumes(
    snapshot: Snapshot, level: _Level, buried: Sequence[str]
) -> tuple[list[Volume], tuple[Problem, ...]]:
    volumes, problems = [], []
    for volume in (volume for volume in snapshot.volumes if volume.kind == "field"):
        centre, halves = volume.box[0, :3], reach(volume.box[None])[0]
        gap = np.maximum(level.low - centre - halves, centre - halves - level.high).max()
        if gap > level.diagonal or volume.name in buried:
            where = "wholly inside a solid" if volume.name in buried else "far outside the level"
            cause = f"The probe volume is {where}, so it is left out."
            problems.append(Problem(volume.name, cause, "Move it to where things move, or delete it."))
        else:
            volumes.append(volume)
    if len(volumes) > MOST_VOLUMES:
        raise PrelightError(
            f"There are {len(volumes)} probe volumes, and a light field takes {MOST_VOLUMES}. Join some."
        )
    return volumes, tuple(problems)


def _boxes_at(spacing: float, level: _Level, volumes: list[Volume]) -> tuple[Boxes, Doubles]:
    if not volumes:
        return level.box(spacing), np.array([spacing])
    return np.array([v.box for v in volumes]), np.array([v.spacing or spacing for v in volumes])


def _probe_counts(boxes: Boxes, spacings: Doubles) -> Doubles:
    """Cells come in halvings of the spacing that has the most, so the other spacings are rounded down."""

    def counts(widths: Doubles) -> Doubles:
        return np.asarray(np.prod(np.ceil(2 * boxes[:, 1:, 3] / widths[:, None]) + 1, axis=1))

    with np.errstate(over="ignore"):
        unit = spacings[counts(spacings).argmax()]
        return counts(unit * 2 ** np.floor(np.log2(1.001 * spacings / unit)))


def _spacing_for(probes: int, least: float, level: _Level, volumes: list[Volume]) -> float:
    """The least of two digits that gives no more, were it every volume's."""
    spacing = least
    while True:
        step = 10.0 ** math.floor(math.log10(spacing * 1.001) - 1)
        spacing = float(f"{(math.floor(spacing / step * 1.001) + 1) * step:.2g}")
        boxes, spacings = _boxes_at(spacing, level, volumes)
        if _probe_counts(boxes, np.full_like(spacings, spacing)).sum() <= probes:
            return spacing


def _refusal(level: _Level, volumes: list[Volume], counts: Doubles, span: float) -> PrelightError:
    fitting = _spacing_for(MOST_PROBES, span / MOST_STEPS, level, volumes)
    own = [volume.name for volume in volumes if 0 < volume.spacing < fitting]
    where = f' for "{own[0]}"' + " and the other volumes" * (len(own) > 1) if own else ""
    need = (
        f"would need {counts.sum():,.0f} probes, and the limit is {MOST_PROBES:,}"
        if counts.sum() > MOST_PROBES
        else f"would be more than {MOST_STEPS:,} cells wide"
    )
    remedy = "shrink the probe volumes" if volumes else "confine the field with a probe volume"
    return PrelightError(f"The light field {need}. Set a spacing of {fitting:g} or more{where}, or {remedy}.")
