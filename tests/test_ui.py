"""The add-on's buttons and view, as far as they run without a window."""

import subprocess
import sys
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, file_state
from exports import Export
from prelight.ui import operators
from prelight.viewport import view


@pytest.fixture
def floor(scene):
    prelight.register()
    add_lamp()
    scene.prelight.texel_size, scene.prelight.bounces, scene.prelight.quality = 0.1, 0, "draft"
    yield scenes.plane("Floor")
    prelight.unregister()


def test_the_buttons_bake_export_and_clear(floor, tmp_path):
    before = file_state()
    assert not bpy.ops.prelight.export.poll()
    bpy.ops.prelight.bake()
    bpy.ops.prelight.view(mode="LIT")
    bpy.ops.prelight.export(directory=str(tmp_path))
    assert_lit(Export(tmp_path), (0, 0, 0))
    bpy.ops.prelight.clear()
    assert (file_state(), view.current(bpy.context.scene)) == (before, None)


@pytest.mark.parametrize(("key", "outcome"), [("A", "FINISHED"), ("ESC", "CANCELLED")])
def test_a_clicked_bake_passes_events_on_until_it_ends_or_esc_stops_it(floor, scene, key, outcome):
    # Blender sends no events without a window, so the operator's methods run on a plain object.
    methods = vars(operators.PRELIGHT_OT_bake)
    running = property(lambda _: operators.PRELIGHT_OT_bake.running)
    borrowed = {name: methods[name] for name in ("invoke", "modal", "_conclude")}
    stand_in = {"running": running, "stop": operators.PRELIGHT_OT_bake.stop, "report": MagicMock()}
    operator = type("Operator", (), borrowed | stand_in)()
    windows = bpy.context.window_manager
    context = MagicMock(scene=scene, window_manager=MagicMock(event_timer_add=windows.event_timer_add))
    context.window = windows.windows[0]
    assert operator.invoke(context, None) == {"RUNNING_MODAL"} and not bpy.ops.prelight.bake.poll()
    answer = operator.modal(context, SimpleNamespace(type=key, value="PRESS"))
    while answer in ({"PASS_THROUGH"}, {"RUNNING_MODAL"}):
        time.sleep(0.01)
        answer = operator.modal(context, SimpleNamespace(type="TIMER"))
    assert answer == {outcome} and bpy.ops.prelight.bake.poll()
    assert ("prelight_bake" in scene) == (outcome == "FINISHED")


def test_a_button_reports_an_error_in_one_line(floor):
    bpy.data.objects.remove(floor)
    with pytest.raises(RuntimeError, match=r"^Error: Nothing to bake[^\n]*\n?$"):
        bpy.ops.prelight.bake()


@pytest.mark.parametrize("script", ["prelight.register()", "prelight.bake(texel_size=1, quality='draft')"])
def test_a_script_needs_only_the_import_and_exits_cleanly(script):
    subprocess.run([sys.executable, "-c", f"import prelight; {script}"], check=True, timeout=60)
