"""Which tiles of a page to trace next, and how far through its time that will be.

Tiles in sight come first, the nearest before the others. They tend to cost more than the rest, much of it
buried or facing the sky. So each kind has its own pace, and the first batch samples that of the rest.
"""

import numpy as np
from numpy.typing import NDArray

from .snapshot import Indices

BATCH_SECONDS = 0.7
LEAST_BATCH = 96  # tiles
# Out of sight, runs of so many tiles are taken in scattered order, so that each batch is like the rest.
RUN_TILES = 16


class Schedule:
    def __init__(self) -> None:
        # So far, out of sight and in sight.
        self._seconds, self._texels = np.zeros(2), np.zeros(2)

    def next_batch(self, sights: NDArray[np.void], waiting: Indices) -> tuple[Indices, float]:
        """`sights` has a record of `lightmaps.SIGHT` for each tile of the page."""
        is_seen = sights["is_seen"][waiting].astype(bool)
        seen, unseen = waiting[is_seen], waiting[~is_seen]
        paces = self._paces()
        costs = sights["texels"] * paces[sights["is_seen"]]
        if len(unseen) and not self._texels[0]:
            tiles = np.ascontiguousarray(unseen[:: 1 + len(unseen) // LEAST_BATCH])
        else:
            ranks = sights["distance"][seen] if len(seen) else unseen // RUN_TILES * (5**0.5 - 1) / 2 % 1
            ordered = (seen if len(seen) else unseen)[np.argsort(ranks, kind="stable")]
            is_paced = self._texels[sights["is_seen"][ordered[0]]] > 0
            count = np.cumsum(costs[ordered]).searchsorted(BATCH_SECONDS * is_paced)
            tiles = ordered[: max(LEAST_BATCH, int(count))]
        spent = self._seconds.sum()
        return tiles, float((spent + costs[tiles].sum()) / (spent + costs[waiting].sum()))

    def note(self, sights: NDArray[np.void], seconds: float) -> None:
        """A batch, which is all of one kind, has been traced."""
        kind = sights["is_seen"][0]
        self._seconds[kind] += max(seconds, 1e-6)
        self._texels[kind] += sights["texels"].sum()

    def _paces(self) -> NDArray[np.float64]:
        """Seconds a texel. A kind that has none yet gets that of the other."""
        overall = self._seconds.sum() / self._texels.sum() if self._texels.any() else 1e-6
        return np.where(self._texels > 0, self._seconds / np.maximum(self._texels, 1), overall)
