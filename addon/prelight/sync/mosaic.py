"""A texture for surfaces whose colour no UV layer can address: each triangle gets a square of its own."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats
from .resampling import Size

_INSET = 0.02  # texels between a triangle and the edge of its square, against rounding
_LARGEST_SQUARE = 512


@dataclass(frozen=True, eq=False)
class Mosaic:
    """A triangle fills the lower left half of its square. Each texel of that half is one sample."""

    size: Size
    uvs: Floats  # (triangles, 3, 2)
    triangles: NDArray[np.intp]  # (samples,)
    weights: Floats  # (samples, 3) barycentric
    texels: NDArray[np.intp]  # (samples,) flat
    areas: Floats  # (samples,)

    def mean(self, samples: Floats) -> Floats:
        weights = self.areas.astype(np.float64) + 1e-30
        mean: Floats = np.average(samples, axis=0, weights=weights).astype(np.float32)
        return mean.reshape(1, 1, -1)

    def texture(self, samples: Floats) -> Floats:
        texture = np.empty((*self.size, samples.shape[1]), np.float32)
        texture[:] = self.mean(samples)
        texture.reshape(-1, samples.shape[1])[self.texels] = samples
        return texture


def triangle_normals(corners: NDArray[np.floating]) -> NDArray[np.float64]:
    """Of (n, 3, 3) corners. Each is as long as its triangle is large."""
    edges = np.subtract(corners[:, 1:], corners[:, :1], dtype=np.float64)
    return np.cross(edges[:, 0], edges[:, 1]) / 2


def lay_mosaic(areas: NDArray[np.float64], samples: int) -> Mosaic:
    """About `samples` in all, shared by area, and at least one for each triangle."""
    wanted = np.sqrt(2 * samples * areas / (areas.sum() or 1))
    sides = 2 ** np.round(np.log2(wanted.clip(1, _LARGEST_SQUARE))).astype(np.intp)
    width = max(int(sides.max()), 2 ** int(np.ceil(np.log2((sides**2).sum()) / 2)))
    uvs = np.empty((len(areas), 3, 2), np.float32)
    height, parts = 0, []
    for side in np.unique(sides).tolist():
        members = np.flatnonzero(sides == side)
        row, column = np.divmod(np.arange(len(members)), width // side)
        origins = np.stack([column * side, height + row * side], axis=1)
        height += (int(row[-1]) + 1) * side
        far = side - 2 * _INSET
        uvs[members] = origins[:, None] + np.array([(_INSET, _INSET), (far, _INSET), (_INSET, far)])

        y, x = np.nonzero(np.add.outer(np.arange(side), np.arange(side)) < side)
        is_halved = x + y == side - 1
        u, v = ((along + np.where(is_halved, 1 / 3, 1 / 2)) / side for along in (x, y))
        weights = np.tile(np.stack([1 - u - v, u, v], axis=1).astype(np.float32), (len(members), 1))
        texels = (origins[:, 1:] + y) * width + origins[:, :1] + x
        shares = areas[members, None] * np.where(is_halved, 1, 2) / side**2
        parts.append((members.repeat(len(x)), weights, texels.ravel(), shares.ravel().astype(np.float32)))
    uvs /= (width, height)
    return Mosaic((height, width), uvs, *map(np.concatenate, zip(*parts, strict=True)))
