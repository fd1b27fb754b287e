"""Tells whether a scene is still what was baked. Names and order play no part."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Channel, Lamp, Material, Mesh, Snapshot, digest

# Textures are large, and an edit that changes the light shows in a sample of their texels.
TEXTURE_STEP = 7
# Builds of Blender differ in the last bits of what they compute, so the light's digest sees only these.
SIGNIFICANT_BITS = 10
TRANSFORM_DECIMALS = 4


@dataclass(frozen=True)
class Digests:
    geometry: Sequence[str]  # for each mesh of the snapshot
    lighting: str


def geometry_digest(mesh: Mesh) -> str:
    return digest(mesh.positions, mesh.triangles)


def take_digests(snapshot: Snapshot, geometry: Sequence[str]) -> Digests:
    slots = [digest(mesh.slots) for mesh in snapshot.meshes]
    materials = [_describe(material) for material in snapshot.materials]
    lines = [_describe(lamp) for lamp in snapshot.lamps]
    lines += [
        f"{geometry[c.mesh]} {slots[c.mesh]} {_of_transform(c.world_from_object)} {c.role} {c.side} "
        f"{c.casts_shadow} {c.bounces_light} {[materials[m] for m in c.materials]}"
        for c in snapshot.copies
        if c.role != "ignored"
    ]
    return Digests(geometry, _of_text(_of_value(snapshot.sky), *sorted(lines)))


def _describe(item: Lamp | Material | Channel) -> str:
    return _of_text(*(_of_value(getattr(item, field.name)) for field in fields(item) if field.name != "name"))


def _of_value(value: Any) -> str:
    if isinstance(value, Channel):
        return _describe(value)
    if isinstance(value, np.ndarray):
        return _of_numbers(_quadrant_sums(value)) if value.ndim == 3 else _of_transform(value)
    return _of_numbers(value) if isinstance(value, float | tuple) else str(value)


def _quadrant_sums(texture: NDArray[Any]) -> NDArray[np.float64]:
    sums = texture[::TEXTURE_STEP, ::TEXTURE_STEP].astype(np.float64)
    for axis in (0, 1):
        sums = np.add.reduceat(sums, [0, sums.shape[axis] // 2], axis)
    return sums


def _of_numbers(values: Any) -> str:
    fractions, exponents = np.frexp(values)
    return digest(np.ldexp(np.round(fractions * 2**SIGNIFICANT_BITS), exponents))


def _of_transform(matrix: NDArray[np.float64]) -> str:
    return digest(matrix.round(TRANSFORM_DECIMALS) + 0.0)  # The sum makes -0 into 0.


def _of_text(*lines: str) -> str:
    return digest(np.frombuffer("\n".join(lines).encode(), np.uint8))
