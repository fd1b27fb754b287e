"""MI for files and for a scene's materials."""

import struct
import subprocess
import sys
import zlib

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, bake, file_state
from prelight import api, sync, tracing
from prelight.core import slopes
from prelight.core.details import NormalImage
from prelight.output import reliefs
from prelight.output.images import read_image
from prelight.output.pages import decode_map, page_source, read_source
from scenes import node
from test_native_relief import colours_of, hills, of_heights

HEIGHTS = hills(32, 32)
EXPECTED = of_heights(HEIGHTS * 4).weights[..., :3]  # at a depth of an eighth, and an albedo of a half
NORMALS = colours_of(HEIGHTS * 4)
TURNED = NORMALS * np.float32([1, -1, 1]) + np.float32([0, 1, 0])


def write(path, pixels, kind="uint16"):
    pixels = np.ascontiguousarray(np.atleast_3d(pixels)[::-1], np.float32)
    assert sync.open_image_io().ImageBuf(pixels).write(str(path), kind)
    return path


def texture(tree, path, space="Non-Color", **inputs):
    image = bpy.data.images.load(str(path))
    image.colorspace_settings.name = space
    return node(tree, "TexImage", inputs, image=image)


def wall(normal, name="Stone", **placement):
    def build(tree):
        return node(tree, "BsdfDiffuse", {"Color": 0.5, "Normal": normal(tree)})

    return scenes.plane(name, material=scenes.material(build, name), **placement).active_material


def mapped_wall(path, name="Stone", **options):
    return wall(lambda tree: node(tree, "NormalMap", {"Color": texture(tree, path, **options)}), name)


def details():
    scene, problems = bpy.context.scene, []
    found = reliefs.read_details(scene, sync.read_scene(scene, sync.read_settings(scene), "view"), problems)
    return found, problems


def weights(name="Stone"):
    image = bpy.data.images[details()[0][name].relief.weights]
    return decode_map(read_source(page_source(image)))[..., :3]


@pytest.mark.parametrize(
    ("name", "stored", "kind", "pixels"),
    [
        ("a.png", "uint16", "height", HEIGHTS),
        ("a.png", "uint8", "height", np.dstack([HEIGHTS] * 3 + [HEIGHTS / 2])),
        ("a.exr", "float", "height", HEIGHTS - 5),
        ("a.png", "uint8", "normal", NORMALS),
        ("a.tif", "uint16", "normal", TURNED),
    ],
)
def test_a_file_is_traced_into_a_folder(tmp_path, name, stored, kind, pixels):
    spec = sync.open_image_io().ImageBuf(np.ascontiguousarray(np.atleast_3d(pixels)[::-1], np.float32))
    spec.specmod()["oiio:UnassociatedAlpha"] = 1
    spec.write(str(tmp_path / name), stored)
    assert not prelight.relief(tmp_path / name, tmp_path / "out", kind=kind, depth=0.125)
    np.testing.assert_allclose(read_image(tmp_path / "out/weights.exr"), EXPECTED, atol=0.04)
    traced = of_heights(HEIGHTS * 4).normals
    bent = read_image(tmp_path / "out/bent_normal.exr") * 2 - 1
    np.testing.assert_allclose(bent, traced[..., :3], atol=0.04)
    np.testing.assert_allclose(read_image(tmp_path / "out/micro_occlusion.exr"), traced[..., 3:], atol=0.02)


def test_a_folder_is_traced_again_only_when_something_has_changed(tmp_path):
    def inode(pixels, **recipe):
        prelight.relief(write(tmp_path / "a.png", pixels), tmp_path, kind="height", **{"depth": 0.1} | recipe)
        return (tmp_path / "weights.exr").stat().st_ino

    first = inode(HEIGHTS)
    assert inode(HEIGHTS) == first != (second := inode(1 - HEIGHTS)) != inode(1 - HEIGHTS, albedo=0.2)
    (tmp_path / "bent_normal.exr").unlink()
    inode(1 - HEIGHTS, albedo=0.2)
    assert second and (tmp_path / "bent_normal.exr").exists()


def test_a_foreign_file_is_never_overwritten(tmp_path):
    path = write(tmp_path / "weights.exr", HEIGHTS)
    before = path.read_bytes()
    with pytest.raises(prelight.PrelightError, match=r"weights\.exr is not from Prelight"):
        prelight.relief(path, tmp_path, kind="height", depth=0.1)
    assert path.read_bytes() == before


def huge_png(path):
    """Only the start of one, so that decoding it could not succeed."""
    whole = bytearray(write(path, HEIGHTS).read_bytes())
    whole[16:24] = struct.pack(">II", 20000, 9000)
    whole[29:33] = struct.pack(">I", zlib.crc32(whole[12:29]))
    path.write_bytes(whole)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: None, "is missing"),
        (lambda path: path.write_text("no image"), "is damaged"),
        (lambda path: path.write_bytes(write(path, HEIGHTS).read_bytes()[:900]), "is damaged"),
        (huge_png, "20000 x 9000 pixels"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_nothing_is_written(tmp_path, make, words):
    make(tmp_path / "rock.png")
    with pytest.raises(prelight.PrelightError, match=rf'rock\.png": .*{words}'):
        prelight.relief(tmp_path / "rock.png", tmp_path / "out", kind="height", depth=0.1)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "recipe", [{"depth": None}, {"depth": -1}, {"depth": np.nan}, {"albedo": 2}, {"kind": "bump"}]
)
def test_a_bad_argument_is_refused_by_name(tmp_path, recipe):
    with pytest.raises(prelight.PrelightError, match=next(iter(recipe))):
        prelight.relief(
            write(tmp_path / "a.png", HEIGHTS), tmp_path, **{"kind": "height", "depth": 1} | recipe
        )


def displaced(**placement):
    """A vertex at the centre of each pixel and at its corners."""
    tile = scenes.plane("Tile", size=1, cuts=64, **placement)
    for vertex in tile.data.vertices:
        x, y = (round((c + 0.5) * 64) // 2 % 32 for c in vertex.co[:2])
        vertex.co.z = HEIGHTS[y, x] / 8
    return tile


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["height", "mesh"])
def test_the_command(scene, tmp_path, kind):
    displaced()
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "mesh.obj"))
    path = write(tmp_path / "a.png", HEIGHTS) if kind == "height" else tmp_path / "mesh.obj"
    options = [
        "--kind",
        kind,
        "--depth",
        "0.125",
        "--albedo",
        "0.5",
        "--size",
        "32",
        "--out",
        tmp_path / "out",
    ]
    subprocess.run([sys.executable, "-m", "prelight", "relief", path, *options], check=True)
    np.testing.assert_allclose(read_image(tmp_path / "out/weights.exr"), EXPECTED, atol=0.005)


def turn_by_channels(tree, colour):
    parts = node(tree, "SeparateColor", {0: colour}).outputs
    return node(tree, "CombineColor", {0: parts[0], 1: node(tree, "Invert", {1: parts[1]}), 2: parts[2]})


def turn_by_curves(tree, colour):
    curves = node(tree, "RGBCurve", {1: colour})
    low, high = curves.mapping.curves[1].points
    low.location.y, high.location.y = 1, 0
    curves.mapping.update()
    return curves


@pytest.mark.parametrize("turn", [turn_by_channels, turn_by_curves])
def test_a_normal_map_is_found_through_groups_and_reroutes(scene, tmp_path, turn):
    def inside(tree, inputs):
        rerouted = node(tree, "NodeReroute", {0: inputs[0]})
        return [node(tree, "NormalMap", {"Color": turn(tree, rerouted), "Strength": 0.5})]

    def normal(tree):
        moved = node(tree, "Mapping", {0: node(tree, "UVMap", uv_map="UVMap"), "Scale": (3, 2, 1)})
        group = scenes.node_group("Shader", ["Color"], ["Vector"], inside)
        return node(
            tree,
            "Group",
            {0: texture(tree, write(tmp_path / "n.png", TURNED), Vector=moved)},
            node_tree=group,
        )

    wall(normal)
    detail = details()[0]["Stone"]
    assert detail.normals == NormalImage("n.png", 0.5, True)
    assert (detail.uv_layer, detail.image_from_uv) == ("UVMap", (3, 0, 0, 0, 2, 0))
    assert not prelight.trace_materials()


@pytest.mark.slow
@pytest.mark.parametrize(("strength", "invert"), [(1, False), (0.4, True)])
def test_a_bump_gives_the_normals_of_cycles(scene, tmp_path, strength, invert):
    def bump(tree):
        uvs = node(tree, "TexCoord").outputs["UV"]
        turned = node(tree, "Mapping", {0: uvs, "Rotation": (0, 0, np.pi / 2)})
        heights = texture(tree, write(tmp_path / "h.png", hills(32, 32)), Vector=turned)
        inputs = {"Height": heights, "Distance": 0.2, "Strength": strength}
        return node(tree, "Bump", inputs, invert=invert)

    material = wall(bump, scale=(1.5, 1, 1))
    ours = np.rot90(details()[0]["Stone"].normals[..., :3].astype(np.float32) * 2 - 1)
    scenes.shade(
        material, lambda t: node(t, "Emission", {0: node(t, "VectorMath", {0: bump(t), 1: (1, 1, 1)})})
    )
    scene.render.pixel_aspect_x = 1.5
    theirs = scenes.photograph(tmp_path / "c.exr", (32, 32), 64, type="ORTHO", ortho_scale=3) - 1
    assert np.abs(ours - theirs).mean() < 0.1 * np.abs(theirs[..., :2]).mean()


def test_all_materials_are_traced_from_their_own_inputs(scene, tmp_path):
    normal_map = write(tmp_path / "n.png", NORMALS)
    mapped_wall(normal_map)
    mapped_wall(normal_map, "Marked as colour", space="sRGB")
    heights = write(tmp_path / "h.png", HEIGHTS)
    wall(lambda t: node(t, "Bump", {"Height": texture(t, heights), "Distance": 0.5}), "Bump", scale=(2, 2, 2))
    scenes.plane("Smooth")
    assert not prelight.trace_materials()
    for name in ("Stone", "Marked as colour", "Bump"):
        np.testing.assert_allclose(weights(name), EXPECTED, atol=0.03)
    found = details()[0]
    assert len(found) == 3 and found["Stone"].relief == found["Marked as colour"].relief
    shown = found["Marked as colour"].normals[..., :3].astype(np.float32)
    np.testing.assert_allclose(slopes.decode_normals(shown, False), NORMALS * 2 - 1, atol=0.005)


def test_heights_that_a_mapping_mirrors_are_traced_as_they_lie(scene, tmp_path):
    def bump(tree):
        mirrored = node(tree, "Mapping", {0: node(tree, "UVMap"), "Scale": (-4, 4, 1)})
        heights = texture(tree, write(tmp_path / "h.png", HEIGHTS[:, ::-1]), Vector=mirrored)
        return node(tree, "Bump", {"Height": heights, "Distance": 0.125 / 2})

    wall(bump)
    assert not prelight.trace_materials()
    np.testing.assert_allclose(weights()[:, ::-1], EXPECTED, atol=0.015)


def test_a_bad_material_is_named_and_the_others_go_on(scene, tmp_path):
    mapped_wall(write(tmp_path / "good.png", NORMALS))
    mapped_wall(write(tmp_path / "grey.png", HEIGHTS), "Grey")
    mapped_wall(write(tmp_path / "directx.png", TURNED), "Turned")
    mapped_wall(write(tmp_path / "gone.png", NORMALS), "Gone")
    (tmp_path / "gone.png").unlink()
    huge_png(tmp_path / "huge.png")
    mapped_wall(tmp_path / "huge.png", "Huge")
    wall(lambda tree: node(tree, "Bump", {"Height": node(tree, "TexNoise")}), "Noise")
    causes = {problem.subject: problem.cause for problem in prelight.trace_materials()}
    words = {
        "grey.png": "grey",
        "directx.png": "DirectX",
        "gone.png": "read",
        "huge.png": "20000",
        "Noise": "image",
    }
    assert causes.keys() == words.keys() and all(words[name] in causes[name] for name in words)
    assert {material.name for material in reliefs.read_entries(scene)} == {"Stone", "Turned"}
    np.testing.assert_allclose(weights("Turned"), EXPECTED, atol=0.03)


@pytest.mark.parametrize("source", ["height", "mesh"])
def test_the_panel_can_name_an_image_or_a_mesh(scene, tmp_path, source):
    material = scenes.plane().active_material
    settings = material.prelight
    settings.relief_source, settings.relief_depth, settings.relief_size = source, 0.125, 32
    settings.relief_image = bpy.data.images.load(str(write(tmp_path / "h.png", HEIGHTS)))
    settings.relief_mesh = displaced(location=(5, 1, 2), rotation=(1, 2, 3))
    settings.relief_mesh.hide_render = True
    settings.relief_mesh.hide_set(True)
    assert not prelight.trace_materials([material])
    np.testing.assert_allclose(weights(material.name), EXPECTED, atol=0.005)


def test_maps_of_a_mesh_outlast_its_renaming_and_not_its_editing(scene, tmp_path):
    settings = scenes.plane().active_material.prelight
    settings.relief_source, settings.relief_size, settings.relief_mesh = "mesh", 32, displaced()
    settings.relief_mesh.hide_render = True
    add_lamp()
    prelight.trace_materials()
    bake()
    settings.relief_mesh.name = "Cobbles"
    assert prelight.export(tmp_path / "out") == ()
    settings.relief_mesh.data.vertices[5].co.z += 0.1
    assert "relief has changed" in prelight.export(tmp_path / "out")[0].cause


def test_maps_outlast_a_bake_and_the_session_until_they_are_cleared(scene, tmp_path):
    mapped_wall(write(tmp_path / "n.png", NORMALS))
    add_lamp()
    before = file_state()
    prelight.trace_materials()
    traced = weights()
    bake()
    bpy.ops.file.pack_all()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    np.testing.assert_array_equal(weights(), traced)
    prelight.clear()
    kinds = ("images", "materials", "scenes")
    assert {k: v for k, v in file_state().items() if k[0] in kinds} == {
        k: v for k, v in before.items() if k[0] in kinds
    }


def test_changed_relief_is_left_out_until_it_is_traced_again(scene, tmp_path, monkeypatch):
    material = mapped_wall(write(tmp_path / "n.png", NORMALS))
    prelight.trace_materials()
    with monkeypatch.context() as patch:
        patch.delattr(tracing, "trace_source")  # so that tracing the same content again would fail
        prelight.trace_materials()
    material.node_tree.nodes["Normal Map"].inputs["Strength"].default_value = 2
    found, (problem,) = details()
    assert found["Stone"].relief is None and "has changed" in problem.cause
    prelight.trace_materials()
    assert weights().std() > 1.3 * EXPECTED.std() and len(bpy.data.images) == 3


def test_the_view_leaves_out_heights_that_are_too_large_to_decode(scene, tmp_path):
    huge_png(tmp_path / "huge.png")
    wall(lambda tree: node(tree, "Bump", {"Height": texture(tree, tmp_path / "huge.png")}))
    found, (problem,) = details()
    assert not found and problem.subject == "huge.png" and "20000 x 9000" in problem.cause


def test_a_stopped_trace_changes_nothing(scene, tmp_path):
    mapped_wall(write(tmp_path / "n.tif", np.tile(NORMALS, (24, 24, 1))))
    before, work = file_state(), api.Tracing(scene)
    work.stop()
    with pytest.raises(prelight.Cancelled):
        work.store(scene)
    assert file_state() == before
