"""Takes the manual's screenshots in a real Blender window. docs/development.md says how to get one."""

import argparse
import sys
import tempfile
from pathlib import Path

import bpy
import courtyard
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from window import MODULE, Window, install, save_picture  # noqa: E402
from window_level import BAKING, IS_IDLE, VIEW  # noqa: E402

SIZE = (1500, 900)
THROUGH_THE_CAMERA = """
    bpy.context.preferences.system.use_region_overlap = False
    space = area().spaces[0]
    space.region_3d.view_perspective, space.region_3d.view_camera_zoom = "CAMERA", 30
    space.show_region_toolbar = space.show_region_tool_header = space.show_gizmo = False
    space.overlay.show_extras = space.overlay.show_floor = space.overlay.show_cursor = False
    space.overlay.show_axis_x = space.overlay.show_axis_y = space.overlay.show_text = False
    space.shading.background_type, bpy.context.scene.world.color = "WORLD", (0.27, 0.48, 0.9)
    bpy.context.scene.camera.data.show_passepartout = False
    bpy.context.scene.render.resolution_y = 1600
"""
MISTAKES = """
    scenes.box("Crate", size=0.8, inward=True, location=(-0.9, -0.6, 0.45), rotation=(0, 0, 0.5))
    scenes.box("Bollard", scale=(0, 0, 0))
"""
COLUMNS = (
    ("Quick Edits", "Last Bake", "Lightmaps"),
    ("Art Direction", "Light Sets", "Light Groups"),
    ("Probes", "MI Relief"),
    ("Export", "Advanced"),
)


def finish(window):
    window.wait(f"{IS_IDLE} and {VIEW} and not {VIEW}.is_loading", seconds=600)
    window.point()


def first_bake(window, out):
    window.unfold("Check")
    window.click("prelight.check")
    window.wait(IS_IDLE)
    window.click("prelight.bake")
    window.wait(f"{BAKING}.progress.fraction > 0.4", seconds=600)
    window.screenshot(out / "baking.jpg", of="area()")
    finish(window)
    window.screenshot(out / "sidebar.jpg", of="area()")


def panels(window, out):
    columns = []
    for labels in COLUMNS:
        window.run("fold(labels, alone=True)", labels=labels)
        columns.append(window.pixels(of="region('UI')"))
    save_picture(out / "panels.jpg", np.hstack(columns))


def density(window, out):
    window.unfold("Selection")
    window.run("""
        chosen = bpy.context.scene.ray_cast(bpy.context.view_layer.depsgraph, (-1, -2, 1), (0, 0, -1))[4]
        bpy.context.view_layer.objects.active = chosen
        chosen.prelight.texel_scale = 0.25
        bpy.context.scene.prelight.quality = "draft"
        bpy.ops.prelight.bake()
        bpy.ops.prelight.view(mode="CHECKER")
    """)
    finish(window)
    window.screenshot(out / "density.jpg", of="area()")


def problems(window, out):
    window.unfold("Check")
    window.run(MISTAKES)
    window.run("chosen.prelight.texel_scale = 1; bpy.ops.prelight.bake(); bpy.ops.prelight.view(mode='LIT')")
    window.click("prelight.check")
    finish(window)
    window.click("Crate")
    window.point()
    window.screenshot(out / "problems.jpg", of="area()")


def preferences(window, out):
    window.run(f"""
        bpy.context.preferences.active_section = "ADDONS"
        bpy.context.window_manager.addon_search = "Prelight"
        bpy.ops.preferences.addon_expand(module={MODULE!r})
        area().ui_type = "PREFERENCES"
    """)
    save_picture(out / "installed.jpg", window.pixels(of="area('PREFERENCES')")[:211])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "docs/images", help="the folder for the pictures")
    out = parser.parse_args().out.absolute()
    with tempfile.TemporaryDirectory() as folder:
        home = install(Path(folder))
        courtyard.build()
        bpy.ops.wm.save_as_mainfile(filepath=str(home / "courtyard.blend"))
        window = Window(home, SIZE)
        try:
            window.open(home / "courtyard.blend")
            window.run(THROUGH_THE_CAMERA)
            for take in (first_bake, panels, density, problems, preferences):
                take(window, out)
                print("Took", take.__name__, flush=True)
            window.check_output()
        finally:
            window.close()


if __name__ == "__main__":
    main()
