"""How far a bake has come, and the way to stop it. One thread works; any thread may watch or cancel."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .errors import Cancelled, PrelightError

# Work must run this long before its pace tells the time left.
STEADY_SECONDS = 2.5


class Progress:
    def __init__(self) -> None:
        self.stage_name = ""
        self.seconds: dict[str, float] = {}  # by stage
        self._signals = np.zeros(2, np.int32)  # pl_signals: cancel, millionths of the stage done
        self._span = (0.0, 0.0)
        self._part = (0.0, 1.0)
        # The time and the fraction from which the pace tells the time left; None while it does not.
        self._paced_from: tuple[float, float] | None = None

    @property
    def fraction(self) -> float:
        start, end = self._span
        return start + (end - start) * int(self._signals[1]) / 1e6

    def pace_from_here(self) -> None:
        """What follows is steady enough for its pace to tell the time left."""
        self._paced_from = time.perf_counter(), self.fraction

    @property
    def seconds_left(self) -> float | None:
        """None until the pace is known."""
        if self._paced_from is None:
            return None
        (since, start), fraction = self._paced_from, self.fraction
        spent = time.perf_counter() - since
        if spent < STEADY_SECONDS or fraction <= start:
            return None
        return (1 - fraction) * spent / (fraction - start)

    def cancel(self) -> None:
        self._signals[0] = 1

    def check(self) -> None:
        if self._signals[0]:
            raise Cancelled("Stopped. The last bake stands.")

    def _overall(self, until: float) -> float:
        start, end = self._part
        return max(start + (end - start) * until, self._span[1])

    @contextmanager
    def part(self, until: float) -> Iterator[None]:
        """Work that carries the progress on to `until`. Within it, stages and parts count from 0 to 1."""
        outer, self._part = self._part, (self._span[1], self._overall(until))
        try:
            yield
            self._span = (self._part[1], self._part[1])
        finally:
            self._part = outer

    @contextmanager
    def stage(self, name: str, until: float) -> Iterator[None]:
        """A stage that carries the progress on to `until`, 0 to 1."""
        self.check()
        self._signals[1] = 0
        self.stage_name, self._span = name, (self._span[1], self._overall(until))
        start = time.perf_counter()
        yield
        self._signals[1] = 1_000_000
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def call(self, function: Callable[..., Any], arrays: dict[str, Any], threads: int, *more: Any) -> Any:
        """Runs a function of the C core, which reports its progress here and heeds `cancel`."""
        try:
            return function({**arrays, "signals": self._signals}, threads, *more)
        except InterruptedError:
            self.check()
            raise
        except MemoryError as error:
            raise PrelightError(
                f"Out of memory ({error}). Use a larger texel size or a smaller page size."
            ) from error
        except (ValueError, OSError) as error:
            raise PrelightError(f"Cannot bake: {error}.") from error
