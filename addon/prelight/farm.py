"""Paints pages on a Dask cluster. docs/batch.md says whom that trusts, and what it costs.

A worker gets the level once, builds its own solver, and sends back one painted page at a time. It needs no
disk and starts no Blender: of the module bpy it uses only the Embree library.
"""

import asyncio
import importlib.metadata
import logging
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

from .core.errors import PrelightError
from .core.groups import BASE
from .core.joining import Painted
from .core.level import Level, LevelPainter
from .core.progress import Progress
from .core.release import release

ANSWER_SECONDS = 5
# How long a bake goes on waiting once its scheduler is silent, or all its workers are gone.
DESERTED_SECONDS = 60
POLL_SECONDS, CENSUS_SECONDS = 0.02, 1.0


class Share(NamedTuple):
    """Of a scheduler's workers, every `step`th from `first` on."""

    scheduler: str
    first: int = 0
    step: int = 1


class Farm:
    def __init__(self, share: Share) -> None:
        """Fails unless the scheduler answers, and has workers that are all of this release."""
        try:
            from distributed import Client
        except ImportError as error:
            raise PrelightError(
                "--scheduler needs Dask. Install it with: pip install 'prelight[farm]'"
            ) from error
        if not share.scheduler.strip():  # Dask would start a cluster of its own.
            raise PrelightError("--scheduler needs an address, such as tcp://host:8786.")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # What matters is raised as well.
        self._share, self._key = share, ""
        self._warming: list[Any] = []
        with self._failing("does not answer"):
            asyncio.run(asyncio.wait_for(_greet(share.scheduler), ANSWER_SECONDS))
            self._client: Any = Client(share.scheduler, timeout=ANSWER_SECONDS, set_as_default=False)
        try:
            self._check_workers()
        except BaseException:
            self._client.close(ANSWER_SECONDS)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Exception):  # The cluster may be gone, and then there is nothing to free.
            self._ask_workers(_forget, self._key)
        with suppress(Exception):
            self._client.close(ANSWER_SECONDS)

    @contextmanager
    def _failing(self, what: str) -> Iterator[None]:
        try:
            yield
        except PrelightError:
            raise
        except Exception as error:  # Dask passes on whatever the network or a worker raised.
            cause = f": {error}".rstrip(":. ")
            raise PrelightError(f"The scheduler at {self._share.scheduler} {what}{cause}.") from error

    def _ask_workers(self, function: Any, *arguments: Any) -> dict[str, Any]:
        return dict(
            self._client.run(function, *arguments, on_error="return", callback_timeout=4 * ANSWER_SECONDS)
        )

    def _check_workers(self) -> None:
        with self._failing("has no workers"):
            self._client.wait_for_workers(1, ANSWER_SECONDS)
        with self._failing("cannot reach its workers"):
            answers = self._ask_workers(release)
        for worker, theirs in answers.items():
            if not isinstance(theirs, OSError):  # That one has just died.
                _check_release(worker, theirs if isinstance(theirs, str) else "no usable Prelight", release())

    def workers(self) -> list[str]:
        with self._failing("no longer answers"):
            everyone = sorted(self._client.nthreads(callback_timeout=DESERTED_SECONDS))
        return everyone[self._share.first :: self._share.step] or everyone

    def begin(self, level: Level, key: str) -> None:
        """The workers build their solvers while this machine sees to vertices and probes."""
        self._key = key
        with self._failing("did not take the level"), warnings.catch_warnings():
            # As a task and not as scattered data, the level outlives every worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._level = self._client.submit(bytes, pickle.dumps(level), pure=False)
            workers = self.workers()[: len(level.layout.page_sizes)]
            self._warming = [self._submit(worker, BASE, None) for worker in workers]

    def _submit(self, worker: str, group: str, page: int | None) -> Any:
        """If the worker dies, the scheduler hands its task to another."""
        order = release(), self._key, self._level, group, page
        return self._client.submit(_paint, *order, workers=[worker], allow_other_workers=True, pure=False)

    def paint(self, group: str, progress: Progress, pages: Sequence[int]) -> Iterator[tuple[int, Painted]]:
        """A worker has one page at a time, and puts all its threads on it."""
        waiting, running = deque(pages), dict[str, tuple[int, Any]]()
        workers: list[str] = []
        counted_at, staffed_at = -CENSUS_SECONDS, time.monotonic()
        with self._failing("lost the bake"):
            while waiting or running:
                progress.check()
                done = [running.pop(worker) for worker in list(running) if running[worker][1].done()]
                if done or time.monotonic() > counted_at + CENSUS_SECONDS:
                    workers, counted_at = self.workers(), time.monotonic()
                    staffed_at = counted_at if workers else staffed_at
                if counted_at > staffed_at + DESERTED_SECONDS:
                    raise PrelightError(f"The scheduler at {self._share.scheduler} has lost all its workers.")
                for worker in workers:
                    if waiting and worker not in running:
                        page = waiting.popleft()
                        running[worker] = page, self._submit(worker, group, page)
                for page, future in done:
                    yield page, future.result()
                time.sleep(POLL_SECONDS)


async def _greet(scheduler: str) -> None:
    """Dask's client waits for ever on a port that accepts and then says nothing."""
    from distributed import Security
    from distributed.comm import connect

    connection = await connect(scheduler, **Security().get_connection_args("client"))
    await connection.close()


def _check_release(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise PrelightError(
            f"The worker {worker} has {theirs}, and this machine {ours}. Install the same on both."
        )


# On a worker: the painter of one level, by its key.
_painters: dict[str, LevelPainter] = {}
_painting = threading.Lock()


def _paint(ordered_by: str, key: str, level: bytes, group: str, page: int | None) -> Painted | None:
    """Without a page, it only gets ready."""
    from distributed import get_worker

    worker = get_worker()
    _check_release(worker.address, release(), ordered_by)
    with _painting:
        if not (painter := _painters.get(key)):
            _painters.clear()
            painter = _painters[key] = LevelPainter(pickle.loads(level), worker.state.nthreads, _embree())
        return None if page is None else painter.paint(group, page)


def _forget(key: str) -> None:
    _painters.pop(key, None)


def _embree() -> str:
    files = importlib.metadata.files("bpy") or ()
    return next(
        (str(file.locate()) for file in files if file.name.startswith(("libembree4", "embree4.dll"))), ""
    )
