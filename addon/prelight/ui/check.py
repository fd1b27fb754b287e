"""Check Scene: the problems, and a forecast that follows the settings."""

from typing import Any

import bpy

from .. import sync
from ..checking import Checking, Checkup
from ..core.forecast import Forecast
from ..core.work import WATCH_SECONDS
from .background import Background, draw_progress
from .problems import draw_problems
from .widgets import Section, counted, draw_facts, duration, page_facts, redraw

_checks: dict[int, Checking] = {}  # the last, by its scene's `session_uid`. It holds a copy of the scene.


class PRELIGHT_OT_check(Background, bpy.types.Operator):
    """Look for what would spoil the bake, and tell its pages, memory and time. Changes nothing"""

    bl_idname, bl_label = "prelight.check", "Check Scene"

    def begin(self, context: bpy.types.Context) -> Checking:
        forget()
        scene = context.scene
        work = Checking(scene, sync.read_settings(scene), in_slices=self.options.is_invoke)
        _checks[scene.session_uid] = work
        return work

    @classmethod
    def watch(cls, scene: bpy.types.Scene, work: Checking) -> None:
        work.advance(scene)

    def conclude(self, context: bpy.types.Context, scene: bpy.types.Scene, work: Checking) -> None:
        count = len(work.result().problems)
        self.report({"WARNING" if count else "INFO"}, f"Found {counted(count, 'problem')}.")


def _follow_settings() -> float | None:
    scene = bpy.context.scene
    last, settings = _checks.get(scene.session_uid), sync.read_settings(scene)
    if last is None:
        return None
    if last.settings != settings:
        last.progress.cancel()
        if last.is_done:
            is_alike = last.settings.lock_layout == settings.lock_layout
            _checks[scene.session_uid] = Checking(scene, settings, last if is_alike else None)
    elif last.is_done:
        redraw(bpy.context, "UI")
        return None
    return WATCH_SECONDS


def _draw_forecast(layout: bpy.types.UILayout, scene: bpy.types.Scene, told: Forecast) -> None:
    facts = page_facts(scene, told.pages, told.texel_size)
    if told.pages:
        facts["Lightmaps"] = _bytes(told.lightmap_memory)
    facts["Bake Memory"] = f"about {_bytes(told.bake_memory)}"
    if told.seconds is not None:
        facts["Bake Time"] = f"about {duration(_rounded(told.seconds))}"
    draw_facts(layout, facts)


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")


def _bytes(count: int) -> str:
    return f"{_rounded(count / 1e9):g} GB" if count >= 1e9 else f"{_rounded(count / 1e6):g} MB"


class PRELIGHT_PT_check(Section, bpy.types.Panel):
    bl_label, bl_options, bl_order = "Check", set[str](), 5

    def draw(self, context: bpy.types.Context) -> None:
        layout, last = self.layout, _checks.get(context.scene.session_uid)
        if running := PRELIGHT_OT_check.running():
            draw_progress(layout, running)
        else:
            layout.operator("prelight.check", icon="VIEWZOOM")
        if last is None or last.checkup is None:
            return
        is_current = last.settings == sync.read_settings(context.scene)
        if not (is_current or running or bpy.app.timers.is_registered(_follow_settings)):
            bpy.app.timers.register(_follow_settings, first_interval=0.3)
        self._draw_checkup(context, last.checkup, is_current and (last.is_done or bool(running)))

    def _draw_checkup(self, context: bpy.types.Context, checkup: Checkup, is_current: bool) -> None:
        column = self.layout.column()
        column.active = is_current
        if checkup.forecast:
            _draw_forecast(column, context.scene, checkup.forecast)
        draw_problems(self.layout, context, checkup.problems, "check")
        if not checkup.problems:
            self.layout.label(text="No problems found", icon="CHECKMARK")


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def forget(*_: Any) -> None:
    while _checks:
        _checks.popitem()[1].stop()
    if bpy.app.timers.is_registered(_follow_settings):
        bpy.app.timers.unregister(_follow_settings)


CLASSES = (PRELIGHT_OT_check, PRELIGHT_PT_check)


def register() -> None:
    bpy.app.handlers.load_pre.append(forget)


def unregister() -> None:
    forget()
    bpy.app.handlers.load_pre.remove(forget)
