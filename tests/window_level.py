"""A small level for tests in a window, and Python that asks Blender about it."""

import bakes

LEVEL = f"""
    scenes.plane("Floor", size=4)
    scenes.lamp("POINT", {bakes.LAMP.tolist()}, energy={bakes.WATTS}, shadow_soft_size=0)
    settings = bpy.context.scene.prelight
    settings.texel_size, settings.bounces, settings.quality = 0.1, 0, "draft"
    bpy.ops.ed.undo_push(message="Level")
"""
# Makes a bake last for longer than any test.
ENDLESS = """
    scenes.box("Room", size=6, inward=True)
    settings.texel_size, settings.quality, settings.bounces, settings.threads = 0.02, "final", 4, 1
"""
HAS_BAKE = "'prelight_bake' in bpy.context.scene"
BAKING = "prelight.ui.bake.PRELIGHT_OT_bake.running()"
IS_TRACING = f"{BAKING}.progress.stage_name in ('Linking patches', 'Bouncing light', 'Baking texels')"
IS_IDLE = "not prelight.ui.background._jobs"
VIEW = "prelight.viewport.view.current(bpy.context.scene)"


def floor_light(window):
    """The stored light of the brightest texel, as a share of what the lamp gives straight below it."""
    page = 'prelight.api.read_bake(bpy.context.scene, "view").light.pages[0]["light"]'
    return window.run(f"float({page}[..., 0].max())") / bakes.lamp_light(bakes.LAMP * (1, 1, 0))
