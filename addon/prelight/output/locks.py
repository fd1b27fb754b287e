"""Keeps two processes from writing to one place. The system frees a lock when its process dies."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..core.errors import PrelightError
from .failures import writing

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

# A run that was just killed may take a moment to die.
PATIENCE_SECONDS = 2.0
_held: set[Path] = set()


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Makes the folder, and takes it away again if it stays empty. Its holder may lock it again."""
    with ExitStack() as stack:
        with writing(folder):
            for made in reversed(
                [path for path in (folder, *folder.absolute().parents) if not path.exists()]
            ):
                made.mkdir(exist_ok=True)
                stack.callback(_remove_if_empty, made)
        stack.enter_context(_locked(folder / ".prelight.lock", folder))
        yield


def locked_file(path: Path) -> AbstractContextManager[None]:
    return _locked(path.with_name(f".{path.name}.prelight.lock"), path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


@contextmanager
def _locked(lock: Path, place: Path) -> Iterator[None]:
    lock = lock.resolve()
    if lock in _held:
        yield
        return
    deadline = time.monotonic() + PATIENCE_SECONDS
    with writing(place):
        while not (file := _try_to_lock(lock)):
            if time.monotonic() > deadline:
                raise PrelightError(
                    f"Another run is writing to {place}. Wait for it, or choose another place."
                )
            time.sleep(0.05)
    _held.add(lock)
    try:
        yield
    finally:
        _held.remove(lock)
        if sys.platform == "win32":  # It deletes no open file, and so none that another run has locked.
            file.close()
        with suppress(OSError):
            lock.unlink()
        file.close()


def _try_to_lock(lock: Path) -> BinaryIO | None:
    file = lock.open("ab")
    with ExitStack() as undo, suppress(BlockingIOError, PermissionError, FileNotFoundError):
        undo.callback(file.close)
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have deleted the file since it was opened.
        if os.path.samestat(os.fstat(file.fileno()), lock.stat()):
            undo.pop_all()
            return file
    return None
