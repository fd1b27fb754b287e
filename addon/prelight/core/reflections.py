"""Reflection probes: cubemaps of the baked scene, a level for each roughness."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .boxes import Boxes, Doubles, table, texels
from .snapshot import Floats

LEVELS = 5  # level k is for the roughness k / 4, and is half as wide as the one before
# OpenGL's faces, +X, -X, +Y, -Y, +Z, -Z, in Blender's axes: the ways to the centre, along a row, and down.
FACES = np.array(
    [
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(-1, 0, 0), (0, 0, 1), (0, -1, 0)],
        [(0, 1, 0), (1, 0, 0), (0, 0, 1)],
        [(0, -1, 0), (1, 0, 0), (0, 0, -1)],
        [(0, 0, 1), (1, 0, 0), (0, -1, 0)],
        [(0, 0, -1), (-1, 0, 0), (0, -1, 0)],
    ],
    np.float32,
)


def texel_directions(width: int, border: int = 0) -> Floats:
    """(6, rows, columns, 3), of length 1."""
    across = (2 * np.arange(-border, width + border, dtype=np.float32) + 1) / width - 1
    centre, along, down = (FACES[:, k, None, None] for k in range(3))
    directions = centre + along * across[:, None] + down * across[:, None, None]
    return np.asarray(directions / np.linalg.norm(directions, axis=-1, keepdims=True))


def texels_towards(directions: Floats, width: int) -> NDArray[np.int64]:
    """The texel that each direction falls in, counted through all six faces."""
    faces = np.argmax(directions @ FACES[:, 0].T, axis=-1)
    local = np.einsum("...kj,...j->...k", FACES[faces], directions)
    places = np.clip((local[..., 1:] / local[..., :1] + 1) * width / 2, 0, width - 1).astype(np.int64)
    return np.asarray((faces * width + places[..., 1]) * width + places[..., 0])


@dataclass(frozen=True, eq=False)
class Reflections:
    positions: Doubles  # (R, 3) in the world
    boxes: Boxes  # what each reflects is taken to lie on its box
    width: int  # of a face at level 0
    values: Floats  # (R * texels, 3) radiance, linear in the lamps: by probe, level, face, row, column

    def level(self, level: int) -> Floats:
        """(R, 6, rows, columns, 3)"""
        start, width = sum(6 * (self.width >> k) ** 2 for k in range(level)), self.width >> level
        by_probe = self.values.reshape(len(self.positions), -1, 3)
        return by_probe[:, start : start + 6 * width**2].reshape(-1, 6, width, width, 3)

    def table(self) -> Floats:
        """Each face gets a border from its neighbours, so that a shader filters across edges."""
        count, bordered = len(self.positions), []
        for level in range(LEVELS):
            width = self.width >> level
            sources = texels_towards(texel_directions(width, 1), width).ravel()
            bordered.append(self.level(level).reshape(count, -1, 3)[:, sources])
        pixels = texels(np.concatenate(bordered, axis=1))
        places = np.concatenate([self.boxes, texels(self.positions)[:, None]], axis=1)
        return table(texels([count, self.width, pixels.shape[1]]), places, pixels)
