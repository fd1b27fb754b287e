"""Prepares a reading of the scene a little at a time, so that a window stays alive."""

import time

import bpy

from ..core.settings import Settings
from .warming import warm

SLICE_SECONDS = 0.08


class Slices:
    """Holds no reference into Blender between steps."""

    def __init__(self, scene: bpy.types.Scene, settings: Settings) -> None:
        self._steps = warm(scene, settings)

    def step(self) -> bool:
        """Whether `read_scene` is now as quick as it gets, and this call has left it all its time."""
        start = time.perf_counter()
        for _ in self._steps:
            if time.perf_counter() - start > SLICE_SECONDS:
                return False
        return time.perf_counter() - start < SLICE_SECONDS / 4
