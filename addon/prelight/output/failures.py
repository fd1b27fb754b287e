"""Failures of Blender and of the disk: put in the artist's words, with nothing left half written."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import PrelightError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PrelightError(f"Cannot write to {path}: {error.strerror}. Choose another place.") from error


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` once it is whole."""
    with tempfile.TemporaryDirectory(prefix=".prelight-", dir=path.parent) as staging:
        yield Path(staging, path.name)
        Path(staging, path.name).replace(path)


@contextmanager
def operator_failure(consequence: str) -> Iterator[None]:
    """An operator's error may hold a whole traceback, of which the last line is the cause."""
    try:
        yield
    except RuntimeError as error:
        lines = [
            line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")
        ]
        raise PrelightError(f"{consequence}: {lines[-1].removeprefix('Error: ')}") from error
