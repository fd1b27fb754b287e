"""MI's panel in a real window."""

STONE = """
    import numpy as np

    def ripples(size):
        wave = 0.5 + 0.5 * np.sin(np.arange(size) * 8 * np.pi / size)
        return scenes.image(np.dstack([np.outer(wave, wave)] * 3), "Ripples")

    def build(tree):
        heights = scenes.node(tree, "TexImage", image=ripples(size))
        bump = scenes.node(tree, "Bump", {"Height": heights, "Distance": 0.1})
        return scenes.node(tree, "BsdfDiffuse", {"Normal": bump})

    bpy.context.view_layer.objects.active = scenes.plane(material=scenes.material(build, "Stone"))
    bpy.ops.ed.undo_push()
"""
HAS_MAPS = "'prelight_relief' in bpy.context.scene"


def test_a_click_traces_and_another_removes(window):
    window.run(STONE, size=128)
    window.unfold("MI Relief")
    window.click("Trace All")
    window.wait(HAS_MAPS)
    window.click("prelight.remove_relief")
    window.wait(f"not ({HAS_MAPS})")
    assert window.run("[image.name for image in bpy.data.images]") == ["Ripples"]
    window.press("Z", ctrl=True)
    window.wait(f"{HAS_MAPS} and len(bpy.data.images) == 3")


def test_escape_stops_a_trace(window):
    running = "bpy.types.PRELIGHT_OT_trace_relief.running()"
    window.run(STONE, size=2048)
    window.unfold("MI Relief")
    window.click("Trace")
    window.wait(f"{running} is not None")
    window.press("ESC")
    window.wait(f"{running} is None")
    assert not window.run(HAS_MAPS)
