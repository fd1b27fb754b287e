"""Buttons whose work goes on while the artist works.

A timer watches the work, since Blender makes no autosave for as long as a modal operator runs. The operator
comes back for a moment at the end, as only an operator can report and be undone.
"""

from dataclasses import dataclass
from typing import Any

import bpy

from ..core.errors import Cancelled
from ..core.work import Work
from .widgets import Outcome, redraw, reporting

TICK_SECONDS = 0.03
REDRAW_SECONDS = 0.2


@dataclass
class _Job:
    operator: type["Background"]
    work: Any
    scene_uid: int
    is_ending: bool = False

    @property
    def scene(self) -> bpy.types.Scene | None:
        return next((scene for scene in bpy.data.scenes if scene.session_uid == self.scene_uid), None)


_jobs: dict[str, _Job] = {}  # by the operator's `bl_idname`
_keys: list[tuple[Any, Any]] = []


class Background:
    """A click starts the work and returns; a script's call blocks. Esc stops it."""

    bl_idname: str
    bl_label: str

    def begin(self, context: bpy.types.Context) -> Any:
        """Returns a `Work` that has started."""
        raise NotImplementedError

    @classmethod
    def watch(cls, scene: bpy.types.Scene, work: Any) -> None:
        """Called many times a second, until the work ends."""

    def conclude(self, context: bpy.types.Context, scene: bpy.types.Scene, work: Any) -> None:
        """Takes the result of the work, which has ended, and may have failed."""
        raise NotImplementedError

    @classmethod
    def running(cls) -> Any:
        return _jobs[cls.bl_idname].work if cls.bl_idname in _jobs else None

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if _is_rendering():
            cls.poll_message_set("Wait for the render to end")  # type: ignore[attr-defined]
            return False
        job = _jobs.get(cls.bl_idname)
        return job is None or job.is_ending

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            work = self.begin(context)
            work.wait()
            self.conclude(context, context.scene, work)
            return {"FINISHED"}
        return {"CANCELLED"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        if self.running():
            self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
            context.window_manager.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        with reporting(self, context):
            _jobs[self._name()] = _Job(type(self), self.begin(context), context.scene.session_uid)
            if not bpy.app.timers.is_registered(_show_progress):
                bpy.app.timers.register(_show_progress)
        return {"CANCELLED"}  # There is nothing to undo yet.

    @classmethod
    def _name(cls) -> str:
        """On an instance, Blender spells `bl_idname` in its own way."""
        return cls.bl_idname

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        context.window_manager.event_timer_remove(self._timer)
        with reporting(self, context):
            if job := _jobs.pop(self._name(), None):
                _redraw_progress(context)
                if job.scene is None:
                    raise Cancelled(f"{self.bl_label} has stopped, as its scene is gone.")
                self.conclude(context, job.scene, job.work)
                return {"FINISHED", "PASS_THROUGH"}
        return {"CANCELLED", "PASS_THROUGH"}

    def cancel(self, context: bpy.types.Context) -> None:
        """Its window has closed. The timer tries another."""
        if job := _jobs.get(self._name()):
            job.is_ending = False


class PRELIGHT_OT_stop(bpy.types.Operator):
    """Stop. What was there before stands"""

    bl_idname, bl_label, bl_options = "prelight.stop", "Stop", {"INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(_jobs)

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        is_for_the_render = event.type == "ESC" and _is_rendering()
        return {"PASS_THROUGH"} if is_for_the_render else self.execute(context)

    def execute(self, context: bpy.types.Context) -> Outcome:
        for job in _jobs.values():
            job.work.progress.cancel()
        return {"FINISHED"}


def draw_progress(layout: bpy.types.UILayout, work: Work[Any]) -> None:
    row = layout.row(align=True)
    row.progress(factor=work.progress.fraction, text="Waiting for Blender" if work.is_done else work.status())
    row.operator("prelight.stop", text="", icon="X")


def _draw_status(header: bpy.types.Header, context: bpy.types.Context) -> None:
    for job in _jobs.values():
        row = header.layout.row()
        row.ui_units_x = 11
        draw_progress(row, job.work)


def _is_rendering() -> bool:
    return any(bpy.app.is_job_running(kind) for kind in ("RENDER", "OBJECT_BAKE"))


def _is_busy(context: bpy.types.Context) -> bool:
    """Whether a render or a drag holds data that must not change under it."""
    operators = (each for window in context.window_manager.windows for each in window.modal_operators)
    return _is_rendering() or any("BLOCKING" in each.bl_options for each in operators)


def _redraw_progress(context: bpy.types.Context) -> None:
    redraw(context, "UI")
    for window in context.window_manager.windows:
        if not window.modal_operators:  # They keep their hints in the status bar.
            with context.temp_override(window=window):
                window.workspace.status_text_set_internal(None)  # Nothing else redraws it.


def _tick() -> float | None:
    context = bpy.context
    for name, job in list(_jobs.items()):
        if job.scene is None:
            job.work.stop()
        elif not (job.work.is_done or _is_rendering()):  # Reading the scene needs the renderer.
            job.operator.watch(job.scene, job.work)
        if job.work.is_done and not job.is_ending and not _is_busy(context):
            job.is_ending = True
            windows = sorted(context.window_manager.windows, key=lambda window: window.scene != job.scene)
            with context.temp_override(window=windows[0]):
                operator = getattr(bpy.ops.prelight, name.partition(".")[2])
                if operator.poll():
                    operator("INVOKE_DEFAULT")
                else:  # What it worked on has been taken away.
                    del _jobs[name]
    return TICK_SECONDS if _jobs else None


def _show_progress() -> float | None:
    # Blender drops a timer that raises. A fault in showing the work must not cost its result.
    if _jobs and not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick)
    _redraw_progress(bpy.context)
    return REDRAW_SECONDS if _jobs else None


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def stop_all(*_: Any) -> None:
    """Returns once every worker has ended, and drops what they made."""
    while _jobs:
        _jobs.popitem()[1].work.stop()
    for timer in (_tick, _show_progress):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)


CLASSES = (PRELIGHT_OT_stop,)


def register() -> None:
    bpy.app.handlers.load_pre.append(stop_all)
    bpy.types.STATUSBAR_HT_header.append(_draw_status)
    if keys := bpy.context.window_manager.keyconfigs.addon:
        keymap = keys.keymaps.new("Screen")
        _keys.append((keymap, keymap.keymap_items.new("prelight.stop", "ESC", "PRESS")))


def unregister() -> None:
    stop_all()
    while _keys:
        keymap, item = _keys.pop()
        keymap.keymap_items.remove(item)
    bpy.types.STATUSBAR_HT_header.remove(_draw_status)
    bpy.app.handlers.load_pre.remove(stop_all)
