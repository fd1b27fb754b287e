"""Worlds and patterned lamps, against closed forms and Cycles."""

import bpy
import numpy as np
import pytest
import scenes
from mathutils import Euler, Vector
from prelight.core.settings import Settings
from prelight.sync import read_scene
from scenes import node

AXES = np.array([(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1)])
IES = """IESNA:LM-63-1995
TILT=NONE
1 1000 1 4 3 1 2 0 0 0
1 1 10
0 30 60 90
0 90 180
100 80 10 0
100 40 30 0
100 10 60 0
"""


@pytest.fixture(autouse=True)
def empty_file():
    scenes.reset()


def read():
    return read_scene(bpy.context.scene, Settings())


def texels(height, width):
    """The direction and the solid angle of each texel of a panorama."""
    up, around = np.mgrid[0.5:height, 0.5:width]
    elevation, azimuth = (up / height - 0.5) * np.pi, (0.5 - around / width) * 2 * np.pi
    level = np.cos(elevation)
    towards = np.dstack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)])
    return towards, level * 2 * np.pi**2 / (height * width)


def light_on(normals, snapshot):
    """Irradiance / pi from the sky and its suns."""
    towards, angles = texels(*snapshot.sky.shape[:2])
    light = np.einsum("yxn,yx,yxc->nc", np.maximum(towards @ normals.T, 0), angles, snapshot.sky)
    for sun in snapshot.lamps:
        light += np.outer(np.maximum(normals @ sun.world_from_lamp[:3, 2], 0), sun.strength)
    return light / np.pi


def light_in_cycles(normals, tmp_path):
    """A white card shows irradiance / pi."""
    card = scenes.plane(material=scenes.diffuse(1.0))
    light = []
    for index, normal in enumerate(normals):
        card.rotation_euler = turn = Vector(normal).to_track_quat("Z", "Y").to_euler()
        picture = scenes.photograph(
            tmp_path / f"{index}.exr", (8, 8), 256, normal, turn, type="ORTHO", ortho_scale=1
        )
        light.append(picture.mean(axis=(0, 1)))
    return np.array(light)


def sunny(height):
    """A dim sky with a sun of one pixel, which has most of the energy."""
    pixels = np.full((height, 2 * height, 3), (0.1, 0.2, 0.3))
    pixels[height * 2 // 3, height // 3] = height**2 * np.array([1, 0.8, 0.5])
    return pixels


def test_no_world_is_black_and_a_plain_one_is_one_texel():
    assert not read().sky.any()
    scenes.sky((0.1, 0.2, 0.3), 2)
    assert read().sky == pytest.approx(np.array([[(0.2, 0.4, 0.6)]]))


def test_a_world_hidden_from_diffuse_rays_gives_no_light():
    scenes.sky().cycles_visibility.diffuse = False
    assert not read().sky.any()


@pytest.mark.parametrize(
    ("height", "rotation"),
    [(100, (0, 0, 2)), (400, (0, 0, 0)), (700, (0, 0, -0.3)), (256, (0.5, -0.3, 1))],
    ids=str,
)
def test_a_turned_panorama_keeps_the_energy_and_direction_of_its_sun(height, rotation):
    pixels = sunny(height)
    scenes.panorama(pixels, rotation, strength=2)
    towards, angles = texels(height, 2 * height)
    cosines = np.maximum(towards @ np.array(Euler(rotation).to_matrix()) @ AXES.T, 0)
    truth = 2 * np.einsum("yxn,yx,yxc->nc", cosines, angles, pixels) / np.pi
    assert light_on(AXES, read()) == pytest.approx(truth, rel=0.02)


@pytest.mark.parametrize("is_adjusted", [False, True])
def test_a_panorama_lights_as_in_cycles(is_adjusted, tmp_path):
    tree = scenes.panorama(sunny(96), (0.2, 0, 2)).node_tree
    if is_adjusted:
        shifted = node(tree, "HueSaturation", {"Hue": 0.2, "Color": tree.nodes["Environment Texture"]})
        tree.links.new(shifted.outputs[0], tree.nodes["Background"].inputs[0])
    assert light_on(AXES, read()) == pytest.approx(light_in_cycles(AXES, tmp_path), rel=0.03)


@pytest.mark.parametrize(("elevation", "rotation", "size"), [(0.6, 1.0, 0.0095), (0.1, 4.0, 0.3)])
def test_a_sky_textures_sun_becomes_a_lamp(elevation, rotation, size, tmp_path):
    def build(tree):
        sky = node(tree, "TexSky", sun_elevation=elevation, sun_rotation=rotation, sun_size=size)
        return node(tree, "Background", {"Color": sky, "Strength": 0.05})

    scenes.world(build)
    snapshot = read()
    assert [(lamp.kind, lamp.angle) for lamp in snapshot.lamps] == [("sun", pytest.approx(size))]
    assert light_on(AXES, snapshot) == pytest.approx(light_in_cycles(AXES, tmp_path), rel=0.03)


@pytest.mark.parametrize("is_traced", [False, True])
def test_a_backdrop_for_the_camera_gives_no_light(is_traced):
    def build(tree):
        is_camera = node(tree, "LightPath").outputs["Is Camera Ray"]
        if is_traced:
            is_camera = node(tree, "Clamp", {0: is_camera})
        light, backdrop = (node(tree, "Background", {"Color": colour}) for colour in (0.25, (9, 0, 0)))
        return node(tree, "MixShader", {0: is_camera, 1: light, 2: backdrop})

    scenes.world(build)
    assert np.allclose(read().sky, 0.25)


def test_a_missing_panorama_is_named_and_lights_grey():
    image = bpy.data.images.new("Dusk", 1, 1)
    image.source, image.filepath = "FILE", "//dusk.hdr"
    scenes.world(lambda tree: node(tree, "Background", {"Color": node(tree, "TexEnvironment", image=image)}))
    snapshot = read()
    assert [problem.subject for problem in snapshot.problems] == ["Dusk"]
    assert snapshot.sky == pytest.approx(0.5)


def ies(tree):
    text = bpy.data.texts.new("Profile")
    text.write(IES)
    return {"Strength": node(tree, "TexIES", ies=text)}


def gobo(tree):
    uv = node(tree, "TexCoord").outputs["UV"]
    return {
        "Color": node(
            tree, "TexImage", {"Vector": uv}, image=scenes.image([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1)] * 2])
        )
    }


def ripples(tree):
    return {
        "Color": node(
            tree, "TexNoise", {"Vector": node(tree, "TexCoord").outputs["Normal"], "Scale": 2}
        ).outputs[1]
    }


def candle(tree):
    return {"Color": node(tree, "Blackbody", {"Temperature": 1900}), "Strength": 3}


def green(tree):
    return {"Color": node(tree, "Wavelength", {"Wavelength": 560})}


@pytest.mark.parametrize(
    ("kind", "inputs"),
    [("POINT", ies), ("AREA", ies), ("SPOT", gobo), ("POINT", ripples), ("POINT", candle), ("SUN", green)],
)
def test_a_lamps_node_tree_lights_a_floor_as_in_cycles(kind, inputs, tmp_path):
    settings = {"SPOT": {"spot_size": 2.4, "spot_blend": 0}, "AREA": {"size": 0.01}}.get(kind, {})
    light = scenes.lamp(kind, (0, 0, 1), (0.1, 0, 0.7), color=(1, 0.9, 0.8), energy=10, **settings).data
    scenes.shade(light, lambda tree: node(tree, "Emission", inputs(tree)))
    scenes.plane(material=scenes.diffuse(1.0))
    (lamp,) = read().lamps

    x, y = np.meshgrid(*[(np.arange(32) + 0.5) / 16 - 1] * 2)
    distances = np.sqrt(x**2 + y**2 + 1)[..., None]
    local = np.dstack([x, y, -np.ones_like(x)]) / distances @ lamp.world_from_lamp[:3, :3]
    falloff = {
        "SUN": lamp.world_from_lamp[2, 2] + 0 * distances,
        "AREA": -local[..., 2:] / (np.pi * distances**3),
    }
    ours = lamp.strength * falloff.get(kind, 1 / (4 * np.pi * distances**3)) / np.pi
    if lamp.pattern is not None:
        height, width, _ = lamp.pattern.shape
        rows = (np.arcsin(local[..., 2]) / np.pi + 0.5) * height
        columns = (0.5 - np.arctan2(local[..., 1], local[..., 0]) / (2 * np.pi)) * width
        ours *= lamp.pattern[rows.astype(int), columns.astype(int) % width] / 65535
    truth = scenes.photograph(tmp_path / "floor.exr", (32, 32), 16, (0, 0, 0.5), type="ORTHO", ortho_scale=2)
    assert ours == pytest.approx(truth, abs=0.03 * truth.max())
