"""The Game view in a real window."""

import numpy as np
from test_window_views import BAKE, HALF, LEVEL, around, is_all


def test_the_button_shows_the_game_view_which_adapts_by_itself(window):
    window.run(LEVEL)
    window.run(BAKE, settings={})
    assert is_all(around(window, -2, 0, 0), HALF, 0, 0)
    window.run("""
        game = scene.prelight_game
        game.tone_curve, game.bloom, game.adapts, game.exposure = "reinhard", 0, False, -1
        game.white = 1
        space.show_region_ui = True
    """)
    window.unfold("Game View")
    window.click("prelight.game_view")
    assert is_all(around(window, -2, 0, 0), 137, 0, 0)  # 0.25 in sRGB

    # The target is far below the frame, which darkens by the limit of one stop.
    window.run("game.adapt_seconds, game.middle_grey, game.adapt_range, game.adapts = 0.2, 0.01, 1, True")
    window.wait("not any(camera.is_adapting for camera in view.current(scene)._cameras.values())")
    assert is_all(around(window, -2, 0, 0), 99, 0, 0)  # 0.125

    window.run("""
        look = red.active_material.prelight_game
        look.kind, look.blend_opacity = "translucent", 0.5
        green.active_material.prelight_game.kind = "water"
    """)
    np.testing.assert_allclose(around(window, -2, 0, 0).mean(axis=0), (99, 71, 71), atol=3)
    window.run("green.active_material.prelight_game.kind = 'fur'")
    window.run("with bpy.context.temp_override(area=area()): bpy.ops.prelight.add_exposure_box()")
    assert window.run("bpy.data.objects['Exposure Box'].prelight_game.is_box")
    window.click("prelight.game_view")
    assert is_all(around(window, -2.5, 0.5, 0), HALF, 0, 0)
    assert not window.run("view.current(scene).notice")
