"""The picture of a bake, against Cycles and closed forms."""

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, bake, file_state, lamp_light
from exports import read_pixels
from scenes import node

SIZE = 16


@pytest.fixture
def camera(scene):
    """Looks down on the square from -2 to 2."""
    lens = bpy.data.cameras.new("Camera")
    lens.type, lens.ortho_scale = "ORTHO", 4
    return scenes.place("Camera", lens, location=(0, 0, 9))


def picture(camera, folder, **options):
    prelight.render_picture(folder / "picture.exr", camera, size=(SIZE, SIZE), **options)
    return read_pixels(folder / "picture.exr")[..., :3]


def test_the_picture_is_albedo_times_light_and_leaves_no_trace(camera, tmp_path):
    add_lamp()
    tile = scenes.plane(location=(-1, 0, 0), scale=(1, 2, 1), material=scenes.diffuse((0.8, 0.4, 0.1)))
    scenes.place("Mirrored", tile.data, location=(1, 0, 0), scale=(-1, 2, 1))
    scenes.box("UCX_Tile")
    bake()
    before = file_state()
    along = (np.arange(SIZE) + 0.5) / SIZE * 4 - 2
    light = np.array([[[lamp_light(np.array([x, y, 0]))] * 3 for x in along] for y in -along])
    inner = np.s_[1:-1, 1:-1]
    np.testing.assert_allclose(picture(camera, tmp_path)[inner], (light * (0.8, 0.4, 0.1))[inner], rtol=0.06)
    np.testing.assert_allclose(picture(camera, tmp_path, light_only=True)[inner], light[inner], rtol=0.06)
    assert file_state() == before


def test_an_image_is_shown_sharper_than_it_is_bounced(camera, tmp_path):
    stripes = scenes.image(np.broadcast_to((np.arange(512) // 2 % 2)[:, None], (512, 512, 3)))
    striped = scenes.material(
        lambda tree: node(tree, "BsdfDiffuse", {"Color": node(tree, "TexImage", image=stripes)})
    )
    scenes.plane(size=4, material=striped)
    scenes.sky()
    bake(texel_size=1)
    camera.data.ortho_scale = 4 * 4 / 512  # two stripes
    row = picture(camera, tmp_path)[SIZE // 2, :, 0]
    assert (row[3], row[-4]) == pytest.approx((1, 0), abs=0.1)


def test_emission_shows_through_tinted_glass(camera, tmp_path):
    scenes.plane(size=6, material=scenes.emitter(strength=2))
    scenes.plane(
        size=6, location=(0, 0, 1), material=scenes.shader("BsdfTransparent", {"Color": (1, 0.5, 0)})
    )
    bake(texel_size=1)
    assert picture(camera, tmp_path).mean(axis=(0, 1)) == pytest.approx([2, 1, 0], abs=0.02)


def test_a_path_is_taken_as_it_is_written(camera, tmp_path):
    add_lamp()
    scenes.plane()
    bake()
    prelight.render_picture(tmp_path / "{night} ##.png", camera, size=(SIZE, SIZE))
    assert [path.name for path in tmp_path.iterdir()] == ["{night} ##.png"]


def test_only_a_camera_takes_a_picture(scene, tmp_path):
    with pytest.raises(prelight.PrelightError, match='"Plane" is not a camera'):
        prelight.render_picture(tmp_path / "picture.png", scenes.plane())


@pytest.mark.parametrize(
    ("name", "cause"), [("picture.gif", "must end in"), ("no/picture.png", "Cannot write")]
)
def test_a_bad_path_is_named(camera, tmp_path, name, cause):
    add_lamp()
    scenes.plane()
    bake()
    with pytest.raises(prelight.PrelightError, match=cause):
        prelight.render_picture(tmp_path / name, camera)


@pytest.mark.parametrize("role", ["lightmap", "vertex", "probe_lit"])
def test_each_role_shows_the_sky_and_a_sun_that_is_apart(camera, tmp_path, role):
    scenes.sky(0.25)
    scenes.lamp("SUN", rotation=(0, 0.9, 0), energy=np.pi, color=(1, 0.5, 0))
    scenes.plane("Ground", size=8, location=(0, 0, -3), material=scenes.diffuse(0))
    tile = scenes.plane(size=6, rotation=(0, 0.1, 0), scale=(-1, 1, 1), material=scenes.diffuse(0.5))
    prelight.set_role(tile, role)
    bake(texel_size=0.5, sun_mask=True, probe_spacing=2)
    expected = 0.5 * (0.25 + np.cos(0.8) * np.array([1, 0.5, 0]))
    np.testing.assert_allclose(picture(camera, tmp_path)[8, 8], expected, rtol=0.05)


def test_a_copy_with_one_colour_shows_it_with_its_group_dimmed(camera, tmp_path):
    scenes.sky(1).lightgroup = "Sky"
    tuft = scenes.plane("Tuft", size=6, material=scenes.diffuse(1))
    prelight.set_role(tuft, "vertex")
    tuft.prelight.vertex_detail = "each_copy"
    bake()
    prelight.light_group("Sky").strength = 0.5
    assert prelight.api.read_bake(bpy.context.scene, "view").light.vertices.layout.is_one_colour(0)
    np.testing.assert_allclose(picture(camera, tmp_path)[8, 8], 0.5, rtol=0.03)


def test_each_copy_of_a_scatter_shows_its_own_colour_and_is_no_object(camera, tmp_path):
    scenes.sky(0.25)
    scenes.lamp("SUN", energy=np.pi, angle=0)
    prelight.set_role(scenes.plane("Roof", location=(1, 1, 0.1)), "shadow_only")
    tile = scenes.plane("Tile", 1, scenes.diffuse(1), into=scenes.collection("Kit", in_scene=False))
    field = scenes.scatter(scenes.plane("Field", rotation=(0, 0, np.pi / 2), scale=(1, -1, 1)), tile)
    prelight.set_role(field, "vertex")
    field.prelight.vertex_detail = "each_copy"
    bake(sun_mask=True)
    before, shown = file_state(), picture(camera, tmp_path)[..., 0]
    # A card takes the mean of its two sides.
    np.testing.assert_allclose(shown[[3, 12, 12], [3, 3, 12]], 0.25 + 0.5, rtol=0.03)
    assert shown[3, 12] < 0.16 and abs(shown[8, 8] - 0.25) < 0.01
    assert prelight.use_baked_light().objects.keys() == ["Camera", "Field Baked"]
    prelight.use_baked_light(False)
    assert file_state() == before
