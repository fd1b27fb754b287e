"""Directions and solid angles of a panorama that is laid out like `Snapshot.sky`."""

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats
from .resampling import Size

Doubles = NDArray[np.float64]


def directions_at(rows: Doubles, columns: Doubles, size: Size) -> Doubles:
    """Rows and columns are in texels, and broadcast. A texel's centre is at a half."""
    elevation, azimuth = (rows / size[0] - 0.5) * np.pi, (0.5 - columns / size[1]) * 2 * np.pi
    level = np.cos(elevation)
    return np.stack(
        np.broadcast_arrays(level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)), -1
    )


def directions(size: Size) -> Doubles:
    """(height, width, 3), through the centres of the texels."""
    return directions_at(np.arange(size[0])[:, None] + 0.5, np.arange(size[1]) + 0.5, size)


def texels_at(towards: Doubles, size: Size) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    rows = (np.arcsin(np.clip(towards[..., 2], -1, 1)) / np.pi + 0.5) * size[0]
    columns = (0.5 - np.arctan2(towards[..., 1], towards[..., 0]) / (2 * np.pi)) * size[1]
    return np.minimum(rows.astype(np.intp), size[0] - 1), columns.astype(np.intp) % size[1]


def solid_angles(size: Size) -> Doubles:
    """Of one texel in each row."""
    return np.diff(np.sin(np.linspace(-np.pi / 2, np.pi / 2, size[0] + 1))) * 2 * np.pi / size[1]


def turn(image: Floats, image_from_world: Doubles) -> Floats:
    """The panorama as the world shows it, with the energy of a sun of a few texels intact."""
    size = image.shape[:2]
    if np.allclose(image_from_world[2], (0, 0, 1), atol=1e-6) and np.linalg.det(image_from_world) > 0:
        shift = np.arctan2(image_from_world[1, 0], image_from_world[0, 0]) / (2 * np.pi) * size[1]
        whole, part = int(shift // 1), np.float32(shift % 1)
        rolled = np.roll(image, whole, axis=1)
        return rolled * (1 - part) + np.roll(rolled, 1, axis=1) * part if part else rolled

    # Looking a texel up may skip it or count it twice. So the brightest light is carried over instead.
    ceiling = np.float32(np.quantile(image[::2, ::2], 0.99))
    turned: Floats = np.minimum(image, ceiling)[texels_at(directions(size) @ image_from_world.T, size)]
    rows, columns = np.nonzero((image > ceiling).any(axis=2))
    angles = solid_angles(size)
    energy = np.maximum(image[rows, columns] - ceiling, 0) * angles[rows, None] / 9
    for up, across in np.ndindex(3, 3):
        start = directions_at(rows + (up + 0.5) / 3, columns + (across + 0.5) / 3, size)
        target = texels_at(start @ image_from_world, size)
        np.add.at(turned, target, (energy / angles[target[0], None]).astype(np.float32))
    return turned
