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


def slopes_of(heights: Floats, steps: Steps, tiles: tuple[bool, bool] = (True, True)) -> Floats:
    """(height, width, 2): the rise along the tangent and the bitangent. `tiles` is by axis of `heights`."""
    up, across = (
        _difference(heights, axis) if tiles[axis] else np.gradient(heights, axis=axis) for axis in (0, 1)
    )
    (xx, xy), (yx, yy) = np.linalg.inv(steps).T.astype(np.float32)
    return np.stack([xx * across + xy * up, yx * across + yy * up], axis=-1)


def _difference(values: Floats, axis: int) -> Floats:
    difference: Floats = np.roll(values, -1, axis)
    difference -= np.roll(values, 1, axis)
    difference *= np.float32(0.5)
    return difference


def integrate(slopes: Floats) -> Floats:
    """The tiling heights, in pixels, whose slopes are nearest these: Poisson's equation, by Fourier."""
    height, width, _ = slopes.shape
    spectrum = np.fft.rfft2(_difference(slopes[..., 0], 1) + _difference(slopes[..., 1], 0))
    up, across = (-4 * np.sin(np.pi * f) ** 2 for f in (np.fft.fftfreq(height), np.fft.rfftfreq(width)))
    laplacian = up.astype(np.float32)[:, None] + across.astype(np.float32)
    laplacian[0, 0] = np.inf
    spectrum /= laplacian
    return np.fft.irfft2(spectrum, (height, width)).astype(np.float32, copy=False)


def is_directx(colours: Floats) -> bool | None:
    """Tells a normal map's convention; None if either would do, as for grooves along one axis.

    On a true surface the slope along x changes up the image as the slope along y changes across it. With
    green turned over, the two are opposed.
    """
    red_up, green_across = _difference(colours[..., 0], 0), _difference(colours[..., 1], 1)

    def product(a: Floats, b: Floats) -> float:
        return float(np.einsum("ij,ij->i", a, b).sum(dtype=np.float64))

    agreement = product(red_up, green_across)
    if abs(agreement) <= 0.05 * (product(red_up, red_up) + product(green_across, green_across)) + 1e-6:
        return None
    return agreement < 0


def normals_of(heights: Floats, steps: Steps, strength: float = 1.0) -> Floats:
    """What Blender's Bump node makes of (height, width) heights that tile."""
    normals = unit(np.dstack([-slopes_of(heights, steps), np.ones_like(heights)]))
    if strength >= 1:
        return normals
    normals *= np.float32(strength)
    normals[..., 2] += np.float32(1 - strength)
    return unit(normals)


def as_texture(normals: Floats) -> Halves:
    texture = np.ones((*normals.shape[:2], 4), np.float16)
    texture[..., :3] = normals * np.float32(0.5) + np.float32(0.5)
    return texture
