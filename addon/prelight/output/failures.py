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


def check_writable(folder: Path) -> None:
    """Fails as making it and writing into it would, but at once and without a trace."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()


@contextmanager
def staging_in(folder: Path, prefix: str = ".prelight-") -> Iterator[Path]:
    """A temporary folder, from which a rename puts files into `folder`."""
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as staging:
        yield Path(staging)


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yields a file to write, which takes the place of `path` once it is whole."""
    with staging_in(path.parent) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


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
