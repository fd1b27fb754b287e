"""Light groups: each is kept apart with its bounces, and mixes as a rebake would give it."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from prelight import api
from prelight.core.groups import Mixer, array_at, linear_places
from prelight.output.probes import read_field
from prelight.sync.gains import read_gains

SETTINGS = {"texel_size": 0.12, "bounces": 2, "quality": "draft"}


def grouped(source, name):
    source.lightgroup = name
    return source


@pytest.fixture
def room(scene):
    """Two lamps in groups, one in none, and a ball that is lit by vertex."""
    scenes.box("Room", 4, inward=True)
    prelight.set_role(scenes.sphere("Ball", 0.4, location=(0.5, 0, -1)), "vertex")
    grouped(scenes.lamp("POINT", (1.3, 1.2, -1), energy=30, color=(1, 0.6, 0.3)), "Desk").name = "Desk"
    grouped(scenes.lamp("SPOT", (-1, 0, 1.5), energy=90), 'a/b:é "x"').name = "Spot"
    scenes.lamp("POINT", (0, -1.3, 1), energy=10).name = "Plain"
    return scene


def baked(**settings):
    prelight.bake(**SETTINGS | settings)
    return api.read_bake(bpy.context.scene, "bake").light


def arrays(light):
    return {place: array_at(light, place)[..., :3] for place in linear_places(light)}


def assert_within_noise(light, **settings):
    """About as near to a finer bake of the scene as a plain bake, which shares its first rays with that."""
    found, plain = arrays(light), arrays(baked(light_groups=False, **settings))
    truth = arrays(baked(light_groups=False, quality="default", lock_layout=True, **settings))
    assert found.keys() == truth.keys()
    for place, values in truth.items():
        # Each group's basis is scaled to its own flat light, so those add up only nearly.
        allowed = 2 if place[0].startswith("basis") else 1.5
        assert np.abs(found[place] - values).mean() <= allowed * np.abs(plain[place] - values).mean(), place
        assert found[place].mean() == pytest.approx(plain[place].mean(), rel=0.03), place


def test_the_groups_add_up_to_a_bake_with_all_lamps_on(room):
    light = baked(directional=True)
    assert light.groups.names == ("Desk", 'a/b:é "x"')
    assert {name for name, _ in light.groups.arrays} == {"light", "basis0", "basis1", "basis2", "vertices"}
    assert_within_noise(light, directional=True)
    parts = [arrays(light.alone(name)) for name in ("", *light.groups.names)]
    for place, values in arrays(light).items():
        np.testing.assert_allclose(sum(part[place] for part in parts), values, rtol=0.012, atol=1e-6)


def test_a_mix_is_what_a_rebake_with_those_lamps_gives(room):
    light = baked().mixed({"Desk": (0.5, 1, 3), 'a/b:é "x"': 0, "Unknown": 7})
    desk = bpy.data.objects["Desk"].data
    desk.color, desk.energy = (0.5, 0.6, 0.9), 30
    bpy.data.objects.remove(bpy.data.objects["Spot"])
    assert light.groups is None
    assert_within_noise(light)


def test_with_every_group_off_it_is_black(room):
    grouped(bpy.data.objects["Plain"], "Desk")
    light = baked()
    assert not any(
        values.any() for values in arrays(light.mixed(dict.fromkeys(light.groups.names, 0))).values()
    )


def test_a_mixer_ends_where_a_fresh_mix_does(room):
    light, random = baked(), np.random.default_rng(5)
    mixer = Mixer(light)
    page = mixer.mix({})[0].pages[0]["light"]
    gains = {}
    for name in random.choice(light.groups.names, 20):
        gains[name] = tuple(random.random(3) * 100 ** random.random())
        mixed, changed = mixer.mix(gains)
    assert (changed, mixer.mix(gains)[1]) == ([0], [])
    assert mixed.pages[0]["light"] is page
    for place, values in arrays(light.mixed(gains)).items():
        np.testing.assert_array_equal(arrays(mixed)[place], values)


def test_the_sun_the_sky_and_an_emitter_go_with_their_groups(scene):
    scenes.plane("Floor", 4)
    grouped(scenes.sky(0.5), "Day")
    grouped(scenes.lamp("SUN", energy=np.pi), "Day")
    scenes.lamp("SUN", energy=0.1 * np.pi)
    glow = scenes.emitter(strength=4)
    grouped(scenes.plane("Sign", 1, glow, location=(0, 0, 1), rotation=(np.pi / 2, 0, 0)), "Sign")
    scenes.plane("Far Sign", 0.01, glow, location=(40, 0, 1))
    light = baked(bounces=0, sun_mask=True, minimum_ambient=0.02)
    whole, night = light.pages[0]["light"], light.mixed({"Day": 0, "Sign": 0})
    is_open = whole[..., 3] > 0.99
    assert light.groups.names == ("Day", "Sign") and is_open.mean() > 0.3
    assert (light.sun.irradiance_over_pi, night.sun.irradiance_over_pi) == (
        pytest.approx((1, 1, 1)),
        (0, 0, 0),
    )
    np.testing.assert_array_equal(night.pages[0]["light"][..., 3], whole[..., 3])
    assert np.median(night.pages[0]["light"][is_open, 0]) == pytest.approx(0.12, rel=0.02)
    assert np.median(light.alone("Day").pages[0]["light"][is_open, 0]) == pytest.approx(0.5, rel=0.05)
    assert light.alone("Sign").pages[0]["light"][..., 0].max() > 0.1


def test_probes_follow_the_controls_and_their_keyframes(room, tmp_path):
    for name in ("Spot", "Plain"):
        bpy.data.objects.remove(room.objects[name])
    baked(probe_spacing=2)
    desk = prelight.light_group("Desk")
    for frame, desk.strength in ((1, 1), (11, 0.25)):
        desk.keyframe_insert("strength", frame=frame)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "room.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "room.blend"))
    levels = []
    for frame in (1, 11):
        bpy.context.scene.frame_set(frame)
        levels.append(read_field(bpy.context.scene).light(np.zeros((1, 3)), np.array([(0, 1.0, 0)])))
    np.testing.assert_allclose(levels[1], levels[0] / 4, rtol=0.02)
    assert levels[0].min() > 0 and prelight.changes() == ()


def test_an_empty_or_deleted_group_loses_no_light(room):
    grouped(scenes.lamp("POINT", energy=0), "Empty")
    first = baked()
    with pytest.raises(prelight.PrelightError, match=r'no light group "Empty".*Put a lamp'):
        prelight.light_group("Empty")
    prelight.light_group("Desk").is_on = False
    room.objects["Desk"].lightgroup = ""
    assert prelight.changes() == ("Light group Desk",)
    second = baked().mixed(read_gains(room))
    assert second.pages[0]["light"].mean() == pytest.approx(first.pages[0]["light"].mean(), rel=0.02)
    assert not room.prelight_groups["Desk"].is_on


def test_too_many_groups_are_refused(room):
    for k in range(254):
        grouped(scenes.lamp("POINT"), f"Lamp {k}")
    with pytest.raises(prelight.PrelightError, match="256 light groups"):
        baked()
