"""Each kind of baked light as the viewport draws it, against closed forms and the bake's own arrays."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, bake
from prelight.export.showing import read_showing
from prelight.viewport.style import MODES, Style
from scenes import node
from views import BASIS, SIZE, needs_gpu, normal_mapped, unit, view

pytestmark = needs_gpu
TILTED = unit(np.array([0.4, 0.5, 1]))
MIDDLE = SIZE // 2, SIZE // 2


def add_sun(towards, **settings):
    """It gives 1 to a surface that faces it."""
    x, y, z = unit(np.array(towards, float))
    return scenes.lamp("SUN", rotation=(0, np.arccos(z), np.arctan2(y, x)), energy=np.pi, angle=0, **settings)


def directional(to_sun, normal):
    """Of a sun alone, with both vectors in the tangent frame."""
    lights, weights = np.maximum(BASIS @ to_sun, 0), np.maximum(BASIS @ normal, 0) ** 2
    return weights @ lights / weights.sum() * to_sun[2] / lights.mean()


@pytest.mark.parametrize("role", ["lightmap", "vertex"])
def test_a_normal_map_weighs_the_basis_on_plain_and_mirrored_copies(scene, role):
    to_sun = unit(np.array([0.5, 0.3, 1]))
    add_sun(to_sun)
    tile = scenes.plane(location=(-1, -1, 0), material=normal_mapped(TILTED))
    mirrors = {(-1, -1): (1, 1, 1), (1, -1): (-1, 1, 1), (-1, 1): (1, -1, 1), (1, 1): (-1, -1, 1)}
    copies = [scenes.place("Copy", tile.data, (*at, 0), scale=by) for at, by in list(mirrors.items())[1:]]
    prelight.set_role([tile, *copies], role)
    bake(directional=True)
    showing = read_showing(scene)
    shown, flat = view(scene, showing), view(scene, showing, detail="FLAT")
    alone = [view(scene, showing, mode=f"BASIS{k}")[4, 4, 0] for k in range(3)]
    assert alone == pytest.approx([directional(to_sun, vector) for vector in BASIS], rel=0.02)
    np.testing.assert_allclose(flat, to_sun[2], rtol=0.01)
    for (x, y), mirror in mirrors.items():
        assert shown[8 + 4 * y, 8 + 4 * x, 0] == pytest.approx(directional(to_sun * mirror, TILTED), rel=0.02)


@pytest.mark.parametrize(("axis", "normal"), [(1, (0.5, 0, 1)), (1, (-0.6, 0, 1)), (0, (0, 0, 1))])
def test_a_mirror_line_shows_no_step_under_side_light(scene, axis, normal):
    """A normal map that runs on smoothly over a mirror line has no slope across it."""
    add_sun((0.6, 0.7, 0.5))
    scenes.sky(0.1)
    floor = scenes.plane(size=4, cuts=2, material=normal_mapped(normal))
    for corner in floor.data.uv_layers[0].uv:
        corner.vector[axis] = abs(corner.vector[axis] - 0.5)
    bake(directional=True)
    shown = view(scene, size=128)[..., 0]
    assert shown.max() / shown.min() < 1.02


@pytest.mark.parametrize("role", ["lightmap", "vertex"])
def test_the_sun_mask_recombined_equals_the_full_bake(scene, role):
    # At a hard shadow the fit of vertex light overshoots, and a visibility cannot.
    add_sun((0.7, 0.2, 0.8), color=(1, 0.8, 0.5), use_shadow=role == "lightmap")
    scenes.sky(0.2)
    floor = scenes.plane(size=4, cuts=16)
    ball = scenes.sphere(radius=0.7, location=(0.6, 0, 0.8), scale=(-1, 1.3, 1), segments=48)
    back = scenes.plane(size=1, location=(-1, -1.3, 0.5), rotation=(3, 0, 0))
    leaf = scenes.plane(size=1, location=(-1, 1.3, 0.5), rotation=(3, 0, 0))
    back.prelight.side, leaf.prelight.side = "back", "both"
    prelight.set_role([floor, ball, back, leaf], role)
    shown = []
    for sun_mask in (False, True):
        bake(sun_mask=sun_mask, bounces=1, texel_size=0.04)
        shown.append(view(scene, size=64))
    errors = np.abs(shown[1] / shown[0] - 1)
    assert errors.mean() < 0.005
    assert np.quantile(errors, 0.98) < 0.02


def test_a_sun_that_is_apart_has_the_full_normal_map_and_a_highlight(scene):
    to_sun = unit(np.array([-0.9, 0.2, 0.6]))
    add_sun(to_sun)
    scenes.plane(location=(-1, 0, 0), material=normal_mapped(TILTED))
    half = unit(to_sun + np.array([0, 0, 1]))
    metal = scenes.shader("BsdfPrincipled", {"Base Color": 1, "Metallic": 1, "Roughness": 0.5})
    turn = 0, np.arccos(half[2]), np.arctan2(half[1], half[0])
    scenes.plane(size=1, location=(1, 0, 0), rotation=turn, material=metal)
    bake(sun_mask=True)
    shown, matte = view(scene), view(scene, highlight=False)
    assert shown[8, 4, 0] == pytest.approx(TILTED @ to_sun, rel=0.01)
    # At its peak, with hardly any of the facets hidden.
    assert (shown - matte)[8, 12, 0] == pytest.approx(1 / (4 * 0.25**2 * half[2]), rel=0.02)
    assert view(scene, mode="SUN")[8, 4, 0] == pytest.approx(1)


def bumpy(heights, distance):
    image = bpy.data.images.new("Heights", *heights.shape, float_buffer=True, is_data=True)
    image.pixels.foreach_set(np.dstack([heights] * 3 + [np.ones_like(heights)]).astype("f4").ravel())

    def build(tree):
        bump = node(tree, "Bump", {"Height": node(tree, "TexImage", image=image), "Distance": distance})
        return node(tree, "BsdfDiffuse", {"Color": 1, "Normal": bump})

    return scenes.material(build)


def test_a_bump_map_has_its_slopes_from_near_and_is_smooth_from_afar(scene):
    to_sun, waves = unit(np.array([1, 0, 1])), 2 * np.pi * 16 * (np.arange(256) + 0.5) / 256
    add_sun(to_sun)
    scenes.plane(size=4, material=bumpy(np.tile(np.sin(waves) / 2 + 0.5, (256, 1)), 0.02))
    bake(sun_mask=True)
    slopes = 0.01 * np.cos(waves) * 2 * np.pi * 4
    expected = unit(np.column_stack([-slopes, 0 * slopes, 1 + 0 * slopes])) @ to_sun
    np.testing.assert_allclose(view(scene, size=256)[100, :, 0], expected, atol=0.02)
    np.testing.assert_allclose(view(scene, size=13), to_sun[2], atol=0.02)


def test_mi_weighs_the_basis_by_its_maps(scene):
    add_sun((1, 0.3, 0.7))
    scenes.sky(0.3)
    along = np.sin(2 * np.pi * np.arange(64) / 32)
    scenes.plane(size=4, material=bumpy(np.outer(along, along) / 2 + 0.5, 0.8))
    bake(directional=True)
    prelight.trace_materials()
    showing = read_showing(scene)
    (detail,) = showing.details.values()
    image = bpy.data.images[detail.relief.weights]
    weights = np.reshape(image.pixels, (*image.size, 4))[..., :3]
    lights = [view(scene, showing, len(weights), mode=f"BASIS{k}") for k in range(3)]
    expected = np.maximum(sum(weights[..., k, None] * lights[k] for k in range(3)), 0)
    np.testing.assert_allclose(view(scene, showing, len(weights)), expected, atol=0.01)
    assert np.abs(view(scene, showing, len(weights), detail="DIRECTIONAL") - expected).max() > 0.05


def test_each_copy_of_a_scatter_has_its_own_colour_and_sun(scene):
    add_sun((0, 0, 1))
    add_lamp()
    scenes.plane("Roof", size=4, location=(2.25, 0, 9), scale=(1, 2, 1)).prelight.role = "shadow_only"
    tuft = scenes.plane("Tuft", 0.1, scenes.diffuse(1), cuts=4, into=scenes.collection("Kit", in_scene=False))
    field = scenes.scatter(scenes.plane("Field", size=3.75, cuts=15), tuft)
    field.prelight.role, field.prelight.vertex_detail = "vertex", "each_copy"
    bake(sun_mask=True)
    showing = read_showing(scene)
    lit, expected = showing.light.vertices, np.zeros((SIZE, SIZE, 3))
    for copy, row in zip(showing.snapshot.copies, lit.layout.first_rows, strict=True):
        if copy.role == "vertex":
            x, y = ((copy.world_from_object[:2, 3] + 2) * 4).astype(int)
            expected[y, x] = lit.flat[row] + lit.sun_visibility[row] * (0.5 if copy.side == "both" else 1)
    assert expected.all()
    assert set(lit.sun_visibility.round(2)) == {0, 1}
    np.testing.assert_allclose(view(scene, showing), expected, rtol=1e-3)


@pytest.fixture
def figure(scene):
    """A white card over a floor that glows red, under a blue sky."""
    scenes.sky((0, 0, 1))
    scenes.plane("Floor", size=6, location=(0, 0, -2), material=scenes.emitter((1, 0, 0)))
    scenes.plane("Roof", size=3, location=(3, 0, 3)).prelight.role = "shadow_only"
    made = scenes.plane(
        "Figure", 1, scenes.diffuse(1), location=(0, 0, 1), rotation=(0, 1, 0), scale=(3, 1, 1)
    )
    prelight.set_role(made, "probe_lit")
    return made


FACING = np.array([np.sin(1), 0, np.cos(1)])


def test_a_probe_lit_object_reads_the_field_where_it_is_now(scene, figure):
    bake(texel_size=0.5, probe_spacing=1)
    showing = read_showing(scene)
    field, reach = showing.light.probes, 1.5 * np.sin(1)
    for x, height in ((0, 0.5), (0, 0), (1, 0.9)):
        figure.location.x, figure.prelight.probe_height = x, height
        expected = field.light([(x, 0, 1 + (2 * height - 1) * reach)], [FACING])[0]
        np.testing.assert_allclose(view(scene, showing)[8, 8 + 4 * x], expected, atol=2e-3)
    plain, figure.prelight.rim_light = view(scene, showing)[8, 12], 2
    behind = field.light([(1, 0, 1 + 0.8 * reach)], [(0, 0, -1)])[0]
    np.testing.assert_allclose(
        view(scene, showing)[8, 12] - plain, 2 * behind * (1 - FACING[2]) ** 3, atol=2e-3
    )
    assert np.ptp(view(scene, showing)[8, 10:14], axis=0).max() < 1e-4
    figure.prelight.probe_each_vertex = True
    assert np.ptp(view(scene, showing)[8, 10:14], axis=0).max() > 0.005


def test_ambient_cubes_and_hemispheres_can_light_it_too(scene, figure):
    bake(texel_size=0.5, probe_spacing=1)
    harmonics = view(scene)[MIDDLE]
    assert 0 < np.abs(view(scene, probes="CUBES")[MIDDLE] - harmonics).max() < 0.15
    assert "no hemisphere" in Style(probes="HEMISPHERES").notice(read_showing(scene))
    scenes.place("Room", None, scale=(4, 4, 4)).prelight.volume_kind = "hemisphere"
    expected = read_showing(scene).light.hemispheres.light([(0, 0, 1)], [FACING])[0]
    np.testing.assert_allclose(view(scene, probes="HEMISPHERES")[MIDDLE], expected, atol=2e-3)


def test_a_mirror_shows_the_reflection_probe(scene):
    scenes.box(size=8, material=scenes.diffuse(0), inward=True).prelight.role = "shadow_only"
    scenes.plane(
        "Glow", size=7, location=(0, 0, 3.9), material=scenes.emitter((0, 1, 0))
    ).prelight.role = "shadow_only"
    scenes.plane(material=scenes.shader("BsdfPrincipled", {"Base Color": 1, "Metallic": 1, "Roughness": 0}))
    bake(texel_size=0.5, probe_spacing=4, reflections=True)
    assert view(scene)[MIDDLE] == pytest.approx([0, 1, 0], abs=0.03)
    assert view(scene, highlight=False)[MIDDLE][1] < 0.7


def test_direct_and_indirect_sum_to_the_light_and_buried_texels_are_red(scene):
    add_lamp()
    add_sun((1, 0, 1))
    scenes.plane(size=4)
    scenes.box(size=1, location=(-1, 0, 0)).prelight.role = "shadow_only"
    bake(bounces=1, diagnostics=True, sun_mask=True)
    showing = read_showing(scene)
    light, direct, indirect = (view(scene, showing, mode=mode) for mode in ("LIGHT", "DIRECT", "INDIRECT"))
    np.testing.assert_allclose(direct + indirect, light, atol=2e-3)
    assert indirect[8, 6, 0] > 0.02 > indirect[8, 15, 0]
    invalid = view(scene, showing, mode="INVALID")
    assert (invalid[8, 4, 0], invalid[8, 4, 1]) == (1, 0)
    assert np.ptp(invalid[8, 12]) < 1e-3


def test_the_checker_has_a_square_for_each_texel_and_mips_follow_the_pixels(scene):
    scenes.sky()
    scenes.plane(size=4)
    report = bake(texel_size=0.125)
    row = view(scene, size=256, mode="CHECKER")[100, :, 1]
    assert np.count_nonzero(np.diff(row > 0.3)) == pytest.approx(4 / report.texel_size, abs=1.5)
    assert [view(scene, size=size, mode="MIPS")[4, 4].argmax() for size in (32, 16, 8)] == [0, 1, 2]


def test_a_view_that_lacks_its_map_names_the_setting(scene):
    add_sun((0, 0, 1))
    scenes.plane()
    bake()
    showing = read_showing(scene)
    notices = {mode: Style(mode).notice(showing) for mode, _, _ in MODES}
    remedies = {
        "INDIRECT": "Diagnostics",
        "INVALID": "Diagnostics",
        "BASIS1": "Directional",
        "SUN": "Sun Mask",
    }
    assert all(setting in notices[mode] for mode, setting in remedies.items())
    assert np.ptp(view(scene, showing, mode="DIRECT")[MIDDLE]) == 0
    bake(directional=True, sun_mask=True, diagnostics=True, occlusion="map")
    assert not any(Style(mode).notice(read_showing(scene)) for mode in notices)
    with pytest.raises(prelight.PrelightError, match="must be one of LIT"):
        Style("Lit")


def test_a_group_dims_its_emitter_with_its_light(scene):
    scenes.plane(size=4, material=scenes.diffuse(1))
    scenes.plane(size=1, location=(1, 0, 1), material=scenes.emitter(strength=4)).lightgroup = "Sign"
    bake(emission_boost=2)
    whole = view(scene)
    assert whole[8, 12, 0] == pytest.approx(4, rel=1e-3)
    prelight.light_group("Sign").tint = 0.5, 0, 1
    np.testing.assert_allclose(view(scene), whole * (0.5, 0, 1), atol=3e-3)
