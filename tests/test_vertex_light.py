"""The light that vertices get, against closed forms, lightmaps and Cycles."""

import bpy
import meter
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, lamp_light
from lightmaps import Lightmap
from vertex_lights import bake

pytestmark = pytest.mark.usefixtures("scene")

BASIS = np.array([(2, 0, 2**0.5), (-1, 3**0.5, 2**0.5), (-1, -(3**0.5), 2**0.5)]) / 6**0.5
# A sun that gives 1 to what faces it.
SUN = {"energy": np.pi, "angle": 0}


def towards(lamp):
    bpy.context.view_layer.update()
    return np.array(lamp.matrix_world)[:3, 2]


def test_a_dense_floor_follows_a_lamps_falloff():
    add_lamp()
    lit = bake(scenes.plane(size=4, cuts=12), quality="default")
    expected = [lamp_light(corner) for corner in lit.corners("Plane").reshape(-1, 3)]
    np.testing.assert_allclose(lit.flat("Plane")[..., 0].ravel(), expected, rtol=0.03)


def test_a_closed_box_gives_the_sum_of_its_bounces_with_no_lightmap_in_the_scene():
    lit = bake(scenes.box(material=scenes.emitter(albedo=0.5), inward=True), bounces=2, quality="default")
    assert not lit.whole.pages
    np.testing.assert_allclose(lit.light.values, 1.75, rtol=0.06)


def test_hard_edges_stay_hard():
    sun = scenes.lamp("SUN", rotation=(0.5, 0.4, 0), **SUN)
    lit = bake(scenes.box())
    expected = np.maximum(lit.normals("Box") @ towards(sun), 0)
    np.testing.assert_allclose(lit.flat("Box")[..., 0], expected, atol=1e-3)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 2, 1)])
def test_the_basis_follows_each_side_of_a_mirrored_seam(scale):
    sun = scenes.lamp("SUN", rotation=(0.3, 0.8, 0), **SUN)
    floor = scenes.plane(cuts=2, scale=scale)
    for item, loop in zip(floor.data.uv_layers[0].uv, floor.data.loops, strict=True):
        x, y, _ = floor.data.vertices[loop.vertex_index].co
        item.vector = abs(x), y
    lit = bake(floor)
    along_u = np.sign(lit.corners("Plane")[..., 0].mean(axis=1))
    for side in (-1, 1):
        cosines = np.maximum(BASIS @ (towards(sun) * (side, 1, 1)), 0)
        values = lit.light.values[lit.rows("Plane")[along_u == side], :, 0].reshape(-1, 3)
        np.testing.assert_allclose(values - cosines * towards(sun)[2] / cosines.mean(), 0, atol=2e-3)


def test_the_flat_light_shows_no_seam_where_the_uvs_are_cut():
    scenes.sky(1)
    add_lamp()
    ball = scenes.sphere()
    ball.data.uv_layers[0].uv.foreach_set("vector", np.random.default_rng(0).random(2 * len(ball.data.loops)))
    lit = bake(ball)
    vertices, flat = lit.mesh("Sphere").triangles, lit.flat("Sphere")
    assert len(lit.light.values) > 2 * len(ball.data.vertices)
    of_vertices = np.zeros((len(ball.data.vertices), 3))
    of_vertices[vertices] = flat
    np.testing.assert_allclose(flat, of_vertices[vertices], rtol=1e-5)


@pytest.mark.parametrize("height", [0, 0.502], ids=["in a solid", "under a lid"])
def test_a_buried_corner_does_not_darken_its_face(height):
    scenes.lamp("SUN", **SUN)
    prelight.set_role(scenes.box(size=1, location=(1, 1, height)), "shadow_only")
    assert bake(scenes.plane(), quality="default").flat("Plane").min() > 0.9


def test_a_wall_that_reaches_under_the_ground_keeps_its_light():
    scenes.lamp("SUN", rotation=(np.pi / 3, 0, 0), **SUN)
    prelight.set_role(scenes.plane("Ground", 40), "shadow_only")
    lit = bake(
        scenes.plane("Wall", cuts=3, rotation=(np.pi / 2, 0, 0), location=(0, 0, 0.1)), quality="default"
    )
    is_seen = lit.corners("Wall")[..., 2] > 0
    np.testing.assert_allclose(lit.flat("Wall")[is_seen], 0.75**0.5, rtol=0.1)


def test_a_shadows_edge_gives_no_negative_light_and_no_glowing_rim():
    scenes.lamp("SUN", **SUN)
    prelight.set_role(scenes.box(location=(1.1, 0, 3)), "shadow_only")
    lit = bake(scenes.plane(cuts=8))
    flat, x = lit.flat("Plane")[..., 0], lit.corners("Plane")[..., 0]
    assert lit.light.values.min() >= 0
    assert flat.max() < 1.15
    assert flat[x > 0.4].max() < 0.01
    assert flat[x < -0.4].min() > 0.95


@pytest.mark.parametrize("is_translucent", [False, True])
def test_a_leaf_gets_light_from_both_sides(is_translucent):
    scenes.lamp("SUN", rotation=(np.pi, 0, 0), **SUN)
    leaf = scenes.plane(material=scenes.shader("BsdfTranslucent", {}) if is_translucent else None)
    leaf.prelight.side = "front" if is_translucent else "both"
    np.testing.assert_allclose(bake(leaf).flat("Plane"), 0.5, rtol=0.05)


def test_the_sun_can_be_kept_apart():
    scenes.lamp("SUN", **SUN)
    prelight.set_role(scenes.box(size=4, location=(2, 0, 3)), "shadow_only")
    lit = bake(scenes.plane(cuts=8), sun_mask=True)
    visibility, x = lit.light.sun_visibility[lit.rows("Plane")], lit.corners("Plane")[..., 0]
    assert lit.light.values.max() < 1e-6
    assert visibility[x < -0.3].min() > 0.9
    assert visibility[x > 0.3].max() < 0.1


def yard():
    scenes.sky((0.3, 0.4, 0.6))
    scenes.lamp("AREA", (0, -2, 4), (0.4, 0, 0), energy=150, size=3)
    scenes.plane("Ground", 8, scenes.diffuse((0.7, 0.4, 0.2)), cuts=4)


def test_the_result_is_the_same_on_any_number_of_threads():
    yard()
    ball = scenes.sphere(segments=64, location=(0, 0, 0.9))
    first, second = (bake(ball, bounces=2, texel_size=0.5, threads=n).light.values for n in (1, 3))
    np.testing.assert_array_equal(first, second)


def test_batches_part_the_copies_and_not_their_light(monkeypatch):
    sun = scenes.lamp("SUN", rotation=(0.2, 0.1, 0), **SUN)
    monkeypatch.setattr("prelight.core.vertices.BATCH_TRIANGLES", 20)
    boxes = [scenes.box(f"Box {k}", location=(5 * k, 0, 0), rotation=(k, 0, 0)) for k in range(5)]
    lit = bake(*boxes)
    for box in boxes:
        expected = np.maximum(lit.normals(box.name) @ towards(sun), 0)
        np.testing.assert_allclose(lit.flat(box.name)[..., 0], expected, atol=1e-3)


@pytest.mark.slow
def test_a_vertex_lit_copy_equals_a_lightmapped_one_and_cycles():
    yard()
    ball = scenes.sphere("Vertex", 0.6, segments=32, location=(0, 0, 1.2))
    prelight.bake(texel_size=0.05)
    lightmap = Lightmap()
    lit = bake(ball, bpy.data.objects["Ground"], bounces=4, quality="default")
    points, normals, flat = (
        each("Vertex")[::7].mean(axis=1) for each in (lit.corners, lit.normals, lit.flat)
    )
    for expected in (lightmap.at(points, normals), meter.read(points, normals, 3072)):
        assert flat.mean() == pytest.approx(expected.mean(), rel=0.01)
        assert (np.abs(flat - expected) / expected).mean() < 0.03


def test_only_a_mesh_that_is_too_coarse_for_its_light_is_named():
    scenes.sky(0.2)
    scenes.lamp("SUN", **SUN)
    floors = [
        scenes.plane(name, 4, cuts=cuts, location=(x, 0, 0))
        for name, cuts, x in (("Coarse", 1, 0), ("Fine", 32, 9))
    ]
    prelight.set_role([scenes.box(location=(x, 0, 3)) for x in (0, 9)], "shadow_only")
    bake(*floors, scenes.plane("Open", 4, location=(0, 9, 0)))
    for problems in (prelight.last_report().problems, prelight.check_scene().problems):
        assert [problem.subject for problem in problems] == ["Coarse"]
        assert "Subdivide" in problems[0].remedy


def test_small_and_dense_props_are_proposed_for_vertex_light(scene):
    scene.prelight.texel_size = 0.1
    scenes.plane("Floor", 10)
    scenes.box("Crate", 1.5)
    props = scenes.box("Mug", 0.1), scenes.sphere("Statue", segments=64), scenes.box("Chosen", 0.1)
    prelight.set_role(props[2], "lightmap")
    prelight.set_role(scenes.box("Blocker", 0.1), "shadow_only")
    proposed = prelight.propose_roles()
    assert proposed == dict.fromkeys(("Floor", "Crate"), "lightmap") | {prop.name: "vertex" for prop in props}
    assert props[0].prelight.role == "inherit"
    prelight.propose_roles(apply=True)
    assert [prop.prelight.role for prop in props] == ["vertex", "vertex", "lightmap"]


def test_a_sun_that_is_apart_adds_up_to_the_full_bake_at_a_hard_shadow():
    sun = scenes.lamp("SUN", rotation=(0.3, 0.2, 0), **SUN)
    scenes.sky(0.2)
    prelight.set_role(scenes.box(size=1, location=(0.1, 0, 2), rotation=(0, 0, 0.4)), "shadow_only")
    floor = scenes.plane(size=4, cuts=8)
    full, apart = (bake(floor, sun_mask=is_apart, quality="default").light for is_apart in (False, True))
    recombined = apart.flat[:, 0] + towards(sun)[2] * apart.sun_visibility
    np.testing.assert_allclose(recombined, full.flat[:, 0], rtol=0.02)
