"""Objects and lamps as the final render sees them, with roles, game conventions and bad props."""

import dataclasses

import bpy  # isort: skip  (it makes bmesh importable)
import bmesh
import numpy as np
import pytest
import scenes
from prelight.core.errors import PrelightError
from prelight.core.settings import Settings
from prelight.core.snapshot import OWN_UVS_KEY, UV_LAYER, digest
from prelight.sync import meshes, properties, read_scene, read_settings, set_role
from prelight.sync.scratch import set_file_format
from scenes import node


@pytest.fixture(autouse=True)
def empty_file():
    scenes.reset()
    properties.register()


def read():
    return read_scene(bpy.context.scene, Settings())


def by_name(field):
    return {copy.name: getattr(copy, field) for copy in read().copies}


def procedural():
    return scenes.material(lambda tree: node(tree, "BsdfDiffuse", {"Color": node(tree, "TexNoise")}))


def contents(value):
    """A snapshot, or any part of one, in a form that == compares."""
    if dataclasses.is_dataclass(value):
        return {field.name: contents(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return [contents(item) for item in value]
    return digest(value) if isinstance(value, np.ndarray) else value


def inventory():
    scene = bpy.context.scene
    held = [getattr(bpy.data, name) for name in bpy.data.bl_rna.properties.keys()]  # noqa: SIM118
    blocks = [block for items in held if isinstance(items, bpy.types.bpy_prop_collection) for block in items]
    return [(b.name, b.users, list(b.keys())) for b in blocks], scene.camera, scene.render.engine


def test_settings_come_from_the_scene_unless_overridden():
    scene = bpy.context.scene
    assert read_settings(scene) == Settings()
    scene.prelight.bounces, scene.prelight.quality = 7, "final"
    assert read_settings(scene, bounces=None, quality="draft") == Settings(bounces=7, quality="draft")
    with pytest.raises(PrelightError, match="no setting bounce"):
        read_settings(scene, bounce=2)


def test_registering_twice_and_unregistering_twice_is_harmless():
    box = scenes.box()
    set_role(box, "vertex")
    for step in (properties.register, properties.unregister, properties.unregister):
        step()
    assert not hasattr(box, "prelight")
    assert by_name("role") == {"Box": "vertex"}


@pytest.mark.parametrize(("target", "role"), [(None, "vertex"), ("Box", "vertex"), ([], "baked")])
def test_a_bad_role_or_target_is_refused(target, role):
    with pytest.raises(PrelightError):
        set_role(target, role)


def test_copies_share_their_mesh_and_come_sorted():
    mesh = scenes.box("B").data
    scenes.place("C", mesh, (3, 0, 0), scale=(-1, 1, 1))
    scenes.place("A", mesh, (6, 0, 0))
    snapshot = read()
    assert [(mesh.datablock, len(mesh.triangles)) for mesh in snapshot.meshes] == [("B", 12)]
    assert [copy.name for copy in snapshot.copies] == ["A", "B", "C"]
    assert snapshot.copies[2].world_from_object[0] == pytest.approx((-1, 0, 0, 3))


def test_modifiers_apply_at_render_settings_and_equal_results_are_shared():
    for name in "AB":
        box = scenes.box(name)
        subdivision = box.modifiers.new("Smooth", "SUBSURF")
        subdivision.levels, subdivision.render_levels = 0, 2
        box.modifiers.new("Preview", "ARRAY").show_render = False
    assert [(mesh.datablock, len(mesh.triangles)) for mesh in read().meshes] == [(None, 12 * 16)]


def test_visibility_is_the_renders():
    scenes.box("Hidden").hide_render = True
    scenes.box("Only rendered").hide_viewport = True
    scenes.box("Excluded", into=scenes.collection("Spare"))
    bpy.context.view_layer.layer_collection.children["Spare"].exclude = True
    scenes.box("Shadowless").visible_shadow = False
    scenes.box("Unseen by bounces").visible_diffuse = False
    assert {copy.name: (copy.casts_shadow, copy.bounces_light) for copy in read().copies} == {
        "Only rendered": (True, True),
        "Shadowless": (False, True),
        "Unseen by bounces": (True, False),
    }


def test_what_the_camera_cannot_see_only_casts_shadows():
    scenes.box("Blocker").visible_camera = False
    scenes.box("Holdout").is_holdout = True
    scenes.box("Indirect", into=scenes.collection("Off stage"))
    bpy.context.view_layer.layer_collection.children["Off stage"].indirect_only = True
    assert set(by_name("role").values()) == {"shadow_only"}


def test_nested_collection_instances_bring_their_meshes_and_lamps():
    post, street = (scenes.collection(name, in_scene=False) for name in ("Post", "Street"))
    scenes.box(into=post, location=(0, 0, 1))
    scenes.lamp("POINT", (0, 0, 3), into=post)
    for x in (0, 5):
        scenes.instance(post, location=(x, 0, 0), into=street)
    scenes.instance(street, "Avenue", location=(0, 7, 0)).visible_shadow = False
    snapshot = read()
    assert len(snapshot.meshes) == 1
    assert [(c.name, c.source, c.is_instance, c.casts_shadow) for c in snapshot.copies] == [
        (f"Avenue/Box#{k}", "Avenue", True, False) for k in (1, 2)
    ]
    assert [tuple(copy.world_from_object[:3, 3]) for copy in snapshot.copies] == [(0, 7, 1), (5, 7, 1)]
    assert [tuple(lamp.world_from_lamp[:3, 3]) for lamp in snapshot.lamps] == [(0, 7, 3), (5, 7, 3)]


def test_geometry_nodes_and_particles_instance_one_mesh():
    pebble = scenes.box("Pebble", into=scenes.collection("Kit", in_scene=False))
    scenes.scatter(scenes.plane("Grid", cuts=2), pebble)
    ground = scenes.plane("Ground")
    ground.modifiers.new("Pebbles", "PARTICLE_SYSTEM")
    hair = ground.particle_systems[0].settings
    hair.type, hair.count, hair.render_type, hair.instance_object = "HAIR", 5, "OBJECT", pebble
    ground.show_instancer_for_render = False
    snapshot = read()
    assert [copy.source for copy in snapshot.copies] == ["Grid"] * 9 + ["Ground"] * 5
    assert [len(mesh.triangles) for mesh in snapshot.meshes] == [12]


def test_curves_text_and_metaballs_come_once_with_their_materials():
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.name, bpy.context.object.data.bevel_depth = "Ring", 0.1
    bpy.ops.object.text_add()
    bpy.ops.object.metaball_add()
    bpy.ops.curve.primitive_bezier_curve_add()  # a bare path, which has no surface
    for made in bpy.data.objects:
        made.data.materials.append(scenes.diffuse(0.25))
    snapshot = read()
    assert [copy.name for copy in snapshot.copies] == ["Mball", "Ring", "Text"]
    assert {material.albedo.factor for material in snapshot.materials} == {(0.25, 0.25, 0.25)}
    assert not snapshot.problems


def test_a_linked_mesh_is_not_the_artists_to_edit(tmp_path):
    library = str(tmp_path / "kit.blend")
    bpy.data.libraries.write(library, {scenes.box(material=procedural())})
    scenes.reset()
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.objects = ["Box"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    scenes.box()
    snapshot = read()
    assert {c.name: snapshot.meshes[c.mesh].datablock for c in snapshot.copies} == {
        "Box": "Box",
        "Box [kit.blend]": None,
    }
    assert snapshot.materials[1].albedo.texture.std() > 0


@pytest.mark.parametrize("is_reopened", [False, True])
def test_edit_mode_is_read_as_it_stands(is_reopened, tmp_path):
    box = bpy.context.view_layer.objects.active = scenes.box(material=procedural())
    scenes.place("Copy", box.data, (9, 0, 0))
    bpy.ops.object.mode_set(mode="EDIT")
    editing = bmesh.from_edit_mesh(box.data)
    bmesh.ops.delete(editing, geom=list(editing.faces)[:1], context="FACES")
    bmesh.update_edit_mesh(box.data)
    if is_reopened:
        bpy.ops.wm.save_mainfile(filepath=str(tmp_path / "editing.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "editing.blend"))
    mode = bpy.data.objects["Box"].mode
    snapshot = read()
    assert [(len(mesh.triangles), mesh.texture_uvs.any()) for mesh in snapshot.meshes] == [(10, True)]
    assert snapshot.materials[0].albedo.texture.std() > 0
    assert bpy.data.objects["Box"].mode == mode


def test_rigid_bodies_lie_where_they_have_fallen():
    crate = bpy.context.view_layer.objects.active = scenes.box("Crate")
    scenes.box("Label", location=(0, 0, 2)).parent = crate
    bpy.ops.rigidbody.object_add()
    for frame in range(1, 12):
        bpy.context.scene.frame_set(frame)
    height = crate.matrix_world.translation.z
    assert height < -0.5
    assert [copy.world_from_object[2, 3] for copy in read().copies] == pytest.approx([height, height + 2])


def test_slots_may_be_empty_linked_to_the_object_or_out_of_range():
    mesh = scenes.box("A", material=scenes.diffuse(0.25)).data
    mesh.materials.append(None)
    mesh.polygons.foreach_set("material_index", [0, 0, 0, 1, 1, 9])
    slot = scenes.place("B", mesh).material_slots[0]
    slot.link, slot.material = "OBJECT", scenes.diffuse(0.5)
    snapshot = read()
    assert snapshot.meshes[0].slots.tolist() == [0] * 6 + [1] * 6
    greys = [[snapshot.materials[k].albedo.factor[0] for k in copy.materials] for copy in snapshot.copies]
    assert np.allclose(greys, [[0.25, 0.8], [0.5, 0.8]])


def test_the_view_layers_overrides_apply():
    scenes.box()
    layer = bpy.context.view_layer
    layer.material_override, layer.world_override = scenes.diffuse(0.125), scenes.sky(2)
    scenes.sky(1)
    snapshot = read()
    assert snapshot.materials[0].albedo.factor[0] == 0.125
    assert snapshot.sky == pytest.approx(2)


def test_roles_are_inherited_and_scales_multiply():
    props = scenes.collection("Props")
    small = scenes.collection("Small", props)
    kit = scenes.collection("Kit", in_scene=False)
    scenes.box("Inherits", into=small).prelight.texel_scale = 2
    set_role(scenes.box("Overrides", into=small), "lightmap")
    scenes.box("Plain", into=kit).prelight.side = "both"
    set_role([scenes.box("Door", into=kit)], "probe_lit")
    scenes.instance(kit, "House", into=props)
    set_role(scenes.instance(kit, "Ruin"), "shadow_only")
    set_role(props, "vertex")
    props.prelight.texel_scale, kit.prelight.texel_scale = 4, 0.5
    assert {copy.name: (copy.role, copy.texel_scale, copy.side) for copy in read().copies} == {
        "Inherits": ("vertex", 8, "front"),
        "Overrides": ("lightmap", 4, "front"),
        "House/Plain": ("vertex", 2, "both"),
        "House/Door": ("probe_lit", 2, "front"),
        "Ruin/Plain": ("shadow_only", 0.5, "both"),
        "Ruin/Door": ("shadow_only", 0.5, "front"),
    }


def test_colliders_are_kept_but_ignored_even_if_hidden_from_the_render():
    colliders = ["UCX_Wall_01", "UBX_Crate", "USP_Ball", "UCP_Post", "Wall-colonly", "Rock-convcolonly.001"]
    for name in [*colliders, "Wall-col", "UCXB"]:
        scenes.box(name)
    bpy.data.objects["UBX_Crate"].hide_render = True
    assert by_name("role") == dict.fromkeys(colliders, "ignored") | {
        "Wall-col": "lightmap",
        "UCXB": "lightmap",
    }


def test_a_kits_hidden_collider_comes_with_each_instance():
    kit, house = scenes.collection("Kit", in_scene=False), scenes.collection("House", in_scene=False)
    kit.instance_offset = (1, 0, 0)
    scenes.box("Wall", into=kit)
    scenes.box("UCX_Wall", into=kit, location=(3, 0, 0)).hide_render = True
    scenes.instance(kit, into=house, location=(10, 0, 0))
    scenes.instance(kit, "Near")
    scenes.instance(house, "Far", location=(100, 0, 0))
    scenes.instance(kit, "Hidden").hide_render = True
    before = inventory()
    assert {copy.name: (copy.role, copy.world_from_object[0, 3]) for copy in read().copies} == {
        "Near/Wall": ("lightmap", -1),
        "Near/UCX_Wall": ("ignored", 2),
        "Far/Wall": ("lightmap", 109),
        "Far/UCX_Wall": ("ignored", 112),
    }
    assert inventory() == before


def test_levels_of_detail_are_grouped_by_name_and_place():
    names = {"Rock_LOD0": 0, "Rock_LOD1.001": 0, "Rock_LOD0.001": 9, "Rock_LOD1": 9, "Rock_LOD2": 9}
    for name, x in (names | {"Tree_LOD0": 0}).items():
        scenes.box(name, location=(x, 0, 0))
    groups, levels = by_name("lod_group"), by_name("lod_level")
    assert 0 < groups["Rock_LOD0"] == groups["Rock_LOD1.001"] != groups["Rock_LOD1"]
    assert 0 < groups["Rock_LOD0.001"] == groups["Rock_LOD1"] == groups["Rock_LOD2"]
    assert groups["Tree_LOD0"] == 0
    assert [levels[name] for name in names] == [0, 1, 0, 1, 2]


def test_the_parts_of_a_level_share_their_parents_or_instancers_name():
    kit = scenes.collection("Kit", in_scene=False)
    fine = scenes.place("Tree_LOD0", None)
    for height, part in enumerate(("Trunk", "Crown")):
        scenes.box(part, location=(0, 0, 3 * height)).parent = fine
        scenes.box(f"Flat {part}", location=(0, 0, 3 * height), into=kit)
    scenes.instance(kit, "Tree_LOD1")
    assert [(copy.lod_group, copy.lod_level) for copy in read().copies] == [(1, 0), (1, 1), (1, 1), (1, 0)]


def test_linking_includes_or_excludes():
    hero, extra = scenes.box("Hero"), scenes.box("Extra")
    scenes.box("Wall")
    lit, blocking = (scenes.collection(name, in_scene=False) for name in ("Lit", "Blocking"))
    lit.objects.link(hero)
    scenes.collection("Extras", blocking).objects.link(extra)
    blocking.collection_children[0].light_linking.link_state = "EXCLUDE"
    linking = scenes.lamp("POINT").light_linking
    linking.receiver_collection, linking.blocker_collection = lit, blocking
    scenes.lamp("SUN")
    snapshot = read()
    point, sun = snapshot.lamps
    assert [c.name for c in snapshot.copies if c.lit_by >> point.light_link & 1] == ["Hero"]
    assert [c.name for c in snapshot.copies if c.shadows >> point.shadow_link & 1] == ["Hero", "Wall"]
    assert all(c.lit_by >> sun.light_link & c.shadows >> sun.shadow_link & 1 for c in snapshot.copies)


@pytest.mark.parametrize(
    ("kind", "settings", "factor"),
    [
        ("POINT", {"exposure": 2}, 4),
        ("POINT", {"normalize": False}, 4),
        ("SPOT", {"normalize": False, "shadow_soft_size": 0.5}, np.pi),
        ("AREA", {"normalize": False, "shape": "ELLIPSE", "size": 2, "size_y": 3}, 6 * np.pi),
        ("SUN", {"normalize": False, "angle": np.pi / 3}, np.pi / 4),
    ],
)
def test_strength_is_as_if_normalize_were_on(kind, settings, factor):
    scenes.lamp(kind, energy=10, color=(1, 0.5, 0), **settings).scale = (2, 2, 2)
    assert read().lamps[0].strength == pytest.approx((10 * factor, 5 * factor, 0))


def test_lamps_that_bake_no_light_are_left_out():
    scenes.lamp("AREA").data.cycles.is_portal = True
    scenes.lamp("SUN").data.prelight.mode = "off"
    scenes.lamp("SUN").visible_diffuse = False
    scenes.lamp("SUN").hide_render = True
    scenes.lamp("SUN", energy=0)
    scenes.lamp("POINT", use_shadow=False).data.prelight.mode = "bounce_only"
    assert [(lamp.name, lamp.bounce_only, lamp.casts_shadow) for lamp in read().lamps] == [
        ("Point", True, False)
    ]


def test_bad_props_are_named_and_the_rest_is_read():
    scenes.box("Good")
    scenes.box("Squashed", scale=(1, 1, 0))
    scenes.box("Vanished", scale=(0, 0, 0))
    scenes.box("Lost").matrix_world.translation.x = np.nan
    scenes.box("Torn", material=procedural()).data.attributes["position"].data.foreach_set(
        "vector", [np.nan] + [1] * 23
    )
    wire = scenes.place("Wire", bpy.data.meshes.new("Wire"))
    wire.data.from_pydata([(0, 0, 0), (1, 0, 0)], [(0, 1)], [])
    scenes.lamp("POINT", energy=-5)
    scenes.lamp("AREA").scale.x = 0
    scenes.place("Empty", bpy.data.meshes.new("Empty"))
    bpy.data.objects["Lost"].parent = scenes.place("Far", None, (3e38, 0, 0))
    snapshot = read()
    assert [copy.name for copy in snapshot.copies] == ["Good", "Squashed", "Torn"]
    assert sorted(problem.subject for problem in snapshot.problems) == [
        "Area",
        "Lost",
        "Point",
        "Torn",
        "Vanished",
        "Wire",
    ]
    assert not snapshot.lamps
    torn = snapshot.meshes[2]
    assert len(torn.triangles) == 12
    assert all(np.isfinite(array).all() for array in (torn.positions, torn.normals, torn.material_uvs))
    assert all(len(set(triangle)) == 1 for triangle in torn.triangles.tolist() if 0 in triangle)


def test_a_prop_is_named_if_none_of_its_faces_has_area():
    points = [(0, 0, 0), (1, 1, 0), (2, 2, 0), (0, 1, 0)]
    for name, faces in {
        "Line": [(0, 1, 2)],
        "Partly": [(0, 1, 2), (0, 1, 3)],
        "Ignored": [(0, 1, 2)],
    }.items():
        scenes.place(name, bpy.data.meshes.new(name)).data.from_pydata(points, [], faces)
    set_role([bpy.data.objects["Ignored"]], "ignored")
    assert [(problem.subject, "any area" in problem.cause) for problem in read().problems] == [("Line", True)]


def test_the_origin_lies_in_the_level_and_not_between_it_and_a_stray():
    scenes.plane(size=20, location=(10_000, -7000, 0))
    scenes.box(location=(10_003, -7000, 1))
    scenes.box("Stray", location=(-5e5, 0, 0))
    assert read().origin == pytest.approx((10_000, -7000, 0), abs=32)


@pytest.mark.parametrize("has_uvs", [False, True])
def test_a_bakes_own_uvs_change_nothing_until_the_artist_edits_them(has_uvs):
    mesh = scenes.box(material=procedural()).data
    if not has_uvs:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    scenes.place("Row", mesh, (0, 9, 0)).modifiers.new("Array", "ARRAY")
    before = read()
    uvs = np.random.default_rng(0).random((24, 2), np.float32)
    mesh.uv_layers.new(name=UV_LAYER).data.foreach_set("uv", uvs.ravel())
    mesh[OWN_UVS_KEY] = digest(uvs)
    after = read()
    assert (after.meshes[0].lightmap_uvs == uvs[after.meshes[0].corners]).all()
    stripped = (dataclasses.replace(after.meshes[0], lightmap_uvs=None), after.meshes[1])
    assert contents(dataclasses.replace(after, meshes=stripped)) == contents(before)
    mesh.uv_layers[UV_LAYER].data[0].uv = (0, 0)
    assert [mesh.lightmap_is_hand_made for mesh in read().meshes] == [True, True]


def test_reading_leaves_no_trace_even_when_it_fails(monkeypatch):
    scenes.box(material=procedural())
    scenes.world(lambda tree: node(tree, "Background", {"Color": node(tree, "TexGradient")}))
    scenes.shade(
        scenes.lamp("POINT").data, lambda tree: node(tree, "Emission", {0: node(tree, "Wavelength")})
    )
    before = inventory()
    read()
    assert inventory() == before

    def exhausted(mesh):
        raise MemoryError

    monkeypatch.setattr(meshes, "attributes_key", exhausted)
    scenes.box(material=procedural()).modifiers.new("Array", "ARRAY")
    before = inventory()
    with pytest.raises(MemoryError):
        read()
    assert inventory() == before


def test_a_scene_is_read_at_its_own_frame():
    other = bpy.data.scenes.new("Other")
    box = scenes.box(into=other.collection)
    for frame in (1, 10):
        box.location.x = frame
        box.keyframe_insert("location", frame=frame)
    other.frame_current = 10
    assert read_scene(other, Settings()).copies[0].world_from_object[0, 3] == 10


def test_a_scene_that_renders_to_video_can_be_read():
    set_file_format(bpy.context.scene, "VIDEO", "FFMPEG")
    scenes.box()
    assert by_name("role") == {"Box": "lightmap"}


def test_changes_that_have_no_key_yet_survive():
    box, lamp = scenes.box(material=procedural()), scenes.lamp("POINT", energy=10).data
    box.keyframe_insert("location")
    lamp.keyframe_insert("energy")
    bpy.context.view_layer.update()
    box.location.x, lamp.energy = 3, 20
    read()
    bpy.context.view_layer.update()
    assert (box.location.x, lamp.energy) == (3, 20)


def test_the_artists_last_render_survives(tmp_path):
    scenes.box(material=procedural())
    scenes.sky((1, 0.5, 0))
    picture = scenes.photograph(tmp_path / "before.exr", (6, 8), samples=1)
    read()
    bpy.data.images["Render Result"].save_render(str(tmp_path / "after.exr"))
    after = bpy.data.images.load(str(tmp_path / "after.exr"))
    assert (np.reshape(after.pixels, (6, 8, 4))[..., :3] == picture).all()


def test_a_scene_other_than_the_open_one_can_be_read():
    other = bpy.data.scenes.new("Other")
    scenes.box("There", into=other.collection)
    scenes.box("Here")
    assert [copy.name for copy in read_scene(other, Settings()).copies] == ["There"]
