"""Hemisphere lights: two colours along an axis, each within a box."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .boxes import Boxes, Doubles, overshoot, table, texels
from .snapshot import Floats


@dataclass(frozen=True, eq=False)
class Hemispheres:
    """The largest comes first, and each covers those before it. Colours are irradiance / pi."""

    names: tuple[str, ...]
    boxes: Boxes
    axes: Floats  # (H, 3) of length 1, towards the sky's colour
    skies: Floats  # (H, 3)
    grounds: Floats  # (H, 3)
    blends: Floats  # (H,) how far inside its box it reaches full strength; above 0

    @property
    def is_outermost(self) -> NDArray[np.bool_]:
        """Where boxes leave some light wanting, the nearest of these gives it."""
        is_nested = np.zeros(len(self.boxes), bool)
        for index, box in enumerate(self.boxes):
            is_nested[index + 1 :] |= overshoot(box, self.boxes[index + 1 :, 0, :3]).max(axis=1) < 0
        return ~is_nested

    def light(self, points: ArrayLike, normals: ArrayLike) -> Doubles:
        """(n, 3), for normals of length 1. The same as prelight_hemisphere_light."""
        at, facing = np.asarray(points, float), np.asarray(normals, float)
        inside, outside = np.zeros((2, len(at), 4))
        for index, is_outermost in enumerate(self.is_outermost):
            upness = (facing @ self.axes[index] + 1)[:, None] / 2
            colour = np.ones((len(at), 4))
            colour[:, :3] = self.grounds[index] + upness * (self.skies[index] - self.grounds[index])
            beyond, blend = overshoot(self.boxes[index], at), self.blends[index]
            depth = np.clip(-beyond / blend, 0, 1)
            inside += np.prod(depth * depth * (3 - 2 * depth), axis=1, keepdims=True) * (colour - inside)
            distance = np.linalg.norm(np.maximum(beyond, 0), axis=1, keepdims=True)
            outside += is_outermost * colour / (distance + blend) ** 4
        return inside[:, :3] + (1 - inside[:, 3:]) * outside[:, :3] / outside[:, 3:]

    def table(self) -> Floats:
        rows = (
            self.boxes.reshape(-1, 16),
            *(self.axes, self.blends),
            *(self.skies, self.is_outermost),
            texels(self.grounds),
        )
        return table(texels([len(self.boxes)]), np.column_stack(rows))
