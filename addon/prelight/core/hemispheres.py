"""Hemisphere lights: two colours along an axis, each within a box."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .boxes import Boxes, Doubles, overshoot, table, texels
from .light_field import HARMONICS, LightField
from .snapshot import Floats
from .volumes import Volume

BRIGHTNESS = np.array([0.2126, 0.7152, 0.0722])
# A fit reads so many points along each axis of the box, which keep this share of it from its sides.
FIT_STEPS, FIT_INSET = 6, 0.1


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


def hemispheres_of(volumes: Iterable[Volume]) -> Hemispheres | None:
    own = sorted((v for v in volumes if v.kind == "hemisphere"), key=lambda v: -np.prod(v.box[1:, 3]))
    if not own:
        return None
    boxes = np.array([volume.box for volume in own])
    thinnest = boxes[:, 1:, 3].min(axis=1)
    return Hemispheres(
        names=tuple(volume.name for volume in own),
        boxes=boxes,
        axes=np.array([volume.axis for volume in own], np.float32),
        skies=np.array([volume.sky for volume in own], np.float32),
        grounds=np.array([volume.ground for volume in own], np.float32),
        blends=np.clip([volume.blend for volume in own], thinnest / 1000, thinnest).astype(np.float32),
    )


def fit_hemisphere(field: LightField, box: Doubles, blend: float) -> tuple[Doubles, Doubles, Doubles]:
    """The sky, ground and axis nearest, in least squares, to the field where the box is at full strength."""
    steps = np.linspace(FIT_INSET - 1, 1 - FIT_INSET, FIT_STEPS)
    places = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    points = box[0, :3] + (places * np.maximum(box[1:, 3] - blend, 0)) @ box[1:, :3]
    harmonics = field.layout.look_up(points, field.values[:, HARMONICS]).mean(axis=0, dtype=float)
    # Two colours along an axis are a constant and a linear function, to which band 2 is orthogonal.
    mean, slopes = harmonics[0] / np.sqrt(4 * np.pi), harmonics[[3, 1, 2]] * np.sqrt(3 / (4 * np.pi))
    axis = (
        np.linalg.svd(slopes)[0][:, 0] if np.abs(slopes).max() > 1e-3 * mean.max() else np.array([0.0, 0, 1])
    )
    axis *= 1 if axis @ slopes @ BRIGHTNESS >= -1e-3 * mean.max() else -1
    swing = np.clip(axis @ slopes, -mean, mean)
    return mean + swing, mean - swing, axis
