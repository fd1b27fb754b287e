"""The panel Probes, the overlay and the handles, in a real window."""

import numpy as np
import pytest

LEVEL = """
    scenes.plane("Floor", size=6)
    scenes.lamp("POINT", (0.7, -0.4, 2.5), energy=200)
    prelight.bake(texel_size=0.3, bounces=1, quality="draft", probe_spacing=1.5)
    shown = lambda: prelight.viewport.view.current(bpy.context.scene)
"""
HANDLE = """
    from bpy_extras.view3d_utils import location_3d_to_region_2d
    x, y = location_3d_to_region_2d(region(), area().spaces[0].region_3d, point)
    round(region().x + x), round(region().y + y)
"""


def test_probes_are_shown_and_a_hemisphere_is_added_fitted_and_resized(window):
    window.run(LEVEL)
    window.unfold("Probes", "Volumes")
    window.run("bpy.context.window_manager.prelight_probes.scale = 2")
    window.wait("not shown().is_loading")
    before = window.pixels().astype(int)
    window.run("bpy.context.window_manager.prelight_probes.cells = True")
    assert ((window.pixels() - before)[:, :700] @ (-1, 0, 1) > 30).sum() > 2000

    window.run("bpy.context.window_manager.prelight_probes.cells = False")
    window.click("Hemisphere Light")
    window.wait("shown().light.hemispheres")
    assert window.run("prelight.output.probes.follows_the_bake(bpy.context.object)")
    assert "prelight.fit_hemispheres" in window.widgets()

    start, end = (window.run(HANDLE, point=(0, 0, z)) for z in (3, 4))
    window.point(start)
    window.run("send('LEFTMOUSE', 'PRESS', x=x, y=y)", x=start[0], y=start[1])
    for share in (0.5, 1):
        window.point((start[0], round(start[1] + share * (end[1] - start[1]))))
    window.run("send('LEFTMOUSE', 'RELEASE', x=x, y=y)", x=end[0], y=end[1])
    window.settle()
    box = np.array(window.run("shown().light.hemispheres.boxes[0].tolist()"))
    assert box[0, 2] + box[3, 3] * np.array([-1, 1]) == pytest.approx([0, 4], abs=0.1)
