"""Finds single copies within the view's joined draws, for what must be drawn in order or level by level."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

import gpu
import numpy as np

from ...core.snapshot import Floats
from ..geometry import Draw, Paint
from ..renderer import Renderer, Scenery


@dataclass(frozen=True, eq=False)
class Part:
    """The triangles of one copy that have one material."""

    scenery: Scenery
    paint: Paint
    batch: gpu.types.GPUBatch
    corners: tuple[int, int]  # the first in the batch, and how many
    instance: int
    centre: Floats  # of its bounds, where the object is now
    is_mirrored: bool


def find_parts(renderer: Renderer, materials: Container[int], actors: Floats) -> list[Part]:
    """`actors` is the cast's table."""
    return [
        part
        for scenery in renderer.sceneries.values()
        for draw, batch in scenery.draws
        if draw.paint.material in materials
        for part in _parts(scenery, draw, batch, actors)
    ]


def _parts(scenery: Scenery, draw: Draw, batch: gpu.types.GPUBatch, actors: Floats) -> Iterator[Part]:
    first = 0
    for span in draw.spans:
        mesh, count = scenery.meshes[span.piece.copy.mesh], 3 * len(span.triangles)
        points = mesh.positions[mesh.triangles[span.triangles].ravel()]
        middle = (*(points.min(axis=0) + points.max(axis=0)) / 2, 1)
        for instance, copy in enumerate(scenery.entries[span.row : span.row + draw.instances]):
            actor = actors[int(copy[4, 0])]
            if actor[3, 0] == copy[4, 1]:  # The object is in the state in which this copy shows it.
                centre = actor[:3] @ (*copy[:3] @ middle, 1)
                is_mirrored = bool(np.linalg.det(actor[:3, :3] @ copy[:3, :3]) < 0)
                yield Part(scenery, draw.paint, batch, (first, count), instance, centre, is_mirrored)
        first += count
