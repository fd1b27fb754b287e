"""The bake in the .blend: it lasts, it is replaced whole, and it goes without a trace."""

import os
import shutil
import signal
import time
from pathlib import Path

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export, file_state, lamp_light, uvs
from prelight import PrelightError, api
from prelight.core.settings import Settings
from prelight.output import store

CENTRES = [(0, 0, 0), (-3, 0, 0), (3, 0, 0), (5, 0, 0), (0, 3, 0), (0, -3, 0)]


@pytest.fixture
def level(scene):
    """A plain mesh, a copy of it, a modifier, an instance, and a mesh without UVs."""
    add_lamp()
    scenes.place("Copy", scenes.plane("Floor").data, location=CENTRES[1])
    scenes.plane("Row", location=CENTRES[2]).modifiers.new("Array", "ARRAY")
    kit = scenes.collection("Kit", in_scene=False)
    scenes.plane("Tile", into=kit).modifiers.new("Triangles", "TRIANGULATE")
    scenes.instance(kit, location=CENTRES[4])
    bare = scenes.plane("Bare", location=CENTRES[5]).data
    bare.uv_layers.remove(bare.uv_layers[0])
    return scene


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    scenes.reset()
    bpy.ops.wm.open_mainfile(filepath=str(path))


def pages(folder):
    prelight.export(folder)
    return [path.read_bytes() for path in sorted(folder.glob("*.exr"))]


def test_a_bake_survives_renaming_saving_and_reopening(level, tmp_path):
    report = bake()
    for k, item in enumerate([*level.objects, *bpy.data.meshes, *bpy.data.images, *bpy.data.scenes]):
        item.name = f"{99 - k}"
    reopen(tmp_path / "level.blend")
    assert_lit(export(tmp_path / "out"), *CENTRES)
    assert prelight.last_report() == report


def test_the_stored_image_and_layer_give_the_light_inside_blender(scene):
    add_lamp()
    floor = scenes.plane(cuts=4).data
    bake()
    stored = scene["prelight_bake"]
    image, (_, *scale, x, y) = stored["pages"]["0"]["light"], stored["placements"]
    pixels = np.reshape(image.pixels, (*image.size[:][::-1], 4))
    face = floor.polygons[6]
    uv = np.mean([uvs(floor)[corner] for corner in face.loop_indices], axis=0)
    column, row = ((uv * scale + np.array([x, y])) * image.size).astype(int)
    assert pixels[row, column, :3] == pytest.approx([lamp_light(np.array(face.center))] * 3, rel=0.06)


def test_clear_returns_the_file_to_what_it_was(level, tmp_path):
    reopen(tmp_path / "level.blend")
    before = file_state()
    bake()
    assert file_state() != before
    reopen(tmp_path / "level.blend")
    prelight.clear()
    assert file_state() == before


def test_a_second_bake_replaces_the_first(level, tmp_path):
    bake()
    first, first_pages = file_state(), pages(tmp_path)
    bake(texel_size=0.05, page_size=32)
    assert len(bpy.data.images) > 1
    bake()
    assert (file_state(), pages(tmp_path)) == (first, first_pages)


def test_a_page_does_not_hold_the_day_of_its_bake(level, tmp_path):
    bake()
    assert time.strftime("%Y:%m:%d").encode() not in pages(tmp_path)[0]


def test_textures_keep_their_uv_layer(level):
    floor = bpy.data.meshes["Floor"]
    floor.uv_layers.new(name="Detail").active_render = True
    bake()
    layers = [(layer.name, layer.active, layer.active_render) for layer in floor.uv_layers]
    assert layers == [("UVMap", True, False), ("Detail", False, True), ("Lightmap", False, False)]
    bare = bpy.data.meshes["Bare"]
    assert not np.any(uvs(bare, next(layer.name for layer in bare.uv_layers if layer.active_render)))


def test_layers_that_the_artist_edits_after_a_bake_outlast_clear(level):
    bake()
    floor, bare = bpy.data.meshes["Floor"], bpy.data.meshes["Bare"]
    floor.uv_layers["Lightmap"].uv[0].vector = bare.uv_layers[0].uv[0].vector = (0.25, 0.5)
    prelight.clear()
    assert uvs(floor)[0] == uvs(bare, "UVMap")[0] == (0.25, 0.5)
    assert not floor.keys() and bare.uv_layers.keys() == ["UVMap"]


@pytest.mark.parametrize("is_usable", [True, False])
def test_a_hand_made_layer_is_never_overwritten(scene, tmp_path, is_usable):
    add_lamp()
    floor = scenes.plane().data
    layer = floor.uv_layers.new(name="Lightmap")
    if not is_usable:
        layer.uv.foreach_set("vector", np.full(8, 0.5, np.float32))
    hand_made = uvs(floor)
    bake()
    assert uvs(floor) == hand_made
    assert_lit(export(tmp_path), (0, 0, 0))
    prelight.clear()
    assert uvs(floor) == hand_made


def test_a_mesh_at_the_limit_of_uv_layers_bakes(scene, tmp_path):
    add_lamp()
    floor = scenes.plane().data
    while len(floor.uv_layers) < 8:
        floor.uv_layers.new()
    bake()
    assert_lit(export(tmp_path), (0, 0, 0))


def test_a_mesh_in_edit_mode_bakes_and_stays_in_it(scene, tmp_path):
    add_lamp()
    floor = bpy.context.view_layer.objects.active = scenes.plane()
    bpy.ops.object.mode_set(mode="EDIT")
    bake()
    assert_lit(export(tmp_path), (0, 0, 0))
    assert floor.mode == "EDIT"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_lit(export(tmp_path), (0, 0, 0))


def test_a_linked_mesh_keeps_its_bake_and_a_lost_library_is_named(scene, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {scenes.plane("Tile").data})
    scenes.reset()
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, linked):
        linked.meshes = ["Tile"]
    scenes.place("Tile", linked.meshes[0])
    add_lamp()
    bake()
    reopen(tmp_path / "level.blend")
    assert_lit(export(tmp_path / "out"), (0, 0, 0))

    scenes.plane("Local")
    (tmp_path / "kit.blend").unlink()
    reopen(tmp_path / "level.blend")
    assert [problem.subject for problem in bake().problems] == ["kit.blend"]


def test_a_role_on_a_library_override_is_saved(scene, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "kit.blend"), {scenes.plane("Tile")})
    scenes.reset()
    with bpy.data.libraries.load(str(tmp_path / "kit.blend"), link=True) as (_, linked):
        linked.objects = ["Tile"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    tile = linked.objects[0].override_create(remap_local_usages=True)
    tile.override_library.is_system_override = False
    prelight.set_role(tile, "shadow_only")
    tile.prelight.texel_scale = 2
    reopen(tmp_path / "level.blend")
    own = bpy.context.scene.objects["Tile"].prelight
    assert (own.role, own.texel_scale) == ("shadow_only", 2)


def test_a_linked_scene_is_refused_since_it_could_not_keep_a_bake(level, tmp_path):
    bpy.context.view_layer.update()
    bpy.data.libraries.write(str(tmp_path / "level.blend"), {level})
    scenes.reset()
    with bpy.data.libraries.load(str(tmp_path / "level.blend"), link=True) as (_, linked):
        linked.scenes = ["Scene"]
    with pytest.raises(PrelightError, match="is linked"):
        bake(scene=linked.scenes[0])


def test_generated_geometry_with_a_broken_vertex_is_stored_as_a_valid_mesh(scene):
    add_lamp()
    floor = scenes.plane(cuts=3)
    floor.data.vertices[0].co.x = float("nan")
    floor.modifiers.new("Triangles", "TRIANGULATE")
    bake()
    assert not scene["prelight_bake"]["derived"]["0"].validate()


def test_two_scenes_that_share_objects_keep_their_own_bakes(level, tmp_path):
    before = file_state()
    bake()
    other = level.copy()
    bake(scene=other, texel_size=0.07)
    assert_lit(export(tmp_path), *CENTRES)
    prelight.clear()
    prelight.export(tmp_path, scene=other)
    prelight.clear(scene=other)
    bpy.data.scenes.remove(other)
    assert file_state() == before


def test_a_failure_while_storing_leaves_the_last_bake(level, tmp_path, monkeypatch):
    bake()
    scenes.plane("Late", location=(9, 9, 0))
    before = file_state()

    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(store, "write_record", fail)
    with pytest.raises(MemoryError):
        bake(texel_size=0.07)
    assert file_state() == before
    bpy.data.objects.remove(bpy.data.objects["Late"])
    assert_lit(export(tmp_path), *CENTRES)


@pytest.mark.parametrize(
    ("stop", "raised"),
    [
        (lambda baking: baking.progress.cancel(), prelight.Cancelled),
        (lambda _: os.kill(os.getpid(), signal.SIGINT), KeyboardInterrupt),
    ],
    ids=["cancel", "ctrl-c"],
)
def test_a_stopped_bake_leaves_the_last_one(level, stop, raised):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts deaf to it.
    report, before = bake(), file_state()
    with pytest.raises(raised):
        bake(texel_size=0.003, quality="final", watch=stop)
    assert (prelight.last_report(), file_state()) == (report, before)


def test_a_locked_layout_serves_another_light_and_another_texel_size(level, tmp_path):
    day_report = bake(page_size=32)
    day = export(tmp_path / "day")
    bpy.data.lights[0].energy /= 4
    assert bake(lock_layout=True, texel_size=0.5).pages == day_report.pages
    night = export(tmp_path / "night")
    assert (night.folder / "scene.glb").read_bytes() == (day.folder / "scene.glb").read_bytes()
    assert night.light_at((0.3, 3, 0)) == pytest.approx(day.light_at((0.3, 3, 0)) / 4, rel=0.01)


def move(floor):
    floor.location.x += 0.001


def reshape(floor):
    floor.data.vertices[0].co.z += 0.001


def edit_uvs(floor):
    floor.data.uv_layers["Lightmap"].uv[0].vector.x += 0.01


def add_twin(floor):
    scenes.place("Floor twin", floor.data)


@pytest.mark.parametrize("edit", [move, reshape, edit_uvs, add_twin])
def test_an_edit_is_named_by_the_lock_and_by_the_export(scene, tmp_path, edit):
    add_lamp()
    floor = scenes.plane("Floor")
    scenes.plane("Untouched", location=(3, 0, 0))
    bake()
    edit(floor)
    name = '"Floor twin"' if edit is add_twin else '"Floor"'
    with pytest.raises(PrelightError, match=f"locked.*{name} was"):
        bake(lock_layout=True)
    with pytest.raises(PrelightError, match=f"outdated.*{name} was"):
        prelight.export(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_last_bits_of_a_transform_do_not_matter(level, tmp_path):
    bake()
    bpy.data.objects["Copy"].rotation_euler.z = 1e-7
    assert_lit(export(tmp_path), CENTRES[1])


def test_the_last_bits_of_generated_geometry_do_not_matter(level, tmp_path):
    bake()
    array = bpy.data.objects["Row"].modifiers[0]
    array.relative_offset_displace.x += 3e-7
    assert prelight.export(tmp_path) == ()
    array.relative_offset_displace.x += 1e-3
    with pytest.raises(PrelightError, match='"Row"'):
        prelight.export(tmp_path)


def test_a_large_bake_lies_beside_the_file_and_moves_with_it(level, tmp_path, monkeypatch):
    monkeypatch.setattr("prelight.output.pages.MAX_PACKED_BYTES", 0)
    (tmp_path / "here").mkdir()
    reopen(tmp_path / "here/level.blend")
    beside = tmp_path / "here/level_prelight"
    bake(texel_size=0.2)
    bpy.ops.wm.save_mainfile()
    (saved,) = beside.iterdir()
    (beside / "notes.exr").write_text("the artist's")
    bake()
    assert saved.exists() and not bpy.data.images[0].packed_file
    bpy.ops.wm.save_mainfile()
    scenes.reset()
    assert not saved.exists() and len(list(beside.iterdir())) == 2

    shutil.move(tmp_path / "here", tmp_path / "there")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "there/level.blend"))
    assert_lit(export(tmp_path / "out"), *CENTRES)
    shutil.rmtree(tmp_path / "there/level_prelight")
    with pytest.raises(PrelightError, match=r"Cannot read .*lightmap_"):
        prelight.export(tmp_path / "out")


@pytest.mark.parametrize("options", [{}, {"copy": True}, {"relative_remap": False}])
def test_a_file_saved_under_another_name_needs_no_other_files_pages(level, tmp_path, monkeypatch, options):
    monkeypatch.setattr("prelight.output.pages.MAX_PACKED_BYTES", 0)
    (tmp_path / "old").mkdir()
    reopen(tmp_path / "old/level.blend")
    bake()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "new.blend"), **options)
    shutil.rmtree(tmp_path / "old")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "new.blend"))
    assert_lit(export(tmp_path / "out"), *CENTRES)


def test_a_save_while_a_large_bake_ends_does_not_cost_its_pages(level, tmp_path, monkeypatch):
    monkeypatch.setattr("prelight.output.pages.MAX_PACKED_BYTES", 0)
    reopen(tmp_path / "level.blend")
    baking = api.Baking(bpy.context.scene, Settings(texel_size=0.1, bounces=0, quality="draft"))
    baking.wait()
    bpy.ops.wm.save_mainfile()
    baking.store(bpy.context.scene)
    assert_lit(export(tmp_path / "out"), *CENTRES)


def test_a_large_bake_is_packed_if_its_folder_cannot_be_made(level, tmp_path, monkeypatch):
    monkeypatch.setattr("prelight.output.pages.MAX_PACKED_BYTES", 0)
    reopen(tmp_path / "level.blend")
    (tmp_path / "level_prelight").write_text("in the way")
    assert "packed" in bake().problems[-1].cause
    assert_lit(export(tmp_path / "out"), *CENTRES)


def test_a_deleted_image_is_named_and_the_rest_still_clears(level, tmp_path):
    before = file_state()
    bake()
    bpy.data.batch_remove([*bpy.data.images, level["prelight_bake"]["companion"]])
    with pytest.raises(PrelightError, match="image of the bake has been deleted"):
        prelight.export(tmp_path)
    prelight.clear()
    assert file_state() == before


def test_an_argument_can_name_a_library_and_a_scene_cannot(level, tmp_path):
    missing = level.prelight["embree_library"] = str(tmp_path / "missing.so")
    reopen(tmp_path / "level.blend")
    assert bake().settings["embree_library"] == ""
    with pytest.raises(PrelightError, match="Embree"):
        bake(embree_library=missing)


def test_a_bake_of_a_newer_format_is_left_alone(level, tmp_path):
    bake()
    level["prelight_bake"]["version"] += 1
    for action in (bake, prelight.clear, lambda: prelight.export(tmp_path)):
        with pytest.raises(PrelightError, match="newer Prelight"):
            action()


def test_an_undo_past_a_save_brings_a_large_bake_back_whole(level, tmp_path, monkeypatch):
    monkeypatch.setattr("prelight.output.pages.MAX_PACKED_BYTES", 0)
    reopen(tmp_path / "level.blend")
    bake()
    first = pages(tmp_path / "out")
    bpy.ops.ed.undo_push()
    bake(texel_size=0.2)
    bpy.ops.ed.undo_push()
    bpy.ops.wm.save_mainfile()
    bpy.ops.ed.undo()
    assert pages(tmp_path / "out") == first
    reopen(tmp_path / "level.blend")
    assert pages(tmp_path / "out") == first
    assert len(list((tmp_path / "level_prelight").iterdir())) == 1


def test_a_bake_of_version_1_opens_whole_and_is_not_outdated(scene, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "data/version_1.blend"))
    assert bpy.context.scene["prelight_bake"]["version"] == 1
    assert prelight.last_report().pages == ((44, 44), (44, 24))
    assert prelight.export(tmp_path) == ()
    assert_lit(export(tmp_path), *CENTRES)
    bpy.data.lights[0].energy *= 2
    assert "outdated" in prelight.export(tmp_path)[0].cause
    bake(lock_layout=True)
    assert len(bpy.data.images) == 2 + len(bpy.context.scene["prelight_bake"]["arrays"])
    prelight.clear()
    assert not bpy.data.images and len(bpy.data.scenes) == 1
