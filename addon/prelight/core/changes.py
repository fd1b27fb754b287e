"""What differs between two snapshots, and so how much of a solver's work still holds."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from .snapshot import BLACK, Channel, Lamp, Material, Mesh, Snapshot

# Modifiers such as Bevel round differently each time that they are evaluated.
_ROUNDING = 5e-7
_TRACED_OF_A_MESH = ("positions", "triangles", "normals", "slots", "material_uvs")


def _is_same_with_nans(first: Any, second: Any) -> bool:
    return first is not None and second is not None and np.array_equal(first, second, equal_nan=True)


def is_same(first: Any, second: Any) -> bool:
    """Equality by content, for any part of a snapshot."""
    if first is second:
        return True
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return bool(np.array_equal(first, second) or _is_same_with_nans(first, second))
    if is_dataclass(first) and type(first) is type(second):
        return all(is_same(getattr(first, its.name), getattr(second, its.name)) for its in fields(first))
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    return bool(first == second)


def _is_rounded_alike(first: Any, second: Any) -> bool:
    is_floats = all(isinstance(one, np.ndarray) and one.dtype.kind == "f" for one in (first, second))
    return bool(
        is_floats
        and first.shape == second.shape
        and np.abs(first - second).max() <= _ROUNDING * np.abs(first).max()
    )


def _is_same_shape(first: Mesh, second: Mesh) -> bool:
    pairs = ((getattr(first, its.name), getattr(second, its.name)) for its in fields(first))
    return first is second or all(is_same(*pair) or _is_rounded_alike(*pair) for pair in pairs)


def adopt(before: Snapshot, after: Snapshot) -> Snapshot:
    """`after`, made of the very objects of `before` wherever the two are the same."""
    if len(before.meshes) == len(after.meshes) and all(map(_is_same_shape, before.meshes, after.meshes)):
        after = replace(after, meshes=before.meshes)
    pairs = ((its.name, getattr(before, its.name), getattr(after, its.name)) for its in fields(before))
    return replace(after, **{name: old for name, old, new in pairs if is_same(old, new)})


def _opacity(material: Material) -> tuple[Any, ...]:
    """All that the network holds of a material. Rays never stop on glass that reflects nothing."""
    is_translucent = any(material.translucency.factor)
    is_black_glass = any(material.transmit.factor) and not any(material.albedo.factor)
    return material.transmit, is_translucent, is_black_glass


def _transport(snapshot: Snapshot) -> tuple[Any, ...]:
    meshes = tuple(tuple(getattr(mesh, name) for name in _TRACED_OF_A_MESH) for mesh in snapshot.meshes)
    return snapshot.origin, snapshot.copies, tuple(map(_opacity, snapshot.materials)), meshes


def has_same_transport(first: Snapshot, second: Snapshot) -> bool:
    """Whether light travels alike in both: they differ at most in lamps, sky, colours and emission."""
    return is_same(_transport(first), _transport(second))


def changed_lamps(before: Snapshot, after: Snapshot) -> tuple[Lamp, ...] | None:
    """Those that differ, as they were and as they are. None if something changed that reaches everywhere."""
    suns = (None if one.sun is None else one.lamps[one.sun] for one in (before, after))
    if not (is_same(*suns) and is_same(before.sky, after.sky) and is_same(before.materials, after.materials)):
        return None
    old, new = ({lamp.name: lamp for lamp in one.lamps} for one in (before, after))
    changed = {name for name in old | new if not is_same(old.get(name), new.get(name))}
    return tuple(lamp for lamp in (*before.lamps, *after.lamps) if lamp.name in changed)


def lit_only_by(snapshot: Snapshot, lamps: Collection[str]) -> Snapshot:
    """The scene with the sky, the emitters and all but the named lamps black. Lamps keep their numbers."""
    return replace(
        snapshot,
        lamps=tuple(lamp if lamp.name in lamps else replace(lamp, strength=BLACK) for lamp in snapshot.lamps),
        materials=tuple(replace(material, emission=Channel()) for material in snapshot.materials),
        sky=np.zeros((1, 1, 3), np.float32),
    )
