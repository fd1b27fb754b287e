"""Work on a thread of its own, which the main thread watches and may stop."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Generic, Self, TypeVar

from .progress import Progress

WATCH_SECONDS = 0.1
T = TypeVar("T")


class Work(Generic[T]):
    _future: Future[T]
    _is_steady = True  # from its start; other work calls `Progress.pace_from_here` itself

    def __init__(self) -> None:
        self.progress = Progress()

    def _start(self, function: Callable[..., T], *arguments: Any) -> None:
        if self._is_steady:
            self.progress.pace_from_here()
        worker = ThreadPoolExecutor(1, "prelight")
        self._future = worker.submit(function, *arguments)
        worker.shutdown(wait=False)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def status(self) -> str:
        """The stage and, once it can be told, the time left."""
        stage, left = self.progress.stage_name, self.progress.seconds_left
        if left is None:
            return stage
        minutes, seconds = divmod(round(left), 60)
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
