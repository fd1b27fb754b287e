"""What a material can ask of the object that wears it, through Object Info and Attribute nodes."""

import numpy as np

from .objects import Stage
from .shading import PLACE

Value = tuple[float, ...]
_MASK = 0xFFFFFFFF


def _random_id(name: str) -> int:
    """The number that Cycles gives an object that is not an instance: Jenkins' lookup3 of a string hash."""
    seed = 0
    for byte in np.frombuffer(name.encode(), np.int8).tolist():
        seed = (seed * 37 + byte) & _MASK
    start = 0xDEADBEEF + (2 << 2) + 13
    changed, other, spare = start, start, (start + seed) & _MASK
    for bits in (14, 11, 25, 16, 4, 14, 24):
        mixed = ((changed ^ other) - (other << bits | other >> 32 - bits)) & _MASK
        changed, other, spare = spare, mixed, other
    return other


def read_trait(stage: Stage, placement: int, trait: str) -> Value:
    """RGBA for any trait but PLACE, which is the whole matrix."""
    prop, matrix = stage.props[placement], stage.matrices[placement]
    if trait == PLACE:
        return tuple(matrix.ravel().tolist())
    if trait == "Random":
        random_id = stage.random_ids[placement]
        return _rgba(((_random_id(prop.member.name) if random_id is None else random_id) & _MASK) / _MASK)
    if attribute := prop.instance_attributes.get(trait):
        places, values = attribute  # Blender does not say which instance a placement comes from.
        return _rgba(values[np.square(places - matrix[:3, 3]).sum(axis=1).argmin()])
    if ":" in trait:
        kind, _, name = trait.partition(":")
        for holder in (prop.source if kind == "INSTANCER" else None, prop.member, prop.member.data):
            value = holder.get(name, getattr(holder, name, None)) if holder else None
            if value is not None:
                return _rgba(value)
        return (0.0,) * 4
    member = prop.member
    known = {
        "Location": matrix[:3, 3],
        "Color": member.color,
        "Alpha": member.color[3],
        "Object Index": member.pass_index,
    }
    return _rgba(known.get(trait, 0))


def _rgba(value: object) -> Value:
    try:
        numbers = np.array(value, float).ravel().tolist()
    except (TypeError, ValueError):  # A custom property may hold anything.
        return (0.0,) * 4
    return tuple(
        [*numbers * 3, 1.0] if len(numbers) == 1 else [*numbers, *[0.0, 0.0, 0.0, 1.0][len(numbers) :]][:4]
    )
