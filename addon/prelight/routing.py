"""Where a bake's pages are painted, where they wait, and in what form they are kept."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from .core.group_passes import group_names
from .core.groups import BASE
from .core.joining import Painted, Route, Shelf
from .core.level import Level, level_of
from .core.lightmaps import Lightmaps
from .core.progress import Progress
from .core.results import Page
from .output.light_files import StoredPage, encode_maps
from .output.shelves import FolderShelf, level_digest
from .sync.scratch import temporary_folder

# The painted pages of a larger layout wait in a temporary folder, if they have no other.
MOST_WAITING_PIXELS = 8 << 20


class Painters(Protocol):
    """Other machines, for one level at a time."""

    def begin(self, level: Level, key: str) -> None: ...

    def paint(
        self, group: str, progress: Progress, pages: Sequence[int]
    ) -> Iterator[tuple[int, Painted]]: ...


class Routing:
    """With a `folder`, which is its own, a later bake of the same level takes up the pages of this one."""

    def __init__(self, folder: Path | None = None, painters: Painters | None = None) -> None:
        self._folder, self.painters = folder, painters
        self._shelves: list[FolderShelf] = []

    @property
    def resumed_pages(self) -> int:
        return sum(len(shelf.found) for shelf in self._shelves)

    @contextmanager
    def routes(self, lightmaps: Lightmaps, images: Any) -> Iterator[Callable[[str], Route]]:
        """Yields the route of each light group's pass. `images` is OpenImageIO."""
        solver = lightmaps.solver
        passes = [BASE, *group_names(solver.snapshot, solver.settings)]

        def encoded(page: Page) -> Page:
            return StoredPage(encode_maps(images, page, solver.progress))

        def route(group: str) -> Route:
            shelf = Shelf()
            if folder:
                shelf = FolderShelf(folder / str(passes.index(group)))
                self._shelves.append(shelf)
            painter = partial(self.painters.paint, group, solver.progress) if self.painters else None
            return Route(shelf, painter, encoded if len(passes) == 1 else dict)

        with ExitStack() as stack:
            folder = self._begin(level_of(solver, lightmaps.layout))
            if not folder and len(passes) == 1 and lightmaps.pixel_count > MOST_WAITING_PIXELS:
                folder = stack.enter_context(temporary_folder())
            yield route

    def _begin(self, level: Level) -> Path | None:
        """The folder of this level's pages. Those of any other level are of no more use."""
        key = level_digest(level) if self._folder or self.painters else ""
        if self.painters:
            self.painters.begin(level, key)
        if not self._folder:
            return None
        for other in self._folder.glob("*"):
            if other.name != key:
                shutil.rmtree(other, ignore_errors=True)
        return self._folder / key
