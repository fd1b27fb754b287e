"""Painted pages, and how they are joined. native/image/seams.h describes the stitches.

Painting is nearly all of a page's cost, and needs no other page: so any machine may paint any page, at any
time. Joining closes the seams. It goes through the pages in order, and holds one at a time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import records
from .results import Effort, Page
from .snapshot import Floats

STITCH = records.struct(
    pixel="u4", weights=("f4", 2), other_pixel="u4", other_weights=("f4", 2), other_page="u4", flags=("u2", 2)
)
Stitches = NDArray[np.void]
Maps = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Painted:
    maps: Maps  # each (height, width, 4), with its seams still open
    stitches: Stitches
    effort: Effort


class Shelf:
    """Where painted pages wait to be joined. This one is in memory."""

    def __init__(self) -> None:
        self._pages: dict[int, Painted] = {}

    def put(self, page: int, painted: Painted) -> None:
        self._pages[page] = painted

    def has(self, page: int) -> bool:
        return page in self._pages

    def stitches(self, page: int) -> Stitches:
        return self._pages[page].stitches

    def take(self, page: int) -> Painted:
        """Once for each page. The taker may change its maps."""
        return self._pages.pop(page)


@dataclass(frozen=True)
class Route:
    """The way of one pass's pages."""

    shelf: Shelf = field(default_factory=Shelf)
    # Paints the given pages elsewhere, and yields each with its number, in any order.
    painter: Callable[[Sequence[int]], Iterator[tuple[int, Painted]]] | None = None
    keep: Callable[[Page], Page] = dict  # gives the form in which a finished page stays in memory


class Crossings:
    """Carries the pixels that stitches read on earlier pages to the pages that those stitches belong to."""

    def __init__(self, shelf: Shelf, pages: Sequence[int]) -> None:
        # By the page that is read: the reader, which of its crossings these are, and their first pixels.
        self._wanted = defaultdict[int, list[tuple[int, NDArray[np.intp], NDArray[np.uint32]]]](list)
        self._counts: dict[int, int] = {}
        self._beyond = defaultdict[int, Maps](dict)
        for page in pages:
            stitches = shelf.stitches(page)
            crossing = stitches[stitches["other_page"] != page]
            self._counts[page] = len(crossing)
            for other in np.unique(crossing["other_page"]).tolist():
                rows = np.flatnonzero(crossing["other_page"] == other)
                self._wanted[other].append((page, rows, crossing["other_pixel"][rows]))

    def _rows(self, page: int, name: str) -> Floats:
        if name not in self._beyond[page]:
            self._beyond[page][name] = np.zeros((self._counts[page], 4, 4), np.float32)
        return self._beyond[page][name]

    def take(self, page: int, names: Sequence[str]) -> records.Arrays:
        """What `join_page` needs of the earlier pages, which have all been given."""
        arrays = {f"beyond_{name}": self._rows(page, name) for name in names}
        self._beyond.pop(page)
        return arrays

    def give(self, page: int, finished: Maps) -> None:
        for reader, rows, pixels in self._wanted.pop(page, ()):
            for name, image in finished.items():
                corners = np.array([0, 1, image.shape[1], image.shape[1] + 1])
                self._rows(reader, name)[rows] = image.reshape(-1, 4)[pixels[:, None] + corners]
