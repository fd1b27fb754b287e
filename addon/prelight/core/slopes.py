"""Between normal maps and heights. Rows run bottom-up, so that y goes up the image, as in OpenGL."""

import numpy as np
from numpy.typing import NDArray

from .details import Halves
from .snapshot import Floats

# (2, 2): its columns are the steps from a pixel to its right and its upper neighbour, in the tangent plane.
Steps = NDArray[np.float64]


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    result: Floats = vectors / np.maximum(lengths, np.float32(1e-12))
    return result


def decode_normals(colours: Floats, is_directx: bool, strength: float = 1.0) -> Floats:
    """What Blender's Normal Map node makes of (height, width, 3) colours."""
    normals = colours * np.float32(2) - np.float32(1)
    normals *= np.array([strength, -strength if is_directx else strength, min(strength, 1)], np.float32)
    normals[..., 2] += np.float32(1 - min(strength, 1))
    return unit(normals)


def normals_of(heights: Floats, steps: Steps, strength: float = 1.0) -> Floats:
    """What Blender's Bump node makes of (height, width) heights that tile."""
    across, up = (np.roll(heights, -1, axis) - np.roll(heights, 1, axis) for axis in (1, 0))
    (xx, xy), (yx, yy) = (-0.5 * np.linalg.inv(steps).T).astype(np.float32)
    normals = unit(np.stack([xx * across + xy * up, yx * across + yy * up, np.ones_like(up)], axis=-1))
    if strength >= 1:
        return normals
    normals *= np.float32(strength)
    normals[..., 2] += np.float32(1 - strength)
    return unit(normals)


def as_texture(normals: Floats) -> Halves:
    texture = np.ones((*normals.shape[:2], 4), np.float16)
    texture[..., :3] = normals * np.float32(0.5) + np.float32(0.5)
    return texture
