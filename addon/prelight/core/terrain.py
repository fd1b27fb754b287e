"""A height map, a normal map or a mesh, checked and made into the one thing that MI traces."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, slopes
from .errors import PrelightError, Problem
from .progress import Progress
from .slopes import Steps
from .snapshot import Floats, Indices

LARGEST_SIDE = 8192
_STEEPEST = 50  # of a normal map: a normal that lies in the surface would have no finite slope
_VISIBLE_STEP = 0.3  # the height of one level, in pixels
_LARGEST_VALUE = 1e9  # so that the squares of slopes fit a float
_UNUSED = 0.15  # darker is the black that a bake leaves round its islands
_SAMPLED_SIDE = 256  # pixels enough to tell what kind of image it is


class BadRelief(PrelightError):
    """One image or mesh cannot be traced. The others can."""

    def __init__(self, subject: str, cause: str, remedy: str) -> None:
        self.problem = Problem(subject, cause, remedy)
        super().__init__(str(self.problem))


@dataclass(frozen=True, eq=False)
class Terrain:
    """A height field that tiles. Rows run bottom-up."""

    heights: Floats  # (height, width)
    slopes: Floats  # (height, width, 2): the rise along the tangent and along the bitangent
    steps: Steps
    size: tuple[int, int]  # the height and width of the image; what lies beyond only joins its edges
    problems: tuple[Problem, ...] = ()


def check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > LARGEST_SIDE:
        raise BadRelief(
            name,
            f"It is {width} x {height} pixels, and a relief may have {LARGEST_SIDE} along a side.",
            "Scale it down.",
        )


def _check_numbers(name: str, values: Floats) -> None:
    if not -_LARGEST_VALUE < values.min() <= values.max() < _LARGEST_VALUE:
        bad = np.argwhere(~(np.abs(values) < _LARGEST_VALUE).all(axis=2))
        raise BadRelief(
            name,
            f"{len(bad)} of its pixels are NaN or huge, one at x = {bad[0, 1]}, y = {bad[0, 0]}.",
            "Paint them over, or export it again.",
        )


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    stride = 1 + max(values.shape[:2]) // _SAMPLED_SIDE
    return values[::stride, ::stride].reshape(-1, values.shape[2])


def _looks_like_normals(colours: Floats) -> bool:
    vectors = colours * 2 - 1
    is_unit = 0.75 < np.median(np.linalg.norm(vectors, axis=1)) < 1.25
    is_centred = np.abs(np.median(vectors[:, :2], axis=0)).max() < 0.5
    return bool(is_unit and is_centred and (vectors[:, 2] > 0).mean() > 0.95)


def grey_levels(name: str, values: Floats) -> Floats:
    """(height, width) from the (height, width, 1 or 3) pixels of a height map."""
    _check_numbers(name, values)
    if values.shape[2] == 1:
        return values[..., 0]
    sample = _sample(values)
    if _looks_like_normals(sample) and np.median(np.ptp(sample, axis=1)) > 0.2:
        raise BadRelief(name, "It looks like a normal map, not a height map.", "Trace it as a normal map.")
    levels: Floats = values @ np.array([0.2126, 0.7152, 0.0722], np.float32)
    return levels


def without_terraces(levels: Floats, rise: float) -> Floats:
    """Where the steps of 8 bits would show as contour lines, smoother levels that round to the same bytes.

    `rise` is from black to white, in pixels.
    """
    sample = _sample(levels[..., None]) * 255
    if rise / 255 < _VISIBLE_STEP or np.abs(sample - np.round(sample)).max() > 1e-3:
        return levels
    smooth = levels.copy()
    for axis, reach in product((0, 1), (1, 3)):  # together, the mean of 9 x 9
        before, after = np.roll(smooth, reach, axis), np.roll(smooth, -reach, axis)
        smooth += before
        smooth += after
    smooth *= np.float32(1 / 81)
    smooth -= levels
    result: Floats = levels + np.clip(smooth, -0.5 / 255, 0.5 / 255, out=smooth)
    return result


def normal_colours(name: str, values: Floats) -> Floats:
    """The pixels of a normal map as they were meant, whatever was done to them on the way."""
    _check_numbers(name, values)
    sample = _sample(values)
    if values.shape[2] == 1 or np.percentile(np.ptp(sample, axis=1), 99) < 0.03:
        raise BadRelief(name, "It is grey, so it is not a normal map.", "Trace it as a height map.")
    is_used = np.maximum(np.maximum(values[..., :1], values[..., 1:2]), values[..., 2:]) > _UNUSED
    used = _sample(is_used)[:, 0]
    sample = sample[used] if used.any() else sample
    # A program that takes it for colour moves the red and green of a flat normal from a half to one of these.
    middle = np.median(sample[:, :2], axis=0)
    if np.abs(middle - 0.735).max() < 0.04:
        values = np.where(values < 0.04045, values / 12.92, ((np.abs(values) + 0.055) / 1.055) ** 2.4)
    elif np.abs(middle - 0.214).max() < 0.04:
        values = np.where(values < 0.0031308, values * 12.92, 1.055 * np.abs(values) ** (1 / 2.4) - 0.055)
    if not sample[:, 2].any():  # two channels, as BC5 keeps them
        rest = 1 - np.square(2 * values[..., :2] - 1).sum(axis=2)
        values = np.dstack([values[..., :2], 0.5 + 0.5 * np.sqrt(np.maximum(rest, 0))])
    if not (used.any() and _looks_like_normals(_sample(values)[used])):
        raise BadRelief(
            name,
            "It is not a tangent-space normal map: its colours are not normals that face outward.",
            "Choose the bluish one.",
        )
    return values if is_used.all() else np.where(is_used, values, np.array([0.5, 0.5, 1], np.float32))


def from_heights(name: str, heights: Floats, steps: Steps) -> Terrain:
    """`heights` is (height, width), in the unit of `steps`."""
    seams = _seams(heights)
    rises = slopes.slopes_of(heights, steps, tiles=(not seams[0], not seams[1]))
    size = (len(heights), heights.shape[1])
    return Terrain(_bridged(heights, seams), _bridged(rises, seams), steps, size, _not_tiling(name, seams))


def from_normals(name: str, normals: Floats, steps: Steps, depth: float | None = None) -> Terrain:
    """With a `depth`, in tile widths, the relief is scaled to measure that from its floor to its top."""
    rises = normals[..., :2] / -np.maximum(normals[..., 2:], np.float32(1 / _STEEPEST))
    seams = _seams(normals)
    if not any(seams):  # What tiles does not rise on the whole. Bytes cannot even say "flat".
        rises -= rises.mean(axis=0).mean(axis=0)
    rises = _bridged(rises, seams)
    is_square = np.array_equal(steps, np.identity(2))
    heights = slopes.integrate(rises if is_square else rises @ steps.astype(np.float32))
    height, width = normals.shape[:2]
    own_depth = float(np.ptp(heights[:height, :width])) / width
    if depth is not None and own_depth > 1e-6:
        heights, rises = (values * np.float32(depth / own_depth) for values in (heights, rises))
    return Terrain(heights, rises, steps, (height, width), _not_tiling(name, seams))


def mesh_heights(
    name: str, positions: Floats, triangles: Indices, side: int, progress: Progress, threads: int
) -> Floats:
    """The mesh seen down its Z axis, in tile widths. The tile is its bounds, at most `side` pixels."""
    used = positions[triangles.ravel()] if len(triangles) else np.zeros((1, 3), np.float32)
    low, extent = used.min(axis=0), np.ptp(used, axis=0)
    if not np.isfinite(extent).all():
        raise BadRelief(name, "Some of its vertices are not finite.", "Delete them.")
    if extent[:2].min() <= extent.max() * 1e-4:
        raise BadRelief(name, "It covers no area in X and Y.", "Turn its relief to face +Z.")
    counts = np.maximum(np.round(side * extent[:2] / extent[:2].max()), 1)
    pixel = extent[:2] / counts
    heights = np.zeros((int(counts[1]), int(counts[0])), np.float32)  # a hole goes down to the lowest point
    placed = ((positions - low) / (*pixel, extent[0])).astype(np.float32)
    arrays = {"heights": heights, "positions": placed, "triangles": np.ascontiguousarray(triangles)}
    progress.call(_native.raise_to_mesh, arrays, threads, heights.shape[1])
    return heights


def _seams(values: Floats) -> tuple[bool, bool]:
    """Whether the last row, and the last column, differs from the first far more than any two neighbours."""

    def has_seam(lines: Floats) -> bool:
        lines = lines[:, :: 1 + lines.shape[1] // _SAMPLED_SIDE]
        jumps = np.abs(lines - np.roll(lines, 1, axis=0)).reshape(len(lines), -1).mean(axis=1)
        return bool(len(lines) > 2 and jumps[0] > 2 * jumps[1:].max())

    return has_seam(values), has_seam(values.swapaxes(0, 1))


def _bridged(values: Floats, seams: tuple[bool, bool]) -> Floats:
    """Where the edges do not meet, a gentle ramp from one to the other stands in for the cliff."""
    for axis in np.flatnonzero(seams).tolist():
        last, first = values.take([-1], axis), values.take([0], axis)
        ramp = np.linspace(0, np.pi, 2 + values.shape[axis] // 4, dtype=np.float32)
        shares = np.expand_dims(0.5 - 0.5 * np.cos(ramp), [k for k in range(values.ndim) if k != axis])
        values = np.concatenate([values, last + (first - last) * shares], axis)
    return values


def _not_tiling(name: str, seams: tuple[bool, bool]) -> tuple[Problem, ...]:
    edges = [pair for pair, seam in zip(("top and bottom", "left and right"), seams, strict=True) if seam]
    cause = f"It does not tile: its {', and its '.join(edges)} edges do not meet, so it was traced alone."
    return (Problem(name, cause, "Make it seamless if it repeats on a surface."),) * any(seams)
