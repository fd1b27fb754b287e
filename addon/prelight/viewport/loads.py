"""Brings data to the GPU a little at a time, so that no redraw takes long."""

import math
import operator
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from threading import TIMEOUT_MAX
from typing import Any

AHEAD = 4  # loads that are prepared before their turn; more would only fill memory


@dataclass
class _Load:
    prepare: Callable[[], Any] | None
    upload: Callable[[Any], Any]
    prepared: Future[Any] | None = None


class Loads:
    """Until a new version of a resource is there, the old one serves."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "prelight-view")
        self._waiting: dict[Hashable, _Load] = {}
        self._inputs: dict[Hashable, tuple[object, ...]] = {}
        self._made: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        """How many are waiting."""
        return len(self._waiting)

    @property
    def is_whole(self) -> bool:
        """Whether everything is there in some version."""
        return self._waiting.keys() <= self._made.keys()

    def want(
        self,
        key: Hashable,
        inputs: tuple[object, ...],
        upload: Callable[[Any], Any],
        prepare: Callable[[], Any] | None = None,
    ) -> None:
        """Does nothing if `inputs` are the very objects of last time. `prepare` runs on another thread."""
        known = self._inputs.get(key)
        if known is None or len(known) != len(inputs) or not all(map(operator.is_, known, inputs)):
            # A load that waits already keeps its place, or a stream of updates could starve it.
            self._inputs[key], self._waiting[key] = inputs, _Load(prepare, upload)

    def get(self, key: Hashable) -> Any:
        return self._made.get(key)

    def drop(self, is_dropped: Callable[[Any], bool]) -> None:
        for key in [key for key in self._inputs if is_dropped(key)]:
            for table in (self._inputs, self._waiting, self._made):
                table.pop(key, None)

    def work(self, seconds: float = math.inf) -> None:
        """Starts nothing once the time is up. Needs a GPU context."""
        deadline = time.perf_counter() + seconds
        while self._waiting:
            for load in islice(self._waiting.values(), AHEAD):
                if load.prepare and not load.prepared:
                    load.prepared = self._worker.submit(load.prepare)
            key, load = next(iter(self._waiting.items()))
            left = deadline - time.perf_counter()
            if left <= 0 or (load.prepared and wait([load.prepared], min(left, TIMEOUT_MAX)).not_done):
                return
            del self._waiting[key]
            self._made[key] = load.upload(load.prepared and load.prepared.result())
