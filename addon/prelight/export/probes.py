"""Light for things that move. Tables are for shaders/probes.glsl; all else is in glTF's axes, for engines."""

from typing import Any

import numpy as np

from ..core.hemispheres import Hemispheres
from ..core.light_field import LightField
from ..core.reflections import LEVELS, Reflections, texel_directions, texels_towards
from .arrays import write_arrays
from .axes import TURN, Doubles, y_up
from .images import RGBA16F, halves, write_dds
from .job import Job

Entry = dict[str, Any]
# Blender's faces of an ambient cube, in the order +X, -X, +Y, -Y, +Z, -Z of glTF.
CUBE_FACES = [0, 1, 4, 5, 3, 2]


def write_field(job: Job, prefix: str, field: LightField) -> Entry:
    count, cubes = field.layout.traced_count, field.ambient_cubes()
    arrays = write_arrays(
        job,
        f"{prefix}probes.bin",
        table=field.table(),
        cube_table=cubes.table(),
        positions=y_up(field.layout.low + field.layout.positions[:count]),
        harmonics=_harmonics_turn() @ field.harmonics[:count],
        sun_visibility=field.sun_visibility[:count],
        cubes=cubes.faces[:, ::-1].swapaxes(1, 2)[..., CUBE_FACES, :],
    )
    first = y_up(np.add(cubes.low, (0, cubes.spacing * (cubes.faces.shape[1] - 1), 0)))
    return arrays | {"cube_origin": first.tolist(), "cube_spacing": cubes.spacing}


def _harmonics_turn() -> Doubles:
    """(9, 9): coefficients in glTF's axes from those in Blender's."""

    def basis(directions: Doubles) -> Doubles:
        x, y, z = directions.T
        terms = np.array([np.ones_like(x), y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y])
        return np.asarray(terms.T * np.sqrt([1, 3, 3, 3, 15, 15, 5 / 4, 15, 15 / 4]))

    directions = texel_directions(3).reshape(-1, 3).astype(np.float64)
    return np.asarray(np.linalg.lstsq(basis(y_up(directions)), basis(directions), rcond=None)[0])


def write_hemispheres(job: Job, hemispheres: Hemispheres) -> Entry:
    lights = [
        {
            "name": name,
            "box": _box(hemispheres.boxes[k]),
            "axis": y_up(hemispheres.axes[k]).tolist(),
            "sky": hemispheres.skies[k].tolist(),
            "ground": hemispheres.grounds[k].tolist(),
            "blend": float(hemispheres.blends[k]),
        }
        for k, name in enumerate(hemispheres.names)
    ]
    return write_arrays(job, "hemispheres.bin", table=hemispheres.table()) | {"lights": lights}


def write_reflections(job: Job, prefix: str, reflections: Reflections, with_cubemaps: bool) -> Entry:
    entry = write_arrays(job, f"{prefix}reflections.bin", table=reflections.table())
    if not with_cubemaps:
        return entry
    widths = [reflections.width >> level for level in range(LEVELS)]
    sources = [texels_towards(texel_directions(width) @ TURN.astype(np.float32), width) for width in widths]
    entry |= {"width": reflections.width, "levels": LEVELS, "probes": []}
    for k, (position, box) in enumerate(zip(reflections.positions, reflections.boxes, strict=True)):
        levels = [reflections.level(level)[k].reshape(-1, 3)[sources[level]] for level in range(LEVELS)]
        images = [np.insert(halves(level[face]), 3, 1, axis=-1) for face in range(6) for level in levels]
        name = f"{prefix}reflection_{k}.dds"
        write_dds(job.folder / name, RGBA16F, (widths[0], widths[0]), images, cube_levels=LEVELS)
        entry["probes"].append({"position": y_up(position).tolist(), "box": _box(box), "cubemap": name})
    return entry


def _box(box: Doubles) -> Entry:
    """An upright box keeps the axes X, Y and Z in that order."""
    axes, halves = y_up(TURN @ box[1:, :3]), np.abs(y_up(box[1:, 3]))
    return {"center": y_up(box[0, :3]).tolist(), "axes": axes.tolist(), "half_size": halves.tolist()}
