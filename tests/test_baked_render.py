"""EEVEE and Cycles render the baked light, and the artist's scene is none the worse for it."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, bake, file_state
from prelight.output.images import read_image
from views import HAS_GPU

SIZE = 48, 32


@pytest.fixture
def level(scene):
    """A textured floor, a modifier, an instance, and copies that are lit by vertex."""
    add_lamp().lightgroup = "Desk"
    scenes.lamp("POINT", (-3, 2, 2), energy=60, color=(0.2, 0.4, 1))
    picture = scenes.image(np.random.default_rng(1).random((4, 4, 3)))
    paint = scenes.material(
        lambda tree: scenes.node(tree, "BsdfDiffuse", {"Color": scenes.node(tree, "TexImage", image=picture)})
    )
    scenes.plane("Floor", 12, paint)
    scenes.box("Row", 1, location=(1, 1.5, 0.5)).modifiers.new("Array", "ARRAY")
    kit = scenes.collection("Kit", in_scene=False)
    scenes.box("Crate", 1, into=kit)
    scenes.instance(kit, location=(-2, -1, 0.5))
    ball = scenes.sphere("Ball", 0.6, location=(2, -1, 0.6))
    prelight.set_role([ball, scenes.place("Twin", ball.data, location=(-1, 1.5, 0.6))], "vertex")
    scene.camera = scenes.place("Camera", bpy.data.cameras.new("Camera"), (0, 0, 11))
    scene.render.resolution_x, scene.render.resolution_y = SIZE
    scene.render.engine, scene.render.image_settings.file_format = "CYCLES", "OPEN_EXR"
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 32, False, 8
    return scene


def rendered(folder):
    bpy.context.scene.render.filepath = str(folder / "render.exr")
    bpy.ops.render.render(write_still=True)
    return read_image(folder / "render.exr")[..., :3]


def assert_renders_the_bake(folder, error=0.02):
    found = rendered(folder)
    prelight.render_picture(folder / "picture.exr", size=SIZE, samples=32)
    expected = read_image(folder / "picture.exr")[..., :3]
    assert expected.mean() > 0.005
    assert np.abs(found - expected).mean() < error * expected.mean()


def test_cycles_renders_the_bake_after_reopening_and_after_a_rebake(level, tmp_path):
    bake()
    bpy.data.lights[0].energy *= 4  # which only a live render would show
    assert prelight.use_baked_light() == bpy.context.scene != level
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert_renders_the_bake(tmp_path)
    before, state = rendered(tmp_path), file_state()
    bake()
    assert len(file_state()) == len(state)
    assert rendered(tmp_path).mean() > 2 * before.mean()
    assert_renders_the_bake(tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(not HAS_GPU, reason="this bpy has no GPU context without a window")
def test_eevee_renders_the_bake_from_afar_with_no_chart_in_another(level, tmp_path):
    for each in [each for each in level.objects if each.type == "MESH" and each.name != "Floor"]:
        bpy.data.objects.remove(each)
    level.objects["Floor"].active_material = level.objects["Instance"].instance_collection.objects[
        0
    ].active_material = scenes.diffuse()
    level.render.engine, level.eevee.taa_render_samples = "BLENDER_EEVEE", 4
    bake(texel_size=0.03)
    prelight.use_baked_light()
    assert_renders_the_bake(tmp_path, error=0.05)


def test_keyframes_on_a_group_show_in_the_render(level, tmp_path):
    bake()
    desk = prelight.light_group("Desk")
    for frame, desk.is_on, desk.tint in ((1, True, (1, 0.5, 0)), (9, False, (1, 1, 1))):
        desk.keyframe_insert("is_on", frame=frame)
        desk.keyframe_insert("tint", frame=frame)
    shown = prelight.use_baked_light()
    means = []
    for frame in (4, 9):
        for scene in (level, shown):
            scene.frame_set(frame)
        assert_renders_the_bake(tmp_path)
        means.append(rendered(tmp_path)[..., 0].mean())
    assert means[0] > 5 * means[1]


def test_what_moves_goes_on_moving(level):
    prelight.set_role(walker := scenes.box("Walker", 0.5), "probe_lit")
    walker.keyframe_insert("location")
    bake(probe_spacing=6)
    shown = prelight.use_baked_light()
    assert {"Walker", "Point", "Camera", "Floor Baked"} <= set(shown.objects.keys())
    assert not {"Walker Baked", "Floor"} & set(shown.objects.keys())


def test_turning_it_off_and_clear_each_leave_no_trace(level):
    level.prelight.probe_spacing, level.prelight.directional = 6, True
    unbaked = file_state()
    bake(reflections=True, sun_mask=True, occlusion="map", diagnostics=True)
    baked = file_state()
    prelight.use_baked_light()
    assert prelight.use_baked_light(False) == bpy.context.scene == level
    assert file_state() == baked
    bake(reflections=True, sun_mask=True, occlusion="map", diagnostics=True)
    assert file_state() == baked
    prelight.use_baked_light()
    prelight.clear()
    assert (bpy.context.scene, file_state()) == (level, unbaked)


def test_the_compositor_reads_the_baked_scene(level):
    if bpy.app.version < (5, 3):
        pytest.skip("the compositor has another interface here")
    tree = level.compositor_effects.new("Effect").node_group = bpy.data.node_groups.new(
        "Mine", "CompositorNodeTree"
    )
    tree.nodes.new("CompositorNodeRLayers").scene = level
    bake()
    shown = prelight.use_baked_light()
    assert (shown.compositor_effects[0].node_group.nodes[0].scene, tree.nodes[0].scene) == (shown, level)
