"""What an engine finds in the export folder."""

import json
import re
import resource
import shutil
import subprocess
import sys
from dataclasses import fields
from math import pi
from pathlib import Path

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export, file_state
from exports import Export, read_pixels
from prelight import PrelightError
from prelight.core.export_options import ExportOptions
from prelight.core.progress import Progress
from test_docs import ROOT, row


@pytest.fixture
def floor(scene):
    add_lamp()
    return scenes.plane("Floor")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_turned_mirrored_and_sheared_copies_are_lit_where_they_stand(floor, tmp_path):
    scenes.place("Turned", floor.data, location=(3, 0, 0), rotation=(0, 0, pi / 2))
    scenes.place("Mirrored", floor.data, location=(-3, 0, 0), scale=(-1, 1, 1))
    for name, y, x_scale in (("Sheared", 4, 1.5), ("Sheared and mirrored", -4, -1.5)):
        parent = scenes.place("Parent", None, location=(0, y, 0), scale=(x_scale, 1, 1))
        scenes.place(name, floor.data, rotation=(0, 0, 0.5)).parent = parent
    bake()
    exported = export(tmp_path)
    assert_lit(exported, (0, 0, 0), (3, 0, 0), (-3, 0, 0), (0, 4, 0), (0, -4, 0))
    assert len({exported.nodes[name]["mesh"] for name in ("Floor", "Turned", "Mirrored")}) == 1
    for surface in exported.surfaces:
        np.testing.assert_allclose(surface.normals, np.broadcast_to((0, 0, 1), (2, 3, 3)), atol=1e-6)
        axes = np.reshape(surface.node.get("matrix", np.eye(4)), (4, 4))[:3, :3]
        np.testing.assert_allclose(np.triu(axes @ axes.T, 1), 0, atol=1e-6)


def test_a_mesh_larger_than_a_page_has_a_node_for_each_part(scene, tmp_path):
    add_lamp()
    scenes.plane("Ground", size=6, cuts=12)
    report = bake(page_size=32)
    exported = export(tmp_path)
    assert len(exported.nodes) > 1
    assert {node["extras"]["prelight"]["page"] for node in exported.nodes.values()} == set(
        range(len(report.pages))
    )
    assert sum(len(surface.corners) for surface in exported.surfaces) == 2 * 12 * 12
    assert_lit(exported, (-2, -2, 0), (2, -2, 0), (-2, 2, 0), (2, 2, 0))


def test_a_copy_lit_on_its_back_faces_the_light(floor, tmp_path):
    scenes.place("Upside down", floor.data, location=(3, 0, 0), rotation=(pi, 0, 0)).prelight.side = "back"
    bake()
    exported = export(tmp_path)
    assert_lit(exported, (0, 0, 0), (3, 0, 0))
    assert exported.surfaces_of("Upside down")[0].normals[..., 2] == pytest.approx(1)


def test_levels_of_detail_have_lightmaps_and_colliders_have_none(floor, tmp_path):
    for name in ("Rock_LOD0", "Rock_LOD1", "UCX_Rock"):
        scenes.box(name, size=0.5, location=(5, 0, 0))
    prelight.set_role([scenes.box("Roof", location=(0, 9, 0))], "shadow_only")
    bake()
    found = {
        s.node["name"]: (s.node["extras"].get("prelight_role"), "TEXCOORD_1" in s.attributes)
        for s in export(tmp_path).surfaces
    }
    lit = dict.fromkeys(("Floor", "Rock_LOD0", "Rock_LOD1"), (None, True))
    assert found == {**lit, "UCX_Rock": ("ignored", False), "Roof": ("shadow_only", False)}


def principled(name, colour):
    return scenes.material(
        lambda tree: scenes.node(tree, "BsdfPrincipled", {"Base Color": colour(tree)}), name
    )


def test_materials_and_their_textures_come_along(floor, tmp_path):
    image = scenes.image([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 1)]])
    floor.data.materials[0] = principled("Tiles", lambda tree: scenes.node(tree, "TexImage", image=image))
    painted = scenes.place("Painted", floor.data, location=(3, 0, 0))
    painted.material_slots[0].link = "OBJECT"
    painted.material_slots[0].material = principled("Paint", lambda _: (0.5, 0.25, 0))
    scenes.plane("Bare", location=(-3, 0, 0)).data.materials.clear()
    bake()
    exported = export(tmp_path / "out")
    (tiles,), (paint,), (bare,) = map(exported.surfaces_of, ("Floor", "Painted", "Bare"))
    assert paint.material["pbrMetallicRoughness"]["baseColorFactor"] == [0.5, 0.25, 0, 1]
    assert bare.material["pbrMetallicRoughness"]["metallicFactor"] == 0

    texture = exported.document["textures"][
        tiles.material["pbrMetallicRoughness"]["baseColorTexture"]["index"]
    ]
    (tmp_path / "t.png").write_bytes(
        exported.view(exported.document["images"][texture["source"]]["bufferView"])
    )
    at_lowest_corner = tiles.attributes["TEXCOORD_0"][(tiles.corners == (-1, -1, 0)).all(axis=2)][0]
    column, row = at_lowest_corner.astype(int)
    assert read_pixels(tmp_path / "t.png")[row, column, :3].tolist() == [1, 0, 0]


def test_a_diffuse_shader_keeps_its_colour_and_its_cut_out(floor, tmp_path):
    def leaf(tree):
        texture = scenes.node(tree, "TexImage", image=scenes.image(np.full((2, 2, 4), 0.5)))
        shaders = {
            1: scenes.node(tree, "BsdfTransparent"),
            2: scenes.node(tree, "BsdfDiffuse", {"Color": texture}),
        }
        return scenes.node(tree, "MixShader", {0: texture.outputs["Alpha"], **shaders})

    floor.data.materials[0] = scenes.diffuse((0.5, 0.25, 0))
    scenes.plane("Leaf", location=(3, 0, 0), material=scenes.material(leaf, "Leaf"))
    bake()
    exported = export(tmp_path)
    (plain,), (card,) = map(exported.surfaces_of, ("Floor", "Leaf"))
    assert plain.material["pbrMetallicRoughness"]["baseColorFactor"] == [0.5, 0.25, 0, 1]
    assert (card.material["name"], card.material["alphaMode"]) == ("Leaf", "BLEND")
    assert "baseColorTexture" in card.material["pbrMetallicRoughness"]


def test_a_texture_gets_the_uv_layer_that_it_names(floor, tmp_path):
    def colour(tree):
        uvs = scenes.node(tree, "UVMap", uv_map="Detail")
        return scenes.node(tree, "TexImage", {"Vector": uvs}, image=scenes.image(np.ones((2, 2, 3))))

    floor.data.materials[0] = principled("Tiles", colour)
    floor.data.uv_layers.new(name="Detail").uv.foreach_set("vector", [0.25, 0.125] * 4)
    floor.modifiers.new("Triangles", "TRIANGULATE")
    bake()
    assert (export(tmp_path).surfaces[0].attributes["TEXCOORD_0"] == (0.25, 0.875)).all()


def test_vertex_colours_come_along_also_through_modifiers(floor, tmp_path):
    def colour(tree):
        painted = scenes.node(tree, "VertexColor", layer_name="Paint")
        return scenes.node(tree, "Mix", {0: 1, 6: 0.5, 7: painted}, data_type="RGBA", blend_type="MULTIPLY")

    floor.data.materials[0] = principled("Painted", colour)
    layer = floor.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    for vertex, item in zip(floor.data.vertices, layer.data, strict=True):
        item.color = (vertex.co.x > 0, vertex.co.y > 0, 0, 1)
    scenes.place("Row", floor.data, location=(3, 0, 0)).modifiers.new("Array", "ARRAY")
    bake()
    exported = export(tmp_path)
    (plain,) = exported.surfaces_of("Floor")
    assert (plain.attributes["COLOR_0"] == (plain.corners > 0)).all()
    (row,) = exported.surfaces_of("Row")
    assert (row.attributes["COLOR_0"][..., 1] == (row.corners[..., 1] > 0)).all()


def test_blender_imports_the_scene_with_its_names_as_text(floor, tmp_path):
    names = {'../a/b:é "x"', "</script>", "CON"}
    for k, name in enumerate(names):
        scenes.sphere(name, location=(3 * k + 3, 0, 0), material=principled(name, lambda _: 0.5))
    bake(texel_size=0.3)
    prelight.export(tmp_path)
    assert set(contents(tmp_path)) == {"lightmap_0.exr", "manifest.json", "report.json", "scene.glb"}
    scenes.reset()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "scene.glb"))
    for name in names:
        imported = bpy.data.objects[name]
        assert (imported["prelight"]["page"], len(imported.data.uv_layers)) == (0, 2)
        assert imported.active_material.name == name


def test_the_manifest_and_the_report_describe_the_bake(floor, scene, tmp_path):
    scene.unit_settings.scale_length = 0.5
    scenes.plane("Nothing", scale=(0, 0, 0))
    report = bake()
    exported = export(tmp_path)
    manifest, (page,) = exported.manifest, exported.manifest["pages"]
    assert sorted(manifest["files"]) == sorted(contents(tmp_path))
    assert (manifest["version"], manifest["outdated"], manifest["metres_per_unit"]) == (1, False, 0.5)
    assert read_pixels(tmp_path / page["maps"]["light"]["file"]).shape == (page["height"], page["width"], 3)
    assert exported.report == json.loads(report.to_json())
    assert "Nothing" in [problem["subject"] for problem in exported.report["problems"]]


def test_light_beyond_half_floats_stays_finite(floor, tmp_path):
    bpy.data.lights[0].energy = 1e9
    bake()
    prelight.export(tmp_path)
    assert read_pixels(tmp_path / "lightmap_0.exr").max() == 65504


def test_exporting_leaves_the_file_unchanged(floor, tmp_path):
    floor.select_set(True)
    bake()
    before = file_state()
    prelight.export(tmp_path)
    assert (file_state(), bpy.context.selected_objects) == (before, [floor])


def test_an_absent_bake_is_named(floor, tmp_path):
    with pytest.raises(PrelightError, match="holds no bake"):
        prelight.export(tmp_path / "out")
    assert not contents(tmp_path)


@pytest.mark.parametrize("change", ["lamp", "material", "sky", "removal"])
def test_outdated_light_is_exported_and_named(floor, tmp_path, change):
    other = scenes.box(location=(4, 0, 0))
    bake()
    floor.name = bpy.data.lights[0].name = "Renamed"
    bpy.data.lights[0].energy *= 1 + 2e-7  # as another build of Blender might
    assert prelight.export(tmp_path) == ()
    match change:
        case "lamp":
            bpy.data.lights[0].energy += 1
        case "material":
            other.data.materials[0] = scenes.diffuse(0.9)
        case "sky":
            scenes.sky()
        case "removal":
            bpy.data.objects.remove(other)
    exported = export(tmp_path)
    assert exported.manifest["outdated"] and "outdated" in exported.report["problems"][-1]["cause"]


def test_an_export_removes_its_own_old_pages_and_nothing_else(floor, tmp_path):
    folder = tmp_path / "out"
    for x in (3, 6):
        scenes.place("Copy", floor.data, location=(x, 0, 0))
    bake(page_size=32)
    manifest = export(folder).manifest
    assert (folder / "lightmap_1.exr").exists()
    for path in (folder / "notes.txt", tmp_path / "outside.txt"):
        path.write_text("the artist's")
    manifest["files"] += ["notes.txt", "../outside.txt"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    bake()
    prelight.export(folder)
    assert set(contents(folder)) == {
        "lightmap_0.exr",
        "manifest.json",
        "report.json",
        "scene.glb",
        "notes.txt",
    }
    assert (tmp_path / "outside.txt").exists()


@pytest.mark.parametrize("name", ["scene.glb", "manifest.json", "lightmap_0.exr", "mip1_lightmap_0.png"])
def test_a_file_that_no_export_wrote_is_not_overwritten(floor, tmp_path, name):
    (tmp_path / name).write_text("[]")
    bake()
    with pytest.raises(PrelightError, match=f"{name} is not from a Prelight export"):
        prelight.export(tmp_path)
    assert contents(tmp_path) == {name: b"[]"}


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(28, "No space left on device"), PrelightError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_an_interrupted_export_leaves_the_last_one_whole(floor, tmp_path, monkeypatch, fault, raised):
    bake()
    prelight.export(tmp_path)
    before = contents(tmp_path)
    bake(texel_size=0.2)

    def fail(*_):
        raise fault

    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(raised):
        prelight.export(tmp_path)
    assert contents(tmp_path) == before


def test_a_cancelled_first_export_leaves_no_folder(floor, tmp_path):
    bake()
    progress = Progress()
    progress.cancel()
    with pytest.raises(prelight.Cancelled):
        prelight.export(tmp_path / "out", progress=progress)
    assert not contents(tmp_path)


@pytest.mark.parametrize("encoding", ["exr", "half", "rgbm"])
def test_a_disk_that_fills_within_a_map_leaves_the_last_export_whole(floor, tmp_path, encoding):
    floor.data.materials.clear()
    bake(texel_size=0.01, mip_levels=1)
    prelight.export(tmp_path, encoding=encoding)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max(map(len, before.values())) - 10, limits[1]))
    try:
        with pytest.raises(PrelightError, match="Cannot write"):
            prelight.export(tmp_path, encoding=encoding)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("held", ["lightmap_0.exr", "scene.glb", "lightmap_0.png"])
def test_a_file_that_an_engine_holds_leaves_the_last_export_whole(floor, tmp_path, monkeypatch, held):
    bake()
    prelight.export(tmp_path)
    before, replace = contents(tmp_path), Path.replace

    def refuse(path, target):
        if path.name == held:
            raise PermissionError(13, "The file is in use")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PrelightError, match="in use"):
        prelight.export(tmp_path, encoding="rgbm")
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_an_export_mends_the_folder_of_one_that_was_killed_at_any_rename(floor, tmp_path, monkeypatch):
    folder, replace, killed = tmp_path / "out", Path.replace, []
    bake()
    prelight.export(folder)

    def keep_a_copy(path, target):
        killed.append(shutil.copytree(folder, tmp_path / str(len(killed))))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", keep_a_copy)
        prelight.export(folder, encoding="rgbm")
    assert len(killed) == 8
    for each in killed:
        prelight.export(each, encoding="rgbm")
        assert contents(each) == contents(folder)


def test_the_command_exports_a_saved_bake(floor, tmp_path):
    def run(name):
        command = [sys.executable, "-m", "prelight", "export", name, "--encoding", "bc6h"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "bare.blend"))
    bake()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    assert "holds no bake" in run("bare.blend").stderr and not (tmp_path / "bare_export").exists()
    assert run("level.blend").returncode == 0
    assert (tmp_path / "level_export/lightmap_0.dds").exists()
    assert_lit(Export(tmp_path / "level_export"), (0, 0, 0))


def test_the_table_of_options_is_the_declaration():
    introduction = (ROOT / "docs/export.md").read_text().partition("\n## ")[0]
    assert re.findall(r"^\| `.*", introduction, re.MULTILINE) == [row(each) for each in fields(ExportOptions)]
