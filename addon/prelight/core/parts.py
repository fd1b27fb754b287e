"""An array of colours as the sum of its light groups' parts. native/image/group_parts.h has the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .progress import Progress
from .snapshot import Floats, Indices

MOST_PARTS = 256
SIDE = 4
LAYER = (3, SIDE * SIDE)
# Pooling moves a picture of one group, exposed for that group, by at most half this share of white.
TOLERANCE = 0.04
# Fewer parts get a finer tolerance: each shows more, and together they take little memory.
MANY_PARTS = 32
LAYERS_AT_ONCE = 1 << 17

Shorts = NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Part:
    """One group's light, in the blocks that it reaches."""

    block_count: int
    blocks: NDArray[np.int64]
    layers: Shorts


@dataclass(frozen=True, eq=False)
class Pooled:
    starts: Indices  # (blocks + 1, 2)
    shares: Shorts  # (S, 4)
    layers: Shorts  # (L, 3, 16)
    reached_by: NDArray[np.bool_]  # (MOST_PARTS,)

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.shares.nbytes + self.layers.nbytes


def _shape(colours: Floats) -> tuple[int, int]:
    """The width and the channels. A map is cut into squares, and any other array into runs."""
    is_map = colours.ndim == 3 and colours.shape[2] == 4
    return colours.shape[1] if is_map else SIDE, colours.shape[-1]


def cut(colours: Floats, progress: Progress, threads: int) -> Part:
    width, channels = _shape(colours)
    count = -(-width // SIDE) * -(-colours.size // (channels * width * SIDE))
    layers = np.empty((count, *LAYER), np.uint16)
    arrays = {"colours": np.ascontiguousarray(colours), "layers": layers}
    progress.call(_native.cut_into_blocks, arrays, threads, width, channels)
    blocks = np.flatnonzero(layers.any(axis=(1, 2)))
    return Part(count, blocks, layers[blocks])


def pool(
    parts: Sequence[Part], whites: Sequence[float], progress: Progress, threads: int, leeway: float = 1
) -> Pooled:
    """The first part is the one that no gain changes. `leeway` multiplies the tolerance."""
    total, step = parts[0].block_count, LAYERS_AT_ONCE // len(parts)
    tolerance = leeway * TOLERANCE * min(1, len(parts) / MANY_PARTS) ** 0.75
    starts: list[NDArray[Any]] = [np.zeros((1, 2), np.uint32)]
    shares, layers = [np.empty((0, 4), np.uint16)], [np.empty((0, *LAYER), np.uint16)]
    for first in range(0, total, step):
        count = min(step, total - first)
        side_by_side = np.zeros((count, len(parts), *LAYER), np.uint16)
        for number, part in enumerate(parts):
            within = slice(*part.blocks.searchsorted([first, first + count]))
            side_by_side[part.blocks[within] - first, number] = part.layers[within]
        arrays: dict[str, NDArray[Any]] = {
            "parts": side_by_side,
            "whites": np.array(whites, np.float32),
            "starts": np.empty((count + 1, 2), np.uint32),
            "shares": np.empty((count * len(parts), 4), np.uint16),
            "layers": np.empty((count * len(parts), *LAYER), np.uint16),
        }
        progress.call(_native.pool_parts, arrays, threads, count, tolerance)
        starts.append(arrays["starts"][1:] + starts[-1][-1])
        shares.append(arrays["shares"][: arrays["starts"][-1, 0]].copy())
        layers.append(arrays["layers"][: arrays["starts"][-1, 1]].copy())
    all_shares = np.concatenate(shares)
    reached_by = np.bincount(all_shares.view(np.uint8)[:, 0], minlength=MOST_PARTS) > 0
    return Pooled(np.concatenate(starts), all_shares, np.concatenate(layers), reached_by)


def remix(
    pooled: Pooled, gains: Floats, is_changed: NDArray[np.bool_], colours: Floats, threads: int
) -> None:
    """Rewrites `colours` wherever a changed part reaches. `gains` is (MOST_PARTS, 3)."""
    arrays = {"starts": pooled.starts, "shares": pooled.shares, "layers": pooled.layers, "colours": colours}
    arrays |= {"gains": gains, "is_changed": is_changed.view(np.uint8)}
    Progress().call(_native.mix_parts, arrays, threads, *_shape(colours))
