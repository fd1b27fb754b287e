"""Vertex light in the .blend: colour attributes, shared meshes, scatters and prelight-only lamps."""

import bpy  # isort: skip  (it makes bmesh importable)
import bmesh
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, file_state
from prelight.core.errors import PrelightError
from prelight.core.vertex_light import ATTRIBUTES
from prelight.output.baked import read_bake
from prelight.sync import read_scene, read_settings
from vertex_lights import VertexLit, bake, tuft


@pytest.fixture(autouse=True)
def lamp():
    scenes.reset()
    prelight.prepare()
    return add_lamp()


def colours(mesh, name):
    values = np.empty((len(mesh.color_attributes[name].data), 4), np.float32)
    mesh.color_attributes[name].data.foreach_get("color", values.ravel())
    return values[:, :3]


def evaluated(shown):
    return shown.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def assert_shows_its_light(shown):
    lit = VertexLit()
    corners, values = lit.mesh(shown.name).corners, lit.light.values[lit.rows(shown.name)]
    assert values.max() > 0.1
    found = np.stack([colours(evaluated(shown), name)[corners] for name in ATTRIBUTES], axis=2)
    np.testing.assert_allclose(found[:, :, 0], values.mean(axis=2), rtol=1e-5)
    np.testing.assert_allclose(found[:, :, 1:], values, rtol=1e-5)


def paint(mesh, name, domain="POINT"):
    layer = mesh.color_attributes.new(name, "FLOAT_COLOR", domain)
    layer.data.foreach_set("color", np.random.default_rng(0).random(4 * len(layer.data), np.float32))
    return colours(mesh, name)


def chosen_colours(mesh):
    return mesh.color_attributes.active_color_name, mesh.color_attributes.default_color_name


def state():
    stacks = {each.name: each.modifiers.keys() for each in bpy.data.objects}
    return file_state(), stacks, {mesh.name: chosen_colours(mesh) for mesh in bpy.data.meshes}


def test_an_objects_own_mesh_takes_four_colour_attributes_and_renders_none_of_them():
    ball = scenes.sphere()
    bake(ball)
    assert ball.data.color_attributes.keys() == list(ATTRIBUTES)
    assert not ball.modifiers
    assert chosen_colours(ball.data) == ("", "")
    assert_shows_its_light(ball)


def test_painted_colours_survive_on_a_mesh_that_is_full_of_layers():
    floor = scenes.plane(cuts=3)
    while floor.data.uv_layers.new():
        pass
    painted = {f"Paint {k}": paint(floor.data, f"Paint {k}") for k in range(20)}
    layers = floor.data.color_attributes
    layers.active_color_name, layers.default_color_name = "Paint 7", "Paint 3"
    for _ in range(2):
        bake(floor)
        assert_shows_its_light(floor)
        assert chosen_colours(floor.data) == ("Paint 7", "Paint 3")
    prelight.clear()
    assert chosen_colours(floor.data) == ("Paint 7", "Paint 3")
    assert all((colours(floor.data, name) == values).all() for name, values in painted.items())


def test_an_attribute_whose_name_is_taken_is_kept_and_named():
    floor = scenes.plane("Floor")
    painted = paint(floor.data, "Prelight 1")
    assert bake(floor).flat("Floor").min() > 0.1
    (problem,) = prelight.last_report().problems
    assert problem.subject == "Floor"
    assert '"Prelight 1"' in problem.cause
    assert "Rename" in problem.remedy
    prelight.clear()
    assert (colours(floor.data, "Prelight 1") == painted).all()


def test_linked_copies_get_their_own_light_and_go_on_sharing_their_mesh(tmp_path):
    first = scenes.sphere("First", 0.5)
    second = scenes.place("Second", first.data, (3, 0, 0), scale=(-1, 1, 2))
    lit = bake(first, second)
    assert lit.flat("First").mean() > 1.2 * lit.flat("Second").mean()
    assert len(lit.snapshot.meshes) == 1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shared.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shared.blend"))
    first, second = (bpy.data.objects[name] for name in ("First", "Second"))
    assert first.data == second.data
    assert not first.data.color_attributes
    assert_shows_its_light(first)
    assert_shows_its_light(second)
    assert not read_bake(bpy.context.scene, "bake").restored.changes


def test_generated_geometry_is_lit_and_keeps_its_modifiers_in_order():
    row = scenes.box(size=0.5)
    row.modifiers.new("Array", "ARRAY").relative_offset_displace[0] = 2
    bake(row)
    bake(row)
    assert [modifier.type for modifier in row.modifiers] == ["ARRAY", "NODES"]
    assert row.modifiers.active.name == "Array"
    assert_shows_its_light(row)


def test_geometry_from_a_library_is_lit(tmp_path):
    kit = scenes.collection("Kit", in_scene=False)
    scenes.plane("Tile", into=kit)
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {kit})
    scenes.reset()
    add_lamp()
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, linked):
        linked.collections = ["Kit"]
    (kit,) = linked.collections
    placed = scenes.place("Placed", kit.objects[0].data, (0, 3, 0))
    lit = bake(scenes.instance(kit, "Near"), scenes.instance(kit, "Far", location=(5, 0, 0)), placed)
    assert lit.flat("Near/Tile").mean() > 5 * lit.flat("Far/Tile").mean() > 0
    assert_shows_its_light(placed)


def test_clear_removes_all_of_it_even_from_duplicates():
    own, shared = scenes.plane("Own"), scenes.box("Shared", 0.5, location=(0, 0, 1))
    twin = scenes.place("Twin", shared.data, (1, 0, 1))
    before = state()
    bake(own, shared, twin)
    duplicate = scenes.place("Duplicate", own.data.copy())
    prelight.clear()
    assert not duplicate.data.color_attributes
    bpy.data.batch_remove([duplicate, duplicate.data])
    assert state() == before


def test_a_bake_without_the_role_takes_the_colours_away():
    floor = scenes.plane()
    bake(floor)
    prelight.set_role(floor, "lightmap")
    prelight.bake(quality="draft", texel_size=0.5)
    assert not floor.data.color_attributes


@pytest.mark.parametrize("edit", ["triangulate", "reverse_faces"])
def test_edited_faces_show_no_wrong_colour_and_are_named(edit, tmp_path):
    first = scenes.plane("First", cuts=3)
    bake(first, scenes.place("Second", first.data, (3, 0, 0)))
    shape = bmesh.new()
    shape.from_mesh(first.data)
    getattr(bmesh.ops, edit)(shape, faces=shape.faces[:1])
    shape.to_mesh(first.data)
    first.data.update()
    assert not evaluated(first).color_attributes
    assert not VertexLit().light.layout.row_counts.any()
    with pytest.raises(PrelightError, match=r'"First".*edited after the bake\. Bake again'):
        prelight.export(tmp_path)


def test_a_mesh_in_edit_mode_is_baked_again():
    floor = scenes.plane(cuts=2)
    bake(floor)
    bpy.context.view_layer.objects.active = floor
    bpy.ops.object.mode_set(mode="EDIT")
    bake(floor)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_shows_its_light(floor)


def test_a_mesh_without_uvs_is_lit_and_one_without_faces_is_named():
    bare, wire = scenes.plane("Bare"), bpy.data.meshes.new("Wire")
    bare.data.uv_layers.remove(bare.data.uv_layers[0])
    wire.from_pydata([(0, 0, 0), (1, 0, 0)], [(0, 1)], [])
    bake(bare, scenes.place("Wire", wire))
    assert_shows_its_light(bare)
    assert not bare.data.uv_layers
    assert [problem.subject for problem in prelight.last_report().problems] == ["Wire"]


def kinds(cuts, prototype, role="inherit", detail="auto"):
    field = scenes.scatter(scenes.plane(size=20, cuts=cuts), prototype)
    prelight.set_role(field, role)
    field.prelight.vertex_detail = detail
    copies = read_scene(bpy.context.scene, read_settings(bpy.context.scene)).copies
    bpy.data.objects.remove(field)
    return {(copy.role, copy.is_one_colour, copy.side) for copy in copies}


def test_only_dense_scatters_default_to_one_colour():
    grass = tuft()
    brick = scenes.box(size=0.2, into=bpy.data.collections["Kit"])
    assert kinds(32, grass) == {("vertex", True, "both")}
    assert kinds(32, brick, "vertex") == kinds(3, brick, "vertex", "each_copy") == {("vertex", True, "front")}
    assert (
        kinds(32, grass, "vertex", "each_vertex") == kinds(3, grass, "vertex") == {("vertex", False, "front")}
    )
    lightmapped = {("lightmap", False, "front")}
    assert kinds(3, grass) == kinds(32, brick) == kinds(32, grass, "lightmap") == lightmapped


def test_each_tuft_of_a_scatter_has_its_own_colour_and_sun_visibility(lamp):
    bpy.data.objects.remove(lamp)
    scenes.sky(1)
    scenes.lamp("SUN", rotation=(0.01, 0.01, 0), energy=3, angle=0)
    prelight.set_role(scenes.plane("Roof", 20, location=(10, 0, 0.5)), "shadow_only")
    scenes.scatter(scenes.plane(size=40, cuts=32, location=(0.6, 0, 0), scale=(0.4, 0.4, 1)), tuft())
    lit = bake(sun_mask=True)
    x = np.array([copy.world_from_object[0, 3] for copy in lit.snapshot.copies if copy.is_one_colour])
    assert len(lit.light.values) == len(x) == 33 * 33
    # The roof hides nearly half of the sky.
    assert lit.light.flat[x > 3].mean() / lit.light.flat[x < -3].mean() == pytest.approx(0.55, abs=0.07)
    assert lit.light.sun_visibility[x < -0.5].mean() > 0.9
    assert lit.light.sun_visibility[x > 0.5].max() == 0


def rays(lamp):
    return {
        name: getattr(lamp, name) for name in dir(lamp) if name.startswith("visible_") and "get" not in name
    }


def test_a_prelight_only_lamp_is_baked_and_neither_rendered_nor_live(lamp, tmp_path):
    floor = scenes.plane(material=scenes.shader("BsdfPrincipled", {}))
    plain = bake(floor).flat("Plane")
    assert scenes.photograph(tmp_path / "with.exr", (4, 4), 2).max() > 0.1
    lamp.prelight.prelight_only = True
    np.testing.assert_array_equal(bake(floor).flat("Plane"), plain)
    assert scenes.photograph(tmp_path / "without.exr", (4, 4), 2).max() == 0
    lamp.data.prelight.mode = "bounce_only"
    prelight.bake(quality="draft")
    prelight.export(tmp_path / "game")
    assert b"KHR_lights_punctual" not in (tmp_path / "game" / "scene.glb").read_bytes()


def test_unticking_prelight_only_restores_the_lamp_whatever_was_cleared(lamp):
    lamp.visible_glossy = False
    before = rays(lamp)
    lamp.prelight.prelight_only = lamp.prelight.prelight_only = True
    hidden = rays(lamp)
    bake(scenes.plane())
    prelight.clear()
    assert rays(lamp) == hidden != before
    lamp.prelight.prelight_only = lamp.prelight.prelight_only = False
    assert rays(lamp) == before


def test_a_prelight_only_sun_is_never_kept_apart(lamp):
    bpy.data.objects.remove(lamp)
    scenes.lamp("SUN", energy=np.pi).prelight.prelight_only = True
    np.testing.assert_allclose(bake(scenes.plane(), sun_mask=True).flat("Plane"), 1, rtol=0.01)


def test_colours_from_an_applied_modifier_are_still_rewritten_and_cleared(lamp):
    row = scenes.plane()
    row.modifiers.new("Array", "ARRAY")
    bake(row)
    bpy.context.view_layer.objects.active = row
    row.select_set(True)
    bpy.ops.object.convert(target="MESH")
    lamp.data.energy *= 2
    bake(row)
    assert_shows_its_light(row)
    prelight.clear()
    assert not row.data.color_attributes


@pytest.mark.parametrize("layer", ["Prelight", ""])
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_bake_does_not_feed_on_the_colours_of_the_last(layer, is_shared):
    def glowing(tree):
        return scenes.node(tree, "Emission", {"Color": scenes.node(tree, "VertexColor", layer_name=layer)})

    crate = scenes.box(size=1, material=scenes.material(glowing, "Unlit"), location=(0, 0, 0.6))
    twins = [scenes.place("Twin", crate.data, (5, 0, 0))] * is_shared
    first = bake(crate, scenes.plane(), *twins, bounces=1).light.values
    assert prelight.changes() == ()
    np.testing.assert_array_equal(bake(bounces=1).light.values, first)
    assert ("Unlit" in [problem.subject for problem in prelight.last_report().problems]) == bool(layer)


def test_a_material_may_show_its_baked_colours_to_the_camera():
    def build(tree):
        shown = scenes.node(
            tree, "Emission", {"Color": scenes.node(tree, "Attribute", attribute_name="Prelight")}
        )
        is_seen = scenes.node(tree, "LightPath").outputs["Is Camera Ray"]
        return scenes.node(tree, "MixShader", {0: is_seen, 1: scenes.node(tree, "BsdfDiffuse"), 2: shown})

    bake(scenes.plane(material=scenes.material(build)))
    assert not prelight.last_report().problems
