"""Turned boxes, and the tables of floats in which shaders/probes.glsl finds them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .snapshot import Floats

Doubles = NDArray[np.float64]
# (N, 4, 4), in the world. Row 0: the centre, and 0. Each other row: a unit axis, and half the size along it.
Boxes = Doubles

TABLE_WIDTH = 4096


def upright_boxes(low: ArrayLike, high: ArrayLike) -> Boxes:
    low, high = np.atleast_2d(low), np.atleast_2d(high)
    boxes = np.zeros((len(low), 4, 4))
    boxes[:, 0, :3], boxes[:, 1:, :3], boxes[:, 1:, 3] = (low + high) / 2, np.eye(3), (high - low) / 2
    return boxes


def reach(boxes: Boxes) -> Doubles:
    """(N, 3): half the size of each box's upright bounds."""
    return np.asarray(np.abs(boxes[:, 1:, :3] * boxes[:, 1:, 3:]).sum(axis=1))


def overshoot(box: Doubles, points: Doubles) -> Doubles:
    """(P, 3): how far each point is beyond the box along its axes. Inside, all three are negative."""
    return np.asarray(np.abs((points - box[0, :3]) @ box[1:, :3].T) - box[1:, 3])


def texels(rows: ArrayLike) -> Floats:
    """Rows of up to four numbers, padded to four."""
    rows = np.asarray(rows, np.float32)
    return np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, 4 - rows.shape[-1])])


def table(*parts: NDArray[Any]) -> Floats:
    """The texels one after another, as an RGBA image whose row 0 comes first."""
    flat = np.concatenate([part.reshape(-1, 4) for part in parts], dtype=np.float32)
    return np.pad(flat, ((0, -len(flat) % TABLE_WIDTH), (0, 0))).reshape(-1, TABLE_WIDTH, 4)
