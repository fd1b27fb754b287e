"""Live mode and Bake Selected in a real window."""

import numpy as np
import pytest

LEVEL = """
    from bl_ext.user_default.prelight import live
    from bl_ext.user_default.prelight.viewport import view
    scenes.plane("Floor", size=14)
    crate = scenes.box("Crate", size=1, location=(-2, 0, 0.5))
    lamp = scenes.lamp("POINT", (0, 0, 4), energy=600, color=(1, 0.02, 0.02))
    settings = bpy.context.scene.prelight
    settings.texel_size, settings.bounces, settings.quality = 0.1, 1, "draft"
"""
IS_SHOWN = "(shown := view.current(bpy.context.scene)) and shown.showing and not shown.is_loading"
IS_LATEST = "shown.light.pages is live.running().canvas.picture.light.pages"
IS_CURRENT = f"live.running().is_up_to_date and {IS_SHOWN} and {IS_LATEST}"
HAS_BAKE = "'prelight_bake' in bpy.context.scene"


@pytest.fixture
def level(window):
    window.run(LEVEL)
    window.unfold("Quick Edits")
    return window


def floor_colour(window):
    x, y = window.run("area().x + area().width // 3, area().y + area().height // 2")
    return np.median(window.pixels()[::-1][y - 20 : y + 20, x - 20 : x + 20], axis=(0, 1))


def test_the_view_follows_a_lamp_and_an_undo_and_keep_stores_it(level):
    level.click("prelight.live")
    level.wait(IS_CURRENT)
    assert floor_colour(level).argmax() == 0
    level.run("bpy.ops.ed.undo_push(); lamp.data.color = (0.02, 1, 0.02); bpy.ops.ed.undo_push()")
    level.settle()
    level.wait(IS_CURRENT)
    assert floor_colour(level).argmax() == 1
    level.press("Z", ctrl=True)
    level.wait(IS_CURRENT)
    assert floor_colour(level).argmax() == 0 and not level.run(HAS_BAKE)
    level.click("Keep")
    level.wait(f"{HAS_BAKE} and {IS_SHOWN} and not shown.is_preview")
    assert floor_colour(level).argmax() == 0 and level.run("live.running() is None")


def test_live_mode_ends_at_the_stored_bake_and_the_selection_is_baked_alone(level):
    whole = level.run("prelight.bake().texels")
    level.run("lamp.data.color = (0.02, 0.02, 1)")
    level.click("prelight.live")
    level.wait(IS_CURRENT)
    assert floor_colour(level).argmax() == 2
    level.click("prelight.live")
    level.wait(f"{IS_SHOWN} and not shown.is_preview and not shown.reading")
    assert floor_colour(level).argmax() == 0
    level.run("crate.select_set(True)")
    level.click("Bake Selected")
    level.wait(f"prelight.last_report().texels < {whole} / 10")


def test_a_dragged_lamp_is_followed_and_then_live_mode_rests(level):
    level.run("""
        grey = scenes.image([[(0.5, 0.5, 0.5)] * 4] * 4)
        paint = lambda tree: scenes.node(tree, "TexImage", image=grey)
        stone = scenes.material(lambda tree: scenes.node(tree, "BsdfDiffuse", {"Color": paint(tree)}))
        bpy.data.objects["Floor"].data.materials.append(stone)
        lamp.select_set(True)
    """)
    level.click("prelight.live")
    level.wait(IS_CURRENT)
    level.point()
    level.press("G")
    level.point(level.run("area().x + area().width // 3 + 90, area().y + 60"))
    level.wait(f"{IS_CURRENT} and shown.showing.snapshot.lamps[0].world_from_lamp[:2, 3].any()")
    assert level.run("len(bpy.context.window.modal_operators)") == 1
    level.press("RET")
    level.run("bpy.ops.object.light_add(location=(3, 3, 2)); None")
    level.wait(f"{IS_CURRENT} and len(shown.showing.snapshot.lamps) == 2")
    level.run("picture = live.running().canvas.picture; import time; until = time.monotonic() + 1")
    level.wait("time.monotonic() > until")
    assert level.run("live.running().canvas.picture is picture")
