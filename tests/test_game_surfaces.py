"""The Game view's materials, in small baked scenes, against closed forms."""

import bpy
import gpu
import numpy as np
import prelight
import pytest
import scenes
from games import bake, only, shoot, styled
from mathutils import Matrix
from prelight.viewport.game import shaders
from prelight.viewport.game.offscreen import Film
from prelight.viewport.renderer import Eye
from views import ABOVE, needs_gpu, places, unit, view

pytestmark = needs_gpu


@pytest.fixture(autouse=True)
def scene():
    scenes.reset()
    return only()


def slanted(angle):
    """Looks at the origin from -Y, `angle` off straight down, without perspective."""
    return Eye(Matrix.Translation((0, 0, -5)) @ Matrix.Rotation(-angle, 4, "X"), ABOVE.clip_from_view)


def moving(made):
    prelight.set_role(made, "probe_lit")
    return made


def glowing(colour, **options):
    return styled(scenes.emitter(colour), **options)


def test_with_everything_off_it_is_the_plain_view_and_makes_no_buffer(scene):
    scenes.sky(0.5)
    scenes.sphere()
    bake()
    film = Film(scene, (16, 16))
    np.testing.assert_allclose(film.shoot(ABOVE), view(scene), rtol=1e-3)
    assert not film.camera.chain.targets


def test_half_lambert_and_the_cameras_light_follow_their_formulas():
    scenes.lamp("SUN", rotation=(0, np.pi / 2, 0), energy=np.pi)
    scenes.plane(size=6, location=(0, 0, -3), material=scenes.diffuse(0))
    white = scenes.diffuse(1)
    moving(scenes.sphere(radius=2, segments=64, material=white))
    bake(probe_spacing=4)
    x, y, _ = places().transpose(2, 0, 1) / 2
    is_inside = np.hypot(x, y) < 0.9
    styled(white, half_lambert=1)
    np.testing.assert_allclose(shoot()[is_inside, 0], (x[is_inside] / 2 + 0.5) ** 2, atol=0.01)
    styled(white, half_lambert=0, camera_light=0.3)
    facing = np.sqrt(1 - (x**2 + y**2)[is_inside])
    np.testing.assert_allclose(shoot()[is_inside, 0], np.maximum(x[is_inside], 0) + 0.3 * facing, atol=0.01)


def test_the_full_blend_buffer_equals_blending_from_back_to_front():
    random, (x, y, _) = np.random.default_rng(0), places().transpose(2, 0, 1)
    scenes.plane(size=4, location=(0, 0, -1), material=scenes.emitter((0.2, 0.4, 0.6)))
    looks = [
        (random.random(3), random.uniform(0.2, 0.9), kind) for kind in ["translucent"] * 3 + ["additive"]
    ]
    materials = [glowing(colour, kind=kind, blend_opacity=alpha) for colour, alpha, kind in looks]
    # Planes of one material are joined into one draw, and the many faces of the last make it instanced.
    shapes = [scenes.plane(material=each, cuts=1 + 23 * (k == 2)) for k, each in enumerate(materials)]
    sheets = [(random.uniform(-0.9, 3), *random.integers(-4, 5, 2) / 4, k % 4) for k in range(16)]
    wanted = np.full((16, 16, 3), (0.2, 0.4, 0.6))
    for height, across, along, k in sorted(sheets):
        moving(scenes.place("Sheet", shapes[k].data, (across, along, height)))
        colour, alpha, kind = looks[k]
        is_covered = (abs(x - across) < 1) & (abs(y - along) < 1)
        wanted[is_covered] = colour * alpha + wanted[is_covered] * (1 - alpha * (kind != "additive"))
    for shape in shapes:
        shape.location.z = -2  # behind the floor
    bake()
    np.testing.assert_allclose(shoot(), wanted, atol=1 / 255)


@pytest.mark.parametrize("scale", [(1, 1, 1), (1, 1, -1), (1, -1, -1)])
def test_the_far_side_of_a_closed_shape_is_blended_first(scale):
    scenes.lamp("SUN", energy=np.pi)
    scenes.plane(size=6, location=(0, 0, -3), material=scenes.diffuse(0))
    moving(scenes.box(scale=scale, material=styled(scenes.diffuse(1), kind="translucent", blend_opacity=0.5)))
    bake(probe_spacing=4)
    np.testing.assert_allclose(shoot()[8, 8], 0.5, atol=0.01)


@pytest.mark.parametrize(("size", "pixels"), [("quarter", 16), ("sixteenth", 8)])
def test_a_small_buffer_fades_against_depth_and_stays_off_what_is_in_front(scene, size, pixels):
    scenes.plane(size=4, material=scenes.emitter(0))
    scenes.plane(size=1.25, location=(0, 0, 2), material=scenes.emitter((0, 0, 1)))
    fog = glowing((1, 0, 0), kind="translucent", blend_size=size, blend_opacity=0.8, softness=2)
    moving(scenes.plane(size=4, location=(0, 0, 0.5), material=fog))
    bake()
    film, is_in_front = Film(scene, (32, 32)), (abs(places(32)) < 0.625).all(axis=2, keepdims=True)
    np.testing.assert_allclose(film.shoot(ABOVE), np.where(is_in_front, (0, 0, 1), (0.2, 0, 0)), atol=1 / 255)
    assert film.camera.chain.targets[size].size == (pixels, pixels)


def test_fur_has_its_layers_density_dark_roots_and_comb(scene):
    scenes.sky(1)
    pelt = styled(scenes.diffuse(1), kind="fur", fur_layers=4, fur_length=1, dark_roots=0.8, comb=(0, 0, 0))
    scenes.plane(size=2, material=styled(pelt, fur_density=4))
    bake()
    film = Film(scene, (256, 256))
    shown = film.shoot(ABOVE)[64:192, 64:192, 0]
    shells = (shown - 0.2) / 0.2
    np.testing.assert_allclose(shells, shells.round(), atol=0.1)
    assert {0, 1, 2, 3} <= set(shells.round().ravel())
    # Each of the 8 x 8 cells has one cone, which is highest near the middle.
    cells = shells.reshape(8, 16, 8, 16)
    assert (cells[:, 5:11, :, 5:11].max(axis=(1, 3)) > 1.9).all() and (cells[:, 0, :, 0] < 1.1).all()
    depths = np.array(film.frame.buffer.read_depth(64, 64, 128, 128).to_list())
    np.testing.assert_allclose(10 - 20 * depths, shells.round() / 4, atol=1e-3)
    styled(pelt, comb=(1, 0, 0))
    combed = film.shoot(ABOVE)[64:192, 64:192, 0]
    # The shell at half height leans by a quarter of the length, which is 16 pixels.
    is_second = shells[:, :-16].round() == 2
    assert (combed[:, 16:][is_second] > 0.58).all()


@pytest.mark.parametrize("degrees", [45, 75])
def test_water_mixes_the_bottom_with_the_mirror_image_of_what_moves(scene, degrees):
    angle = np.radians(degrees)
    scenes.plane(size=40, location=(0, 0, -0.2), material=scenes.emitter((0, 1, 0)))
    water = styled(scenes.diffuse(0), kind="water", ripples=0, clarity=0.5)
    scenes.plane(size=40, material=water)
    figure = moving(scenes.plane(material=scenes.emitter((1, 0, 0)), rotation=(np.pi / 2, 0, 0)))
    bake()
    film, fresnel = Film(scene, (32, 32)), 0.02 + 0.98 * (1 - np.cos(angle)) ** 5
    bottom = (1 - fresnel) * 2 ** (-0.2 / np.cos(angle) / 0.5)
    for side in (-1, 1):
        figure.location = side, 0, 1
        below = film.shoot(slanted(angle))[10]
        np.testing.assert_allclose(below[16 + 8 * side], (fresnel, bottom, 0), atol=0.005)
        np.testing.assert_allclose(below[16 - 8 * side], (0, bottom, 0), atol=0.005)


def test_ripples_tilt_the_water_by_six_waves_that_move_with_the_timeline(scene):
    scenes.sky(1)
    water = styled(scenes.diffuse(0), kind="water", ripples=1, ripple_size=5, clarity=0.001)
    scenes.plane(size=20, material=water)
    bake()
    scene.frame_set(2 * scene.render.fps)
    angle, slope = 1.2, np.zeros((16, 16, 2))
    place = places()[..., :2] / (1, np.cos(angle)) / 5
    for k in range(6):
        heading, number = np.array([np.cos(2.4 * k), np.sin(2.4 * k)]), 2 * np.pi * 1.31**k
        slope += heading * np.cos(number * (place + 0.08 * slope) @ heading - 2 * number**0.5)[..., None]
    cosine = unit(np.dstack([-0.3 * slope / 6, np.ones((16, 16))])) @ (0, -np.sin(angle), np.cos(angle))
    np.testing.assert_allclose(shoot(slanted(angle))[..., 0], 0.02 + 0.98 * (1 - cosine) ** 5, atol=0.005)


def test_no_frame_after_the_first_makes_a_buffer_or_a_program(scene, monkeypatch):
    for height, kind in enumerate(("fur", "water", "translucent")):
        scenes.plane(location=(0, 0, height), material=styled(scenes.diffuse(), kind=kind))
    scenes.sky(1)
    only(adapts=True, bloom=1, star=1, blur=1, storage="sega")
    bake()
    film = Film(scene, (1, 1))
    assert np.isfinite(film.shoot(ABOVE)).all()
    actors = film.actors
    for name in ("GPUTexture", "GPUFrameBuffer", "GPUVertBuf", "GPUUniformBuf", "GPUShaderCreateInfo"):
        monkeypatch.delattr(gpu.types, name)
    for angle in (0.1, 0.2, 0.3):
        assert film.camera.follow(scene, film.renderer, film.cast, actors)
        film.camera.draw(film.frame, slanted(angle), actors)


def test_a_surface_that_does_not_compile_is_drawn_plainly(scene, monkeypatch, caplog):
    scenes.sky(1)
    scenes.sphere(material=styled(scenes.diffuse(), kind="fur"))
    bake()
    read = shaders.source
    shaders.release()
    monkeypatch.setattr(shaders, "source", lambda *names: read(*names) + "?" * ("game/fur.glsl" in names))
    try:
        for _ in range(2):
            np.testing.assert_allclose(shoot(), view(bpy.context.scene), rtol=2e-3)
        assert [record.message[:26] for record in caplog.records] == ["The Game view's fur is off"]
    finally:
        shaders.release()
