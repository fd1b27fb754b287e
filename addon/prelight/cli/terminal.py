"""What a command shows while it works."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from ..core.work import Work

BAR_WIDTH = 24


@contextmanager
def blender_silenced() -> Iterator[tuple[TextIO, TextIO]]:
    """Blender and its importers chatter on both streams, from C too. Yields the real ones."""
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("w"))
        real = []
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            real.append(stack.enter_context(os.fdopen(os.dup(stream.fileno()), "w", errors="replace")))
            os.dup2(nowhere.fileno(), stream.fileno())
            stack.callback(os.dup2, real[-1].fileno(), stream.fileno())
            stack.callback(stream.flush)
        yield real[0], real[1]


class Bar:
    """Redraws one line on a terminal, and leaves it empty. A log gets nothing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def show(self, work: Work[Any]) -> None:
        fraction = work.progress.fraction
        self._draw(f"[{'#' * round(fraction * BAR_WIDTH):-<{BAR_WIDTH}}] {fraction:4.0%}  {work.status()}")

    def _draw(self, text: str) -> None:
        if self._stream.isatty():
            width = os.get_terminal_size(self._stream.fileno()).columns or shutil.get_terminal_size().columns
            print(f"\r{text:{width - 1}.{width - 1}}\r", end="", file=self._stream, flush=True)
