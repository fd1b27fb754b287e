"""What an artist may do to a bake that is under way, in a real window."""

import subprocess

import pytest
from window import MODULE, PATIENCE, blender, pack
from window_level import BAKING, ENDLESS, HAS_BAKE, IS_IDLE, IS_TRACING, LEVEL, floor_light

WORKERS = "[each for each in __import__('threading').enumerate() if each.name.startswith('prelight_')]"
# Holds the worker just before it lights the texels, until `gate` is set.
GATE = """
    import threading
    reached, gate, light = threading.Event(), threading.Event(), prelight.core.stages.light

    def held(solver, *rest):
        prelight.core.stages.light = light
        reached.set()
        while not gate.wait(0.01):
            solver.progress.check()
        return light(solver, *rest)

    prelight.core.stages.light = held
"""
RENDER = """
    scene = bpy.context.scene
    scene.camera = scenes.place("Camera", bpy.data.cameras.new("Camera"), (0.7, -0.4, 3))
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 16, 16
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.use_adaptive_sampling = 2, False, False
    scene.render.image_settings.file_format = "OPEN_EXR"
    bpy.context.preferences.view.render_display_type = "NONE"

    def rendered():
        scene.render.filepath = bpy.app.tempdir + "render.exr"
        bpy.ops.render.render(write_still=True)
        return list(bpy.data.images.load(scene.render.filepath).pixels)
"""


def start(window, *steps):
    for step in steps:
        window.run(step)
    window.run("bpy.ops.prelight.bake('INVOKE_DEFAULT')")
    window.wait("reached.is_set()" if GATE in steps else IS_TRACING)


def finish(window):
    window.run("gate.set()")
    window.wait(IS_IDLE)


def test_undo_in_mid_bake(window):
    move = "bpy.data.objects['Floor'].location.z = -1; bpy.ops.ed.undo_push(message='Move')"
    start(window, LEVEL, GATE)
    window.run(move)
    window.press("Z", ctrl=True)
    assert window.run("bpy.data.objects['Floor'].location.z") == 0
    finish(window)
    assert floor_light(window) == pytest.approx(1, rel=0.04)
    assert not window.run("prelight.changes()")


def test_undoing_the_whole_level_in_mid_bake(window):
    start(window, "bpy.ops.ed.undo_push(message='Empty')", LEVEL, GATE)
    window.press("Z", ctrl=True)
    finish(window)
    assert not window.run("len(bpy.context.scene.objects)")


def test_deleting_the_target_in_mid_bake(window):
    start(window, LEVEL, "scenes.plane('Target', location=(9, 0, 0)).select_set(True)", GATE)
    window.press("DEL")
    assert "Target" not in window.run("bpy.data.objects.keys()")
    finish(window)
    assert floor_light(window) == pytest.approx(1, rel=0.04)
    assert "Target" in window.run("prelight.changes()")


def test_deleting_the_scene_in_mid_bake(window):
    start(window, LEVEL, ENDLESS)
    window.run("old = bpy.context.scene; bpy.context.window.scene = bpy.data.scenes.new('Other')")
    window.run("bpy.data.scenes.remove(old)")
    window.wait(f"{IS_IDLE} and not {WORKERS}")
    assert not window.run(HAS_BAKE)


def test_entering_edit_mode_in_mid_bake(window):
    activate = (
        "floor = bpy.context.view_layer.objects.active = bpy.data.objects['Floor']; floor.select_set(True)"
    )
    start(window, LEVEL, activate, GATE)
    window.press("TAB")
    finish(window)
    assert window.run("bpy.context.mode") == "EDIT_MESH"
    window.press("TAB")
    assert window.run("bpy.context.mode, len(prelight.changes())") == ("OBJECT", 0)
    assert floor_light(window) == pytest.approx(1, rel=0.04)


def test_a_bake_that_ends_during_a_drag_waits_for_it(window):
    start(window, LEVEL, "scenes.place('Empty', None).select_set(True)", GATE)
    window.press("G")
    window.run("gate.set()")
    window.wait(f"{BAKING}.is_done")
    window.pixels()
    assert not window.run(HAS_BAKE)
    window.press("ESC")
    window.wait(IS_IDLE)
    assert floor_light(window) == pytest.approx(1, rel=0.04)


def test_loading_another_file_in_mid_bake(window):
    start(window, LEVEL, ENDLESS)
    window.open()
    window.wait(f"{IS_IDLE} and not {WORKERS}")
    assert not window.run(HAS_BAKE)
    start(window, LEVEL, GATE)
    finish(window)
    assert window.run(HAS_BAKE)


def test_disabling_and_updating_the_add_on_in_mid_bake(window, tmp_path):
    update = "extensions.package_install_files(filepath=path, repo='user_default', enable_on_install=True)"
    window.run("None", path=str(pack(tmp_path / "prelight.zip")))
    for interruption in (f"preferences.addon_disable(module={MODULE!r})", update):
        start(window, LEVEL, ENDLESS)
        window.run(f"bpy.ops.{interruption}")
        window.wait(f"not {WORKERS}")
        assert not window.run(HAS_BAKE)
        window.run(f"bpy.ops.preferences.addon_enable(module={MODULE!r})")
        window.open()
    start(window, LEVEL, GATE)
    finish(window)
    assert floor_light(window) == pytest.approx(1, rel=0.04)


def test_a_cycles_render_before_during_and_after(window):
    window.run(LEVEL)
    window.run(RENDER)
    before = window.run("rendered()")
    start(window, GATE)
    assert window.run("rendered()") == before and max(before[::4]) > 0.1
    window.run(f"""
        gate.set()
        {BAKING}.wait()
        stored_by_then = []
        bpy.app.handlers.render_complete.append(lambda *_: stored_by_then.append("prelight_bake" in scene))
        scene.cycles.samples, scene.cycles.time_limit = 10**7, 1
        bpy.ops.render.render("INVOKE_DEFAULT")
    """)
    window.wait(IS_IDLE)
    assert window.run("stored_by_then[0]") is False
    assert floor_light(window) == pytest.approx(1, rel=0.04)
    assert window.run("scene.cycles.samples = 2; rendered()") == before


def test_the_extension_works_under_blender_b(blender_home):
    script = f"""
import bpy
from bl_ext.user_default import prelight
bpy.context.scene.prelight.texel_size = 0.2
bpy.ops.prelight.bake("INVOKE_DEFAULT")
assert prelight.last_report().texels > 500
bpy.ops.preferences.addon_disable(module={MODULE!r})
"""
    start = blender(blender_home, "-b", "--python-exit-code", 1, "--python-expr", script)
    ended = subprocess.run(**start, capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode == 0 and "Traceback" not in ended.stdout + ended.stderr, ended


def test_blender_finds_the_zip_valid(blender_home):
    command = "--command", "extension", "validate", blender_home / "prelight.zip"
    subprocess.run(**blender(blender_home, *command), check=True, timeout=PATIENCE)


def test_quitting_in_mid_bake(window):
    start(window, LEVEL, ENDLESS)
    window.run("bpy.ops.wm.quit_blender()")
    assert window.process.wait(PATIENCE) == 0
