"""An edit is named, alike by the exact check and by the one that is quick enough for each redraw."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, bake
from prelight.output import outdated


@pytest.fixture
def level(scene):
    add_lamp().name = "Lamp"
    scenes.sky(0.1)
    scenes.plane("Floor", 4).active_material.name = "Paint"
    scenes.place("Twin", scenes.box("Crate", 1, location=(0, 0, 1)).data, location=(2, 0, 1))
    scenes.plane("Row", location=(0, 5, 0)).modifiers.new("Array", "ARRAY")
    prelight.set_role(scenes.sphere("Ball", 0.3, location=(-1, 0, 1)), "vertex")
    prelight.set_role(scenes.box("Collider", location=(9, 0, 0)), "ignored")
    scenes.scatter(scenes.plane("Field", location=(0, -5, 0)), scenes.box("Stone", 0.2, location=(5, 5, 5)))
    bake(emission_boost=2)
    assert quick() == ()
    return scene


def quick():
    bpy.context.view_layer.update()
    return outdated.changes(bpy.context.scene)


EDITS = {
    "Lamp": 'objects["Lamp"].data.energy',
    "Twin": 'objects["Twin"].location.x',
    "Ball": 'objects["Ball"].data.vertices[0].co.z',
    "Row": 'objects["Row"].modifiers[0].count',
    "Paint": 'materials["Paint"].node_tree.nodes["Diffuse BSDF"].inputs[0].default_value',
    "The sky": 'worlds[0].node_tree.nodes["Background"].inputs[1].default_value',
    "Bounces": "scenes[0].prelight.bounces",
    "Crate": 'objects["Crate"].hide_render',
}


def test_each_edit_is_named_until_it_is_taken_back(level):
    for name, path in EDITS.items():
        holder, _, attribute = path.rpartition(".")
        owner = bpy.data.path_resolve(holder)
        before = getattr(owner, attribute)
        before = before if isinstance(before, int | float) else tuple(before)
        setattr(owner, attribute, (1, 0, 0, 1) if isinstance(before, tuple) else before + 1)
        assert quick() == prelight.changes() == (name,)
        setattr(bpy.data.path_resolve(holder), attribute, before)
        assert quick() == prelight.changes() == ()


def test_what_has_no_bearing_on_the_light_outdates_nothing(level, tmp_path):
    level.objects["Collider"].location.x += 1
    level.objects["Crate"].select_set(True)
    level.objects["Floor"].active_material.node_tree.nodes[0].location.x += 50
    level.prelight.quality = "final"
    scenes.place("Camera", bpy.data.cameras.new("Camera"))
    for k, item in enumerate([*level.objects, *bpy.data.materials, *bpy.data.meshes]):
        item.name = f"{99 - k}"
    assert quick() == prelight.changes() == ()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert quick() == ()


def test_a_deleted_lamp_is_still_named_after_reopening(level, tmp_path):
    bpy.data.objects.remove(level.objects["Lamp"])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert quick() == prelight.changes() == ("Lamp",)
    bake()
    assert quick() == ()


def test_an_edit_while_the_bake_runs_outdates_it(level):
    baking = prelight.api.Baking(level, prelight.sync.read_settings(level, quality="draft", texel_size=0.2))
    level.objects["Lamp"].location.z += 1
    baking.wait()
    baking.store(level)
    assert quick() == ("Lamp",)


def test_a_probe_volume_and_shading_count_and_a_probe_lit_object_does_not(level):
    prelight.set_role(walker := scenes.box("Walker", 0.5), "probe_lit")
    volume = scenes.place("Volume", None)
    volume.prelight.volume_kind = "field"
    bake(probe_spacing=2)
    walker.location.x += 1
    assert quick() == prelight.changes() == ()
    volume.location.x += 1
    level.objects["Ball"].data.shade_flat()
    assert set(quick()) == set(prelight.changes()) == {"Ball", "Volume"}


@pytest.mark.parametrize(
    ("role", "directional"), [("lightmap", True), ("vertex", False), ("lightmap", False)]
)
def test_turned_uvs_outdate_light_that_has_a_basis_and_shifted_ones_do_not(scene, role, directional):
    scenes.sky(1)
    crate = scenes.box("Crate")
    prelight.set_role(crate, role)
    bake(directional=directional)
    for factor, expected in ((2, ()), (-1, ("Crate",) * (directional or role == "vertex"))):
        for item in crate.data.uv_layers[0].uv:
            item.vector = [0.25 + factor * value for value in item.vector]
        assert prelight.changes() == expected


def test_uvs_that_differ_by_the_rounding_of_a_bevel_outdate_nothing(scene):
    scenes.sky(1)
    crate = scenes.box("Crate", 1)
    crate.modifiers.new("Bevel", "BEVEL")
    crate.data = bpy.data.meshes.new_from_object(crate.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    crate.modifiers.clear()
    bake(directional=True)
    layer = crate.data.uv_layers[0].uv
    uvs = np.array([item.vector for item in layer], np.float32).ravel()
    for seed in range(4):
        towards = np.random.default_rng(seed).choice(np.float32([-1, 2]), len(uvs))
        layer.foreach_set("vector", np.nextafter(uvs, towards))
        crate.data.update()
        assert prelight.changes() == ()


def test_the_layers_that_a_bake_gives_a_mesh_without_uvs_do_not_outdate_it(scene):
    scenes.sky(1)
    mesh = scenes.box().data
    mesh.uv_layers.remove(mesh.uv_layers[0])
    prelight.set_role(scenes.place("Twin", mesh, location=(3, 0, 0)), "vertex")
    bake(directional=True)
    assert prelight.changes() == ()
