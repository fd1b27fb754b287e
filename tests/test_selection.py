"""A bake of only some objects."""

import bakes
import bpy
import fields
import numpy as np
import prelight
import pytest
import scenes
from prelight import api
from prelight.core import parts

SETTINGS = {"texel_size": 0.1, "quality": "draft", "bounces": 2}


@pytest.fixture
def shelves(scene):
    """Two level tops over a floor, which shade neither each other nor, much, the floor."""
    scenes.plane("Floor", size=12, location=(0, 0, -1), material=scenes.diffuse(0.5))
    tops = [scenes.plane(name, cuts=8, location=(x, 0, 0)) for name, x in (("Left", -2), ("Right", 2))]
    return bakes.add_lamp(), *tops


def light_of(scene, name, light=None):
    """Of an object: the pixels within its place on the page, or its rows."""
    baked = api.read_bake(scene, "bake", follow_moves=True)
    light, layout = light(baked.light) if light else baked.light, baked.restored.layout
    number = [copy.name for copy in baked.snapshot.copies].index(name)
    mesh = baked.snapshot.copies[number].mesh
    if not layout.placements[number]:
        return light.vertices.values[light.vertices.layout.rows(number, mesh)]
    (placement,) = layout.placements[number]
    uvs = (layout.meshes[mesh].uvs.reshape(-1, 2) * placement.scale + placement.offset) * layout.page_sizes[
        placement.page
    ]
    # Every pixel that a bilinear look-up reads.
    (left, low), (right, high) = (
        np.floor(uvs.min(axis=0) - 0.49).astype(int),
        np.ceil(uvs.max(axis=0) + 0.49).astype(int),
    )
    return np.array([pixels[low:high, left:right, :3] for pixels in light.pages[placement.page].values()])


@pytest.mark.parametrize("role", ["lightmap", "vertex"])
@pytest.mark.parametrize("more", [{}, {"directional": True, "page_size": 128}], ids=["flat", "directional"])
def test_only_the_selection_gets_new_light(scene, shelves, role, more):
    lamp, left, right = shelves
    prelight.set_role([left, right], role)
    whole = prelight.bake(**SETTINGS, **more)
    before = {name: light_of(scene, name) for name in ("Floor", "Left", "Right")}
    lamp.data.energy *= 3
    assert prelight.bake(only=[left], **SETTINGS, **more).texels < whole.texels / 10
    np.testing.assert_allclose(light_of(scene, "Left"), 3 * before["Left"], rtol=0.06, atol=0.02)
    for name in ("Floor", "Right"):
        np.testing.assert_array_equal(light_of(scene, name), before[name])
    assert api.read_bake(scene, "bake").restored.changes == (lamp.name,)


def test_a_moved_prop_keeps_its_place_and_is_shaded_by_the_rest(scene, shelves, tmp_path):
    _, left, _ = shelves
    bakes.bake()
    placements = api.read_bake(scene, "bake").layout().placements
    left.location = (0, 3, 0)
    bakes.bake(only=[left])
    assert api.read_bake(scene, "bake").layout().placements == placements
    bakes.assert_lit(bakes.export(tmp_path / "out"), (0, 3, 0), (2, 0, 0))
    left.location = (0, 0, -2)
    bakes.bake(only=[left])
    assert not light_of(scene, "Left").any()
    bakes.bake()
    assert not api.read_bake(scene, "bake").restored.changes


def test_a_scene_that_was_up_to_date_stays_so(scene, shelves):
    bakes.bake()
    bakes.bake(only=[shelves[1]])
    assert not api.read_bake(scene, "bake").restored.changes


def test_the_probes_are_baked_alone(scene, shelves):
    scenes.sky(0.25)
    bakes.bake()
    before = light_of(scene, "Floor")
    with pytest.raises(prelight.PrelightError, match="no probes"):
        bakes.bake(only_probes=True)
    scene.prelight.probe_spacing = 4
    assert bakes.bake(only_probes=True).texels == 0
    np.testing.assert_array_equal(light_of(scene, "Floor"), before)
    assert not prelight.changes()
    alone = api.read_bake(scene, "bake").light.probes.values
    bakes.bake(only=[shelves[1]])
    np.testing.assert_array_equal(api.read_bake(scene, "bake").light.probes.values, alone)
    bakes.bake()
    np.testing.assert_allclose(api.read_bake(scene, "bake").light.probes.values, alone, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("role", ["lightmap", "vertex"])
def test_each_light_group_is_merged(scene, shelves, role):
    lamp, left, right = shelves
    prelight.set_role([left, right], role)
    lamp.lightgroup = "Desk"
    scenes.sky(0.25)
    bakes.bake()
    before = {name: light_of(scene, name, lambda light: light.alone("Desk")) for name in ("Left", "Right")}
    whole = light_of(scene, "Right")
    lamp.data.energy *= 2
    for _ in range(4):
        bakes.bake(only=[left])
    np.testing.assert_array_equal(light_of(scene, "Right"), whole)
    for name, factor in (("Left", 2), ("Right", 1)):
        desk = light_of(scene, name, lambda light: light.alone("Desk"))
        np.testing.assert_allclose(desk, factor * before[name], rtol=0.03, atol=parts.TOLERANCE * desk.max())
        assert light_of(scene, name, lambda light: light.alone("")).mean() == pytest.approx(0.25, rel=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _: prelight.clear(), "no bake"),
        (lambda _: scenes.box("Crate"), '"Crate" was added'),
        (lambda scene: setattr(scene.prelight, "directional", True), "other maps"),
        (lambda _: setattr(bpy.data.objects["Point"], "lightgroup", "Desk"), "light groups"),
        (lambda _: prelight.set_role([bpy.data.objects["Left"]], "shadow_only"), "Nothing selected"),
    ],
)
def test_a_selection_that_does_not_fit_the_stored_bake_is_refused(scene, shelves, change, message):
    bakes.bake()
    change(scene)
    state = bakes.file_state()
    with pytest.raises(prelight.PrelightError, match=message):
        bakes.bake(only=[shelves[1]])
    assert bakes.file_state() == state


@pytest.mark.parametrize("is_instanced", [False, True])
def test_what_is_hidden_keeps_its_light_and_what_is_deleted_is_no_obstacle(scene, shelves, is_instanced):
    _, left, other = shelves
    if is_instanced:
        kit = scenes.collection("Kit", in_scene=False)
        scenes.box(into=kit)
        other = scenes.instance(kit, "a/b", location=(0, 4, 0))
    bakes.bake()
    other.hide_render = True
    with pytest.raises(prelight.PrelightError, match=f'"{other.name}" does not render'):
        bakes.bake(only=[left])
    bpy.data.objects.remove(other)
    assert bakes.bake(only=[left]).texels


def test_the_sun_changes_only_with_the_probes_and_never_under_a_mask(scene, shelves):
    sun, left = scenes.lamp("SUN"), shelves[1]
    scene.prelight.probe_spacing = 6
    bakes.bake()
    sun.rotation_euler.x = 0.5
    bakes.bake(only=[left])
    assert api.read_bake(scene, "bake").light.sun.direction[2] == 1
    bakes.bake(only_probes=True)
    assert api.read_bake(scene, "bake").light.sun.direction[2] == pytest.approx(np.cos(0.5))
    scene.prelight.sun_mask = True
    bakes.bake()
    bakes.bake(only=[left])
    sun.rotation_euler.x = 0
    with pytest.raises(prelight.PrelightError, match="sun has changed"):
        bakes.bake(only=[left])


def test_baking_the_probes_catches_up_with_their_volumes_and_settings(scene, shelves):
    bakes.bake()
    fields.volume((-3, -3, 0), (3, 3, 2))
    scene.prelight.probe_spacing = 3
    bakes.bake(only=[shelves[1]])
    assert set(prelight.changes()) == {"Probe Volume", "Spacing"}
    bakes.bake(only_probes=True)
    assert not prelight.changes()


def test_a_selection_does_not_pass_its_layout_off_as_one_of_other_settings(scene, shelves):
    bakes.bake(texel_size=0.4)
    bakes.bake(texel_size=0.2, only=[shelves[1]])
    assert bakes.bake(texel_size=0.2, light_set="Night").texel_size == pytest.approx(0.2)


def test_the_groups_of_the_rest_do_not_drift_over_many_selections(scene, shelves):
    lamp, left, _ = shelves
    lamp.lightgroup = "Desk"
    for name, energy in (("Near", 130), ("Next", 70)):  # Light of one shape is pooled.
        scenes.lamp("POINT", bakes.LAMP + 0.01, energy=energy, shadow_soft_size=0).lightgroup = name
    bakes.bake(texel_size=0.3)
    before = light_of(scene, "Floor", lambda light: light.alone("Desk"))
    for _ in range(12):
        bakes.bake(texel_size=0.3, only=[left])
    after = light_of(scene, "Floor", lambda light: light.alone("Desk"))
    np.testing.assert_allclose(after, before, rtol=0.015, atol=1e-3)
