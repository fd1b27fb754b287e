"""Live mode: the baked light follows the scene as it is edited. Nothing is stored until a bake keeps it."""

import time
from typing import Any

import bpy

from . import sync
from .core.errors import PrelightError
from .core.following import Following
from .core.layout import Layout
from .core.snapshot import Snapshot
from .output.light_sets import shared_layout
from .sync.edits import Edits, read_edits
from .sync.slices import Slices

# In seconds: edits that need the whole scene read wait for a pause; longer if they need a new solver.
READING_PAUSE, SHAPE_PAUSE = 0.1, 0.4


class Live(Following):
    """Holds no Blender data. Main thread only."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        super().__init__()
        self.scene_uid = scene.session_uid
        self._settings = sync.read_settings(scene)
        self._snapshot: Snapshot | None = None
        self._locked: Layout | None = None
        self._edits = Edits(scene)
        self._edits.has_others = True
        self._slices = Slices()
        self._edited_at = self._rested_at = -float("inf")
        self._is_reading = False

    def note(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph | None = None) -> None:
        """Without a dependency graph, anything may have changed."""
        if self._is_reading:
            return
        if depsgraph:
            self._edits.note(scene, depsgraph)
        else:
            self._edits.has_others = True
        self._edited_at = time.monotonic()

    @property
    def needs_whole_scene(self) -> bool:
        return self._edits.has_others or self._edits.has_shapes

    @property
    def is_up_to_date(self) -> bool:
        return self.is_done and not self._edits and not self.fault

    def is_due(self, scene: bpy.types.Scene) -> bool:
        """Whether there is an edit, and now is a good moment to read it. The first calls prepare that."""
        edits, settings, now = self._edits, sync.read_settings(scene), time.monotonic()
        edits.has_others |= settings != self._settings
        if not self.needs_whole_scene:
            return bool(edits) and now >= self._rested_at
        pause = SHAPE_PAUSE if edits.has_shapes else READING_PAUSE
        return now - self._edited_at >= pause and self._slices.step(scene, settings)

    def refresh(self, scene: bpy.types.Scene) -> None:
        """Reads what was edited, and sets the worker to it."""
        bpy.context.view_layer.update()
        settings, edits = sync.read_settings(scene), self._edits
        edits.has_others |= settings != self._settings
        if not edits:
            return
        self._is_reading, self._settings, before, self._snapshot = True, settings, self._snapshot, None
        start = time.monotonic()
        try:
            snapshot = (
                read_edits(scene, settings, before, edits) if before else sync.read_scene(scene, settings)
            )
            if not before or snapshot.meshes is not before.meshes:
                self._locked = shared_layout(scene, snapshot, settings)
            self._snapshot = snapshot
            self.edit(snapshot, settings, self._locked)
        except PrelightError as error:
            self.fault = str(error)
        finally:
            bpy.context.view_layer.update()  # Reading makes scratch data, which is no edit.
            self._is_reading, self._edits = False, Edits(scene)
            # A sky that Cycles must evaluate would otherwise make its slider stutter.
            self._rested_at = start + min(3 * (time.monotonic() - start), 1)


_live: Live | None = None


def running() -> Live | None:
    return _live


def start(scene: bpy.types.Scene) -> Live:
    """One scene at a time is live. Its first `refresh` reads it."""
    global _live
    stop()
    _live = Live(scene)
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    return _live


def detach() -> Live | None:
    """Ends live mode. The caller must stop what it gets, or take over its work."""
    global _live
    live, _live = _live, None
    for handlers, handler in _HANDLERS if live else ():
        handlers.remove(handler)
    return live


def stop() -> None:
    if live := detach():
        live.stop()


def _note_update(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if _live and _live.scene_uid == scene.session_uid and depsgraph and depsgraph.mode == "VIEWPORT":
        _live.note(scene, depsgraph)


def _note_undo(scene: bpy.types.Scene, *_: Any) -> None:
    if _live:
        _live.note(scene)


def _end_with_file(*_: Any) -> None:
    """Taking a handler off its list during the call would make Blender skip the next. Loading drops these."""
    global _live
    live, _live = _live, None
    if live:
        live.stop()


_HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _note_update),
    (bpy.app.handlers.frame_change_post, _note_update),
    (bpy.app.handlers.undo_post, _note_undo),
    (bpy.app.handlers.redo_post, _note_undo),
    (bpy.app.handlers.load_pre, _end_with_file),
)
