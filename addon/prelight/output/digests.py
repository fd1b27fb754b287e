"""Tells whether a scene is still what was baked. Names and order play no part."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..core.snapshot import Channel, Lamp, Material, Mesh, Snapshot, digest

# Textures are large, and an edit that changes the light shows in a sample of their texels.
TEXTURE_STEP = 7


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
        f"{geometry[c.mesh]} {slots[c.mesh]} {digest(c.world_from_object)} {c.role} {c.side} "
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
        return digest(value[::TEXTURE_STEP, ::TEXTURE_STEP] if value.ndim == 3 else value)
    return str(value)


def _of_text(*lines: str) -> str:
    return digest(np.frombuffer("\n".join(lines).encode(), np.uint8))
