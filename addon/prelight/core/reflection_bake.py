"""Takes the cubemaps of reflection probes, and blurs them for each roughness."""

import numpy as np

from .errors import PrelightError
from .light_field import FieldLayout
from .progress import Progress
from .reflections import LEVELS, Reflections, texel_directions
from .rooms import look_around
from .snapshot import Floats, Snapshot
from .solver import Solver

MOST_REFLECTIONS = 64
WIDTHS = {"draft": 32, "default": 64, "final": 128}
# A blur reads a cubemap no wider than this, which the narrowest lobe still spans several texels of.
WIDEST_SOURCE = 32
ROWS_AT_ONCE = 64


def check_reflections(snapshot: Snapshot) -> None:
    if (count := sum(volume.kind == "reflection" for volume in snapshot.volumes)) > MOST_REFLECTIONS:
        raise PrelightError(
            f"There are {count} reflection probes, and a bake takes {MOST_REFLECTIONS}. Delete some."
        )


def light_reflections(solver: Solver, layout: FieldLayout) -> Reflections | None:
    """The artist's probes, if there are any; otherwise, if asked for, one in each room."""
    own = [volume for volume in solver.snapshot.volumes if volume.kind == "reflection"]
    if not (own or solver.settings.reflections):
        return None
    boxes = np.array([volume.box for volume in own]) if own else layout.rooms
    positions = np.array([volume.eye for volume in own]) if own else layout.room_centres
    width = WIDTHS[solver.settings.quality]
    with solver.progress.stage("Taking cubemaps", 1):
        directions = texel_directions(2 * width)
        eyes = positions - solver.snapshot.origin
        sharp = np.concatenate(
            [_halved(look_around(solver, eye[None], directions, radiance=True)) for eye in eyes]
        )
        levels = prefiltered(sharp, solver.progress)
    values = np.concatenate([level.reshape(len(sharp), -1, 3) for level in levels], axis=1)
    return Reflections(positions, boxes, width, values.reshape(-1, 3))


def _halved(cubemaps: Floats) -> Floats:
    rows = cubemaps[:, :, ::2] + cubemaps[:, :, 1::2]
    return (rows[:, :, :, ::2] + rows[:, :, :, 1::2]) / np.float32(4)


def prefiltered(sharp: Floats, progress: Progress) -> list[Floats]:
    """Each level is the mean under a GGX lobe, seen head-on, as the split sum has it (Karis 2013)."""
    levels, source = [sharp], sharp
    for level in range(1, LEVELS):
        width = sharp.shape[2] >> level
        while source.shape[2] > min(max(width, 8), WIDEST_SOURCE):
            source = _halved(source)
        towards = texel_directions(source.shape[2]).reshape(-1, 3)
        solid_angles = np.abs(towards).max(axis=1, keepdims=True) ** 3
        columns = source.reshape(len(sharp), -1, 3).swapaxes(0, 1).reshape(len(towards), -1)
        weighted = np.column_stack([columns * solid_angles, solid_angles])
        alpha_squared, sums = (level / (LEVELS - 1)) ** 4, []
        for normals in texel_directions(width).reshape(-1, min(ROWS_AT_ONCE, width**2), 3):
            progress.check()
            cosines = np.maximum(normals @ towards.T, 0)
            # The squared cosine of the half vector is (1 + cosine) / 2.
            cosines /= np.square(cosines * (alpha_squared - 1) + (alpha_squared + 1))
            sums.append(cosines @ weighted)
        total = np.concatenate(sums)
        levels.append(np.moveaxis((total[:, :-1] / total[:, -1:]).reshape(6, width, width, -1, 3), 3, 0))
    return levels
