"""A baked scene as the pieces that are drawn: one for each copy and page part."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.layout import Layout, Placement
from ..core.snapshot import Channel, Copy, Floats, Material, Snapshot


@dataclass(frozen=True, eq=False)
class Piece:
    name: str
    copy: Copy
    part: int | None  # None for the whole of a copy that has no lightmap
    placement: Placement | None
    index: int  # of the copy in the snapshot


def pieces(snapshot: Snapshot, layout: Layout) -> Iterator[Piece]:
    for index, (copy, placements) in enumerate(zip(snapshot.copies, layout.placements, strict=True)):
        if not placements and len(snapshot.meshes[copy.mesh].triangles):
            yield Piece(copy.name, copy, None, None, index)
        for part, placement in enumerate(placements):
            yield Piece(f"{copy.name}.part{part}" if part else copy.name, copy, part, placement, index)


def is_shown(piece: Piece) -> bool:
    """Whether a player close by would see it."""
    return piece.copy.role not in ("ignored", "shadow_only") and piece.copy.lod_level == 0


def triangles_by_slot(snapshot: Snapshot, layout: Layout, piece: Piece) -> dict[int, NDArray[np.intp]]:
    """The piece's triangles, for each material slot that has some."""
    slots, laid = snapshot.meshes[piece.copy.mesh].slots, layout.meshes[piece.copy.mesh]
    chosen = np.flatnonzero(laid.parts == piece.part) if laid and piece.placement else np.arange(len(slots))
    slots = slots[chosen]
    return {int(slot): chosen[slots == slot] for slot in np.unique(slots)}


def shown_colours(material: Material) -> dict[str, Floats]:
    """Each (height, width, 3). A game has one light for a surface, which serves its translucency too."""
    return {
        "albedo": _colours(material.albedo) + _colours(material.translucency),
        "emission": _colours(material.emission),
        "transmit": _colours(material.transmit),
    }


def _colours(channel: Channel) -> Floats:
    factor = np.array(channel.factor, np.float32).reshape(1, 1, 3)
    return factor if channel.texture is None else channel.texture * (factor / np.float32(65535))
