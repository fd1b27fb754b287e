"""Tells whether a scene is still what was baked. Names and order play no part."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, is_dataclass
from itertools import groupby
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Channel, Copy, Lamp, Material, Mesh, Snapshot, digest

# Textures are large, and an edit that changes the light shows in a sample of their texels.
TEXTURE_STEP = 7
# Builds of Blender differ in the last bits of what they compute, so the light's digest sees only these.
SIGNIFICANT_BITS = 10
TRANSFORM_DECIMALS = 4
FACE_SAMPLES = 4096

# Any other field counts only while it is off its default, so that a new one outdates no stored bake.
_ALWAYS_COUNTED = {
    Channel: ("factor", "texture"),
    Material: ("albedo", "translucency", "emission", "transmit"),
    Lamp: (
        "kind", "world_from_lamp", "strength", "radius", "soft_falloff", "angle", "blend", "size", "pattern",
        "casts_shadow", "bounce_only", "light_link", "shadow_link",
    ),
}  # fmt: skip
# The bake does not see these.
UNSEEN_ROLES = ("ignored", "probe_lit")
# Of a copy: what has no bearing on the light, or is counted in another way.
_NOT_TRAITS = frozenset({
    "name", "mesh", "world_from_object", "materials", "material_names", "source", "is_instance", "role",
    "side", "texel_scale", "casts_shadow", "bounces_light", "lod_group",
})  # fmt: skip


@dataclass(frozen=True)
class Digests:
    """Each sequence is in the snapshot's order."""

    geometry: Sequence[str]  # of each mesh
    looks: Sequence[str]  # of each copy: all that bears on the light but its geometry, role and place
    materials: Sequence[str]
    lamps: Sequence[str]
    sky: str
    volumes: Mapping[str, str]  # by name, of those that place probes
    groups: Mapping[str, str]  # of what is in each light group


def geometry_digest(mesh: Mesh) -> str:
    return digest(mesh.positions, mesh.triangles)


def take_digests(snapshot: Snapshot, geometry: Sequence[str], is_directional: bool) -> Digests:
    with_basis = ("vertex", "lightmap") if is_directional else ("vertex",)
    framed = {copy.mesh for copy in snapshot.copies if copy.role in with_basis and not copy.is_one_colour}
    faces = [_faces_digest(mesh, k in framed) for k, mesh in enumerate(snapshot.meshes)]
    materials = [_describe(material) for material in snapshot.materials]
    traits = [field.name for field in fields(Copy) if field.name not in _NOT_TRAITS]
    settings_of = attrgetter("mesh", "materials", "side", "casts_shadow", "bounces_light", *traits)
    known: dict[Any, str] = {}  # A scatter's copies are all alike.
    looks = []
    for copy in snapshot.copies:
        if (key := settings_of(copy)) not in known:
            known[key] = _of_text(
                faces[copy.mesh], _surface(copy, materials), *_off_default(copy, _NOT_TRAITS)
            )
        looks.append(known[key])
    lamps, sky = [_describe(lamp) for lamp in snapshot.lamps], _of_value(snapshot.sky)
    volumes = {
        each.name: _of_text(each.kind, *map(_of_value, (each.box, each.spacing, each.eye)))
        for each in snapshot.volumes
        if each.kind != "hemisphere"
    }
    return Digests(geometry, looks, materials, lamps, sky, volumes, _groups(snapshot, lamps))


def _faces_digest(mesh: Mesh, has_frames: bool) -> str:
    """Material slots and normals, and the way that the UVs run if the light depends on that."""
    step = 1 + len(mesh.normals) // FACE_SAMPLES
    samples = [mesh.normals[::step].astype(np.float64)]
    if has_frames and mesh.surface_uvs is not None:
        # Not the tangents: where a Bevel collapses UVs, its rounding turns them anew in each evaluation.
        edges = np.diff(mesh.surface_uvs[::step].astype(np.float64), axis=1)
        samples += [edges / np.abs(edges).mean()] if edges.any() else []
    # Uneven weights, or a box whose faces all turn their UVs round would keep its sums.
    moments = [(2 + each) ** 2 * np.linspace(1, 2, len(each))[:, None, None] for each in samples]
    return _of_text(digest(mesh.slots), *(_of_numbers(moment.sum(axis=0)) for moment in moments))


def _groups(snapshot: Snapshot, lamps: Sequence[str]) -> dict[str, str]:
    members = [(snapshot.sky_group, "sky"), *zip((lamp.group for lamp in snapshot.lamps), lamps, strict=True)]
    if emitters := {k: material.group for k, material in enumerate(snapshot.materials) if material.group}:
        worn = ((m, copy) for copy in snapshot.copies for m in copy.materials if m in emitters)
        members += [(emitters[m], _of_transform(copy.world_from_object)) for m, copy in worn]
    by_group = groupby(sorted(members), itemgetter(0))
    return {name: _of_text(*(member for _, member in its)) for name, its in by_group if name}


def lamp_places(snapshot: Snapshot) -> dict[str, str]:
    """By name. Light sets share them; only a sun's is each set's own."""
    return {lamp.name: _of_transform(lamp.world_from_lamp) for lamp in snapshot.lamps if lamp.kind != "sun"}


def scales_digest(snapshot: Snapshot) -> str:
    """Of the texel scales that are not 1."""
    scaled = (c for c in snapshot.copies if c.role == "lightmap" and c.texel_scale != 1)
    lines = sorted(f"{_of_transform(copy.world_from_object)} {copy.texel_scale}" for copy in scaled)
    return _of_text(*lines) if lines else ""


def whole_digest(snapshot: Snapshot, digests: Digests) -> str:
    """All that a record of version 1 knows of what was baked."""
    slots = [digest(mesh.slots) for mesh in snapshot.meshes]
    copies = [
        f"{digests.geometry[c.mesh]} {slots[c.mesh]} {_of_transform(c.world_from_object)} {c.role} "
        f"{_surface(c, digests.materials)}"
        for c in snapshot.copies
        if c.role != "ignored"
    ]
    return _of_text(digests.sky, *sorted([*digests.lamps, *copies]))


def _surface(copy: Copy, materials: Sequence[str]) -> str:
    return f"{copy.side} {copy.casts_shadow} {copy.bounces_light} {[materials[m] for m in copy.materials]}"


def _describe(item: Any) -> str:
    always = _ALWAYS_COUNTED.get(type(item), ())
    return _of_text(
        *(_of_value(getattr(item, name)) for name in always), *_off_default(item, {"name", "group", *always})
    )


def _off_default(item: Any, left_out: Container[str]) -> Iterator[str]:
    for field in fields(item):
        if field.name not in left_out:
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if (value := _of_value(getattr(item, field.name))) != _of_value(default):
                yield f"{field.name} {value}"


def _of_value(value: Any) -> str:
    if is_dataclass(value):
        return _describe(value)
    if isinstance(value, np.ndarray):
        return _of_numbers(_quadrant_sums(value)) if value.ndim == 3 else _of_transform(value)
    if isinstance(value, tuple) and not all(isinstance(member, Real) for member in value):
        return _of_text(*map(_of_value, value))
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
