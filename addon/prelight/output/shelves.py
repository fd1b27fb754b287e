"""Painted pages that wait on a disk, where they take no memory and outlast the process."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ..core.errors import PrelightError
from ..core.joining import Painted, Shelf, Stitches
from ..core.level import Level
from ..core.release import build_digest, release
from ..core.results import Effort
from .failures import replacing_file, writing
from .flat import flatten

STITCHES, EFFORT = "stitches", "effort"
DAMAGE = (OSError, BadZipFile, ValueError, EOFError, KeyError)


def level_digest(level: Level) -> str:
    description, data = flatten(level)
    hashed = hashlib.sha256(json.dumps([release(), build_digest(), description]).encode())
    hashed.update(data.data)
    return hashed.hexdigest()[:24]


class FolderShelf(Shelf):
    """A file for each page, which appears only once it is whole. Taking a page leaves its file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.found: set[int] = set()  # the pages that an earlier run left

    def _path(self, page: int) -> Path:
        return self._folder / f"{page}.npz"

    def put(self, page: int, painted: Painted) -> None:
        arrays = {STITCHES: painted.stitches, EFFORT: np.array(json.dumps(asdict(painted.effort)))}
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing_file(self._path(page)) as partial:
                np.savez(partial, **arrays, **painted.maps)  # type: ignore[arg-type]

    def has(self, page: int) -> bool:
        """Reads the file whole, since after a power cut its checksums may fail."""
        try:
            self._read(page)
        except DAMAGE:
            return False
        self.found.add(page)
        return True

    def stitches(self, page: int) -> Stitches:
        with np.load(self._path(page)) as stored:
            stitches: Stitches = stored[STITCHES]
        return stitches

    def take(self, page: int) -> Painted:
        try:
            return self._read(page)
        except DAMAGE as error:
            raise PrelightError(f"{self._path(page)} was damaged during the bake. Bake again.") from error

    def _read(self, page: int) -> Painted:
        with self._path(page).open("rb") as file, np.load(file) as stored:
            maps = dict(stored)
        stitches, effort = maps.pop(STITCHES), json.loads(maps.pop(EFFORT).item())
        return Painted(maps, stitches, Effort(**effort))
