"""Changes the size of a texture and keeps its mean."""

from typing import Any

import numpy as np

from ..core.snapshot import Floats

Size = tuple[int, int]  # height, width


def _rebin(values: Floats, count: int) -> Floats:
    """Exact means over `count` equal spans of the first axis."""
    length = len(values)
    if length == count:
        return values
    if length % count == 0:
        sums: Floats = values.reshape(count, -1, *values.shape[1:]).sum(axis=1)
        return sums * np.float32(count / length)
    edges = np.arange(count + 1) * length / count
    means = np.zeros((count, *values.shape[1:]), np.float32)
    for step in range(length // count + 2):
        index = edges[:-1].astype(int) + step
        overlap = np.maximum(np.minimum(index + 1, edges[1:]) - np.maximum(index, edges[:-1]), 0)
        weights = (overlap * count / length).astype(np.float32)
        means += values.take(index, axis=0, mode="clip") * weights[:, None, None]
    return means


def _stretch(values: Floats, count: int, mode: Any) -> Floats:
    """Linear interpolation along the first axis."""
    at = (np.arange(count) + 0.5) * len(values) / count - 0.5
    below = np.floor(at).astype(int)
    share = (at - below).astype(np.float32)[:, None, None]
    blend: Floats = (
        values.take(below, 0, mode=mode) * (1 - share) + values.take(below + 1, 0, mode=mode) * share
    )
    return blend


def resize(values: Floats, size: Size, is_smooth: bool = False, repeats: bool = True) -> Floats:
    """(height, width, channels) at another size, with the same mean."""
    if values.shape[:2] == size:
        return values
    for count in size:
        if is_smooth and count >= 2 * len(values):
            # Interpolation keeps the mean only at a whole factor.
            values = _stretch(values, count - count % len(values), "wrap" if repeats else "clip")
        values = _rebin(values, count)
        values = np.ascontiguousarray(values.swapaxes(0, 1))
    return values
