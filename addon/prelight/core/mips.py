"""Smaller copies of a page, in which no chart takes light from another."""

import numpy as np

from . import _native
from .progress import Progress
from .snapshot import Floats


class Mips:
    """The levels of one page. `count` is how many of the `wanted` ones its layout keeps apart."""

    def __init__(
        self, uvs: Floats, size: tuple[int, int], wanted: int, threads: int, progress: Progress
    ) -> None:
        """`uvs` are (T, 3, 2): the page's triangles, from 0 to 1."""
        self._size, self._threads, self._progress = size, threads, progress
        self._charts = np.empty(size[::-1], np.uint32)
        arrays = {"corners": (uvs * size).astype(np.float32), "charts": self._charts}
        self.count: int = progress.call(_native.cover_page, arrays, threads, *size, wanted)

    def shrink(self, pixels: Floats, level: int) -> Floats:
        """A map of the page, (height, width, 4), at a level from 1 to `count`."""
        smaller = np.empty((self._size[1] >> level, self._size[0] >> level, 4), np.float32)
        arrays = {"charts": self._charts, "pixels": np.ascontiguousarray(pixels), "smaller": smaller}
        self._progress.call(_native.shrink_page, arrays, self._threads, *self._size, level)
        return smaller
