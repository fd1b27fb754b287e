"""Light groups: each is kept apart with its bounces, and mixes as a rebake would give it."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from prelight import api
from prelight.core.groups import Mixer, array_at, linear_places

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


def assert_alike(light, expected, noise=0.05):
    found = arrays(light)
    assert found.keys() == arrays(expected).keys()
    for place, values in arrays(expected).items():
        assert np.abs(found[place] - values).mean() <= noise * np.abs(values).mean(), place
        assert found[place].mean() == pytest.approx(values.mean(), rel=noise / 2), place


def test_the_groups_add_up_to_a_bake_with_all_lamps_on(room):
    light = baked(directional=True)
    assert light.groups.names == ("Desk", 'a/b:é "x"')
    assert {name for name, _ in light.groups.arrays} == {"light", "basis0", "basis1", "basis2", "vertices"}
    assert_alike(light, baked(directional=True, light_groups=False))
    parts = [arrays(light.alone(name)) for name in ("", *light.groups.names)]
    for place, values in arrays(light).items():
        np.testing.assert_allclose(sum(part[place] for part in parts), values, rtol=0.012, atol=1e-6)


def test_a_mix_is_what_a_rebake_with_those_lamps_gives(room):
    light = baked(directional=True).mixed({"Desk": (0.5, 1, 3), 'a/b:é "x"': 0, "Unknown": 7})
    desk = bpy.data.objects["Desk"].data
    desk.color, desk.energy = (0.5, 0.6, 0.9), 30
    bpy.data.objects.remove(bpy.data.objects["Spot"])
    assert light.groups is None
    assert_alike(light, baked(directional=True, light_groups=False))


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
    assert_alike(mixed, light.mixed(gains), noise=0)
