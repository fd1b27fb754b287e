"""How far edits have changed the light of each tile of texels, or each row of vertex light."""

import numpy as np
from numpy.typing import NDArray

from .snapshot import Floats

# Shares of its light that edits may have changed, in all, before it is traced again; and before it is
# sketched, which is rougher than what it shows.
TRACED_FROM, SKETCHED_FROM = 0.02, 0.1


class Staleness:
    """At first all are stale."""

    def __init__(self, count: int) -> None:
        self._untraced, self._undrawn = np.full((2, count), np.inf, np.float32)

    def add(self, reach: Floats, shown: Floats) -> None:
        """Both are brightnesses: a bound on the change, and the light before it."""
        share = reach / np.maximum(shown, 1e-6 * reach + 1e-30)
        # None is exact any more: with other lamps, every ray may go another way.
        self._untraced += share + 1e-9
        self._undrawn += share

    def to_sketch(self) -> NDArray[np.bool_]:
        """They count as drawn from now on."""
        is_stale = np.asarray(self._undrawn > SKETCHED_FROM)
        self._undrawn[is_stale] = 0
        return is_stale

    def to_trace(self, is_exact: bool) -> NDArray[np.bool_]:
        return np.asarray(self._untraced > (0 if is_exact else TRACED_FROM))

    def note_traced(self, which: NDArray[np.bool_] | NDArray[np.uint32]) -> None:
        self._untraced[which] = self._undrawn[which] = 0
