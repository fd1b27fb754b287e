"""Prepares a reading of the scene a little at a time, so that a window stays alive."""

import time
from collections.abc import Iterator

import bpy

from ..core.settings import Settings
from .pixels import open_image_io
from .warming import warm

SLICE_SECONDS = 0.08


class Slices:
    """Holds no reference into Blender between steps."""

    def __init__(self) -> None:
        self._steps: Iterator[None] | None = None

    def step(self, scene: bpy.types.Scene, settings: Settings) -> bool:
        """Whether `read_scene` is now as quick as it gets, and this call has left it all its time."""
        start = time.perf_counter()
        open_image_io()  # Loading it is a slice of its own.
        if self._steps is None and time.perf_counter() - start > SLICE_SECONDS / 4:
            return False
        self._steps = self._steps or warm(scene, settings)
        for _ in self._steps:
            if time.perf_counter() - start > SLICE_SECONDS:
                return False
        return time.perf_counter() - start < SLICE_SECONDS / 4
