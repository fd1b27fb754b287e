"""light-field.lft, the Hedgehog Engine's tree of probes. docs/engines-by-hand.md gives the layout."""

import struct

import numpy as np
from numpy.typing import NDArray

from ..core.light_field import CORNERS, EIGHTHS, OCTANTS, LightField
from .axes import Doubles, y_up
from .job import Job
from .losses import note_clipped

HEADER_BYTES, ARRAYS_START, PROBE_BYTES = 24, 48, 25
LEAF = 3
# For each corner, child or octant with Y up: its number with Z up.
Z_UP_ORDER = np.array([4 * x + 2 * (1 - z) + y for x, y, z in CORNERS])
# A corner is read this share of a cell inside it, which tells it from the corner of the next cell.
INSET = 1e-3


def write_light_field(job: Job, name: str, field: LightField) -> None:
    layout = field.layout
    cells, lows, widths = _cells(field)
    inside = INSET + (1 - 2 * INSET) * CORNERS[Z_UP_ORDER]
    points = (lows[:, None] + widths[:, None, None] * inside).reshape(-1, 3)
    colours = layout.look_up(points, field.values[:, OCTANTS])[:, Z_UP_ORDER].clip(0)
    note_clipped(job, name, colours, 1)
    colours /= np.maximum(colours.max(axis=2, keepdims=True), 1)
    sun = layout.look_up(points, field.sun_visibility[:, None]).clip(0, 1)
    rows = np.rint(255 * np.column_stack([np.sqrt(colours).reshape(-1, 24), sun])).astype(np.uint8)
    probes, indices = np.unique(rows.view(f"V{PROBE_BYTES}").ravel(), return_inverse=True)

    arrays = [cells.astype(">u4"), probes, indices.astype(">u4")]
    blocks = [data + bytes(-len(data) % 4) for data in (array.tobytes() for array in arrays)]
    bounds = np.sort(y_up([layout.low, layout.low + layout.size]), axis=0)
    data, offset = struct.pack(">6f", *bounds.T.ravel()), ARRAYS_START
    for array, block in zip(arrays, blocks, strict=True):
        data += struct.pack(">2I", len(array), offset)
        offset += len(block)
    offsets = struct.pack(">4I", 3, 28, 36, 44)
    end = HEADER_BYTES + offset
    header = struct.pack(">6I", end + len(offsets), 1, offset, HEADER_BYTES, end, 0)
    (job.folder / name).write_bytes(b"".join([header, data, *blocks, offsets]))


def _cells(field: LightField) -> tuple[NDArray[np.int64], Doubles, Doubles]:
    """The game's cells, and each leaf's low corner and width. An eighth is three halvings: X, Y, then Z."""
    nodes = field.layout.nodes
    cells = np.zeros((1 + 14 * int((nodes[:, 0] == EIGHTHS).sum()), 2), np.int64)
    sources, targets, corners = np.zeros(1, np.int64), np.zeros(1, np.int64), field.layout.low[None]
    width, cell_count, leaf_count, lows, widths = field.layout.size, 1, 0, [], []
    while len(sources):
        is_leaf = nodes[sources, 0] != EIGHTHS
        count = int(is_leaf.sum())
        cells[targets[is_leaf]] = np.column_stack([np.full(count, LEAF), 8 * (leaf_count + np.arange(count))])
        lows.append(corners[is_leaf])
        widths.append(np.full(count, width))
        firsts = cell_count + 14 * np.arange(len(sources) - count)
        cells[targets[~is_leaf], 1] = firsts
        for k in range(6):
            cells[firsts + k, 0], cells[firsts + k, 1] = 1 if k < 2 else 2, firsts + 2 + 2 * k
        width, cell_count, leaf_count = width / 2, cell_count + 14 * len(firsts), leaf_count + count
        sources = (nodes[sources[~is_leaf], 1, None] + Z_UP_ORDER).ravel()
        targets = (firsts[:, None] + 6 + np.arange(8)).ravel()
        corners = (corners[~is_leaf, None] + width * CORNERS[Z_UP_ORDER]).reshape(-1, 3)
    return cells, np.concatenate(lows), np.concatenate(widths)
