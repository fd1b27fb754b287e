"""Encodings, mips, groups, probes and the Hedgehog Engine's files, read back from the folder."""

import struct
from math import pi

import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export
from exports import read_pixels
from prelight import api
from prelight.output.light_sets import LightSets
from prelight.sync.gains import controls

Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # a row vector in glTF's axes times this is in Blender's


@pytest.mark.parametrize("encoding", ["half", "bc6h", "rgbm", "sega", "konami"])
def test_each_encoding_holds_the_light(scene, tmp_path, encoding):
    add_lamp()
    scenes.plane()
    bake(directional=True)
    exported = export(tmp_path, encoding=encoding)
    assert_lit(exported, (0, 0, 0))
    mean = np.mean([exported.light_at((0, 0, 0), name=f"basis{k}") for k in range(3)], axis=0)
    assert mean == pytest.approx(exported.light_at((0, 0, 0)), rel=0.02)
    assert not list(tmp_path.glob("*.exr"))
    assert exported.manifest["version"] == 2


def test_clipped_light_is_reported_and_keeps_its_hue(scene, tmp_path):
    scenes.lamp("SUN", energy=5 * pi, color=(1, 0.5, 0.25))
    scenes.plane()
    bake()
    assert prelight.export(tmp_path, encoding="rgbm") == ()
    scene.prelight.encoding = "sega"
    (problem,) = prelight.export(tmp_path)
    exported = export(tmp_path)
    (clipped,) = exported.manifest["clipped"]
    assert (problem.subject, clipped["limit"], round(clipped["peak"])) == ("lightmap_0.png", 2, 5)
    assert exported.light_at((0, 0, 0)) == pytest.approx((2, 1, 0.5), abs=0.01)
    with pytest.raises(prelight.PrelightError, match="must be one of exr"):
        prelight.export(tmp_path, encoding="jpeg")


def test_light_that_is_too_dim_for_an_encoding_is_named(scene, tmp_path):
    scenes.sky(0.02)
    scenes.plane()
    bake()
    assert prelight.export(tmp_path, encoding="konami") == ()
    (problem,) = prelight.export(tmp_path, encoding="sega")
    assert "too dim" in problem.cause


@pytest.mark.parametrize("seed", range(2))
def test_no_chart_bleeds_at_any_mip_level(scene, tmp_path, seed):
    """Each tile is lit or black as a whole, so any mixing shows."""
    random = np.random.default_rng(seed)
    scenes.lamp("SUN", energy=pi, angle=0)
    shared = scenes.plane(size=1).data
    for k in range(1, 40):
        mesh = shared if k % 3 else scenes.plane(size=1, location=(0, 5 * k, 0), cuts=2).data
        turn, scale = (pi * random.integers(2), 0, random.uniform(0, 3)), random.uniform(0.05, 3, 3)
        scenes.place("Tile", mesh, (5 * k, 0, 0), turn, scale)
    bake(mip_levels=3, page_size=128)
    assert prelight.export(tmp_path) == ()
    exported = export(tmp_path)
    assert len(exported.manifest["pages"]) > 1
    for surface in exported.surfaces:
        place = surface.node["extras"]["prelight"]
        page = exported.manifest["pages"][place["page"]]
        uvs = surface.attributes["TEXCOORD_1"].reshape(-1, 2)
        inside = surface.corners @ Z_UP.T
        assert (inside > np.subtract(page["bounds"]["min"], 1e-4)).all()
        assert (inside < np.add(page["bounds"]["max"], 1e-4)).all()
        for level in range(4):
            pixels = exported.pixels(page["maps"]["light"], level)
            assert pixels.shape[:2] == (page["height"] >> level, page["width"] >> level)
            found = [exported.look_up(pixels, place, uv)[0] for uv in (*uvs[:3], uvs[:3].mean(axis=0))]
            assert found == pytest.approx([max(surface.facing[0, 2], 0)] * 4, abs=2e-3)


def test_a_page_holds_one_place(scene, tmp_path):
    add_lamp()
    mesh = scenes.plane(size=1).data
    for x, y in np.random.default_rng(0).permutation(np.argwhere(np.ones((16, 16))))[1:]:
        scenes.place("Tile", mesh, (2 * x, 2 * y, 0))
    bake(page_size=48)
    pages = export(tmp_path).manifest["pages"]
    areas = [np.subtract(page["bounds"]["max"], page["bounds"]["min"])[::2].prod() for page in pages]
    assert len(pages) >= 12 and sum(areas) < 2.5 * 31**2


def test_kept_uvs_get_only_the_levels_that_their_gaps_allow(scene, tmp_path):
    add_lamp()
    for name, left in (("Left", 0), ("Right", 0.5 + 1 / 64)):
        mesh = scenes.plane(name, location=(6 * left, 0, 0)).data
        squeezed = [(left + item.vector.x * (0.5 - 1 / 64), item.vector.y) for item in mesh.uv_layers[0].uv]
        mesh.uv_layers.new(name="Lightmap").uv.foreach_set("vector", np.ravel(squeezed))
    bake(keep_uvs=True, page_size=64, mip_levels=2)
    (problem,) = prelight.export(tmp_path)
    assert "1 of 2 mip levels" in problem.cause
    assert len(export(tmp_path).manifest["pages"][0]["maps"]["light"]["mips"]) == 1


def test_the_groups_add_up_to_the_light_at_any_gain(scene, tmp_path):
    add_lamp()
    scenes.plane("Floor")
    scenes.plane("Far", location=(40, 0, 0))
    prelight.set_role(scenes.plane("Crate", cuts=2, location=(0, 3, 0)), "vertex")
    scenes.lamp("SPOT", (0, 1.5, 3), energy=100, spot_size=2).lightgroup = "</script>"
    bake(page_size=24, probe_spacing=8)
    controls(scene)["</script>"].tint = 2, 1, 0
    exported = export(tmp_path)
    manifest, (crate,) = exported.manifest, exported.surfaces_of("Crate")
    groups = manifest["groups"]
    assert [(group["name"], group["gain"]) for group in groups] == [("", [1, 1, 1]), ("</script>", [2, 1, 0])]
    assert (
        b"</script>" not in (tmp_path / "manifest.json").read_bytes() + (tmp_path / "scene.glb").read_bytes()
    )
    assert sorted(bool(page["maps"]) for page in groups[1]["pages"]) == [False, True]

    parts = np.array([exported.light_at((0, 0.5, 0), lighting=group) for group in groups])
    assert parts[1, 0] > 0.1
    assert parts[0] + parts[1] * (2, 1, 0) == pytest.approx(exported.light_at((0, 0.5, 0)), rel=0.01)
    values = np.zeros((manifest["vertex_light"]["rows"], 3, 3))
    for group in groups:
        rows, own = (exported.array(group["vertices"][key]) for key in ("rows", "values"))
        values[rows] += own * group["gain"]
    rows = crate.attributes["_PRELIGHT_ROW"][..., 0].astype(int)
    assert values[rows, 1] == pytest.approx(crate.attributes["_PRELIGHT_1"], rel=0.01)
    assert values == pytest.approx(exported.array(manifest["vertices"]["values"]), rel=0.01)
    assert all("table" in group["probes"] for group in groups)


def test_each_light_set_brings_its_own_light(scene, tmp_path):
    lamp, sets = add_lamp(), LightSets(scene)
    scenes.plane("Floor")
    prelight.set_role(scenes.plane("Crate", cuts=2, location=(0, 3, 0)), "vertex")
    for name, energy, texel_size in (("Coarse", 1, 0.5), ("../Night", 20, 0.1), ("Day", 200, 0.1)):
        sets.add(name)
        lamp.data.energy = energy
        bake(texel_size=texel_size)
    (problem,) = prelight.export(tmp_path)
    assert (problem.subject, "another layout" in problem.cause) == ("Coarse", True)
    exported = export(tmp_path)
    (night,), (crate,) = exported.manifest["sets"], exported.surfaces_of("Crate")
    assert (exported.manifest["set"], night["name"], night["outdated"]) == ("Day", "../Night", False)
    assert_lit(exported, (0, 0, 0))
    assert 10 * exported.light_at((0, 0, 0), lighting=night) == pytest.approx(
        exported.light_at((0, 0, 0)), rel=0.01
    )
    values = exported.array(night["vertices"]["values"])[
        crate.attributes["_PRELIGHT_ROW"][..., 0].astype(int)
    ]
    assert 10 * values[:, :, 0] == pytest.approx(crate.attributes["_PRELIGHT_0"], rel=0.01)


@pytest.fixture
def yard(scene):
    """Lopsided: each axis has a glowing wall of its own colour, on one side."""
    scenes.plane("Floor", size=6, material=scenes.emitter((0, 0, 0.8)))
    scenes.plane(
        "East", size=6, material=scenes.emitter((0.8, 0, 0)), location=(3, 0, 3), rotation=(0, -pi / 2, 0)
    )
    scenes.plane(
        "North", size=6, material=scenes.emitter((0, 0.8, 0)), location=(0, 3, 3), rotation=(pi / 2, 0, 0)
    )
    scenes.lamp("SUN", rotation=(0, 0.6, 0))
    bake(texel_size=0.5, probe_spacing=2, reflections=True, sun_mask=True)
    return api.read_bake(scene, "export").light


def test_probes_in_gltfs_axes_give_the_same_light(yard, tmp_path):
    exported = export(tmp_path)
    probes = exported.manifest["probes"]
    assert (exported.array(probes["table"]) == yard.probes.table()).all()
    places, harmonics = exported.array(probes["positions"]), exported.array(probes["harmonics"])
    chosen = np.linalg.norm(places - (1, 2, -1), axis=1).argmin()
    normals = np.random.default_rng(0).normal(size=(20, 3))
    x, y, z = (normals := normals / np.linalg.norm(normals, axis=1, keepdims=True)).T
    linear, square = [0.282 + 0 * x, 0.489 * y, 0.489 * z, 0.489 * x], [1.093 * x * y, 1.093 * y * z]
    basis = np.array([*linear, *square, 0.315 * (3 * z * z - 1), 1.093 * x * z, 0.546 * (x * x - y * y)])
    expected = yard.probes.light(np.tile(places[chosen] @ Z_UP, (20, 1)), normals @ Z_UP)
    assert basis.T @ harmonics[chosen] == pytest.approx(expected, abs=0.01)

    step = np.rint((np.array((1, 2, -1)) - probes["cube_origin"]) / probes["cube_spacing"]).astype(int)
    place, axes = probes["cube_origin"] + probes["cube_spacing"] * step, np.kron(np.eye(3), [[1], [-1]])
    expected = yard.probes.light(np.tile(place @ Z_UP, (6, 1)), axes @ Z_UP)
    assert exported.array(probes["cubes"])[*step] == pytest.approx(expected, abs=0.06)


def test_a_cubemap_sees_each_wall_in_its_face(yard, tmp_path):
    reflections = export(tmp_path).manifest["reflections"]
    data, width = (tmp_path / reflections["probes"][0]["cubemap"]).read_bytes(), reflections["width"]
    faces = (
        np.frombuffer(data, "<f2", offset=148).reshape(6, -1, 4)[:, : width**2].reshape(6, width, width, 4)
    )
    centres = faces[:, width // 2, width // 2, :3]
    assert centres[[0, 5, 3]] == pytest.approx(0.8 * np.eye(3), abs=0.01)
    assert centres[[1, 2, 4]] == pytest.approx(0, abs=0.01)
    assert faces[1, -1, width // 2, 2] >= faces[1, 0, width // 2, 2]


def look_up_lft(data, point):
    """Each octant's radiance, and the sun's visibility."""
    size, version, data_size, start, table, _ = struct.unpack_from(">6I", data)
    assert (size, version, start + data_size, data[table:]) == (
        len(data),
        1,
        table,
        struct.pack(">4I", 3, 28, 36, 44),
    )
    box = np.frombuffer(data, ">f4", 6, start).reshape(3, 2).astype(float)
    _, cells, _, probes, _, indices = (start + value for value in struct.unpack_from(">6I", data, start + 24))
    kind, index = struct.unpack_from(">2I", data, cells)
    while kind != 3:
        is_above = int(point[kind] > box[kind].mean())
        box[kind, 1 - is_above] = box[kind].mean()
        kind, index = struct.unpack_from(">2I", data, cells + 8 * (index + is_above))
    numbers = struct.unpack_from(">8I", data, indices + 4 * index)
    corners = np.array([np.frombuffer(data, "u1", 25, probes + 25 * number) for number in numbers]) / 255
    corners[:, :24] **= 2
    x, y, z = ([1 - share, share] for share in (point - box[:, 0]) / (box[:, 1] - box[:, 0]))
    blended = np.kron(np.kron(x, y), z) @ corners
    return blended[:24].reshape(2, 2, 2, 3), blended[24]


def test_the_hedgehog_engines_files(yard, tmp_path):
    exported = export(tmp_path, hedgehog=True)
    data = (tmp_path / "light-field.lft").read_bytes()
    for point in np.random.default_rng(0).uniform((-2, 2, -1), (1, 4, 2), (10, 3)):
        octants, sun = look_up_lft(data, point)
        red, green, blue = np.moveaxis(octants, 3, 0)
        assert red[1].sum() > 2 * red[0].sum() and blue[:, 0].sum() > 2 * blue[:, 1].sum()
        assert green[..., 0].sum() > 2 * green[..., 1].sum()
        values, visibility = (
            yard.probes.layout.look_up([point @ Z_UP], rows)
            for rows in (yard.probes.values[:, 9:17], yard.probes.sun_visibility[:, None])
        )
        assert (octants.sum(), sun) == pytest.approx((values.sum(), visibility.item()), rel=0.03, abs=0.02)
    game, page = read_pixels(tmp_path / "gi_0-level0.dds"), read_pixels(tmp_path / "lightmap_0.exr")
    assert game * (2, 2, 2, 1) == pytest.approx(page, abs=0.005)
    assert "gi_0-level0.dds" in exported.manifest["files"]
