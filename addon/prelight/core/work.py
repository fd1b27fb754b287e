"""Work on a thread of its own, which the main thread watches and may stop."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, Self, TypeVar

from .progress import Progress

WATCH_SECONDS = 0.1
# A stage must run this long before its pace tells the time left.
STEADY_SECONDS = 1.0
T = TypeVar("T")


class Work(Generic[T]):
    _future: Future[T]

    def __init__(self) -> None:
        self.progress = Progress()
        self._stage_first_seen = ("", 0.0, 0.0)  # its name, the time, the fraction

    def _start(self, function: Callable[..., T], *arguments: Any) -> None:
        worker = ThreadPoolExecutor(1, "prelight")
        self._future = worker.submit(function, *arguments)
        worker.shutdown(wait=False)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def status(self) -> str:
        """The stage and, once it can be told, the time left."""
        now, fraction, stage = time.perf_counter(), self.progress.fraction, self.progress.stage_name
        if stage != self._stage_first_seen[0]:
            self._stage_first_seen = stage, now, fraction
        _, since, start = self._stage_first_seen
        if now - since < STEADY_SECONDS or fraction <= start:
            return stage
        minutes, seconds = divmod(round((1 - fraction) * (now - since) / (fraction - start)), 60)
        return f"{stage}, {minutes}:{seconds:02} left"

    def wait(self, watch: Callable[[Self], None] | None = None) -> None:
        """Blocks until the worker is done. Ctrl-C, or an exception from `watch`, stops the worker first."""
        try:
            while not wait([self._future], WATCH_SECONDS).done:
                if watch:
                    watch(self)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Returns once the worker has ended. Work that was done already can still be stored."""
        if not self.is_done:
            self.progress.cancel()
            wait([self._future])
