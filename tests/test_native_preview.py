"""The steps of a sketch and of a picture, given what they should refuse. Runs under the sanitizers."""

import numpy as np
import pytest
from prelight.core import _native, lightmaps, vertex_canvas
from test_native_solver import WILD, create, sound, trace_page


@pytest.fixture
def page():
    """A call on a solver whose page 0 is traced and whose sketch is lit, and the arrays that it takes."""
    arrays = sound()
    solver = create(arrays)

    def call(function, number=0, **other):
        return function(arrays | other, 2, solver, number)

    for step, number in ((_native.take_layout, 1), (_native.link_patches, 0), (_native.light_patches, 1)):
        call(step, number)
    tiles = call(_native.find_texels)[1]
    call(trace_page)
    call(_native.light_sketch, 1)
    pixels = len(arrays["light"])
    arrays |= {
        "tiles": np.arange(tiles, dtype=np.uint32),
        "picture": np.zeros((pixels, 4), np.float32),
        "is_read": np.zeros(pixels, bool),
        "viewer": np.zeros(1, lightmaps.VIEWER),
        "sights": np.zeros(tiles, lightmaps.SIGHT),
        "brightness": np.zeros((tiles, 2), np.float32),
    }
    return call, arrays


STEPS = {
    "sketch_tiles": ("tiles", "picture", "wish"),
    "show_tiles": ("tiles", "picture"),
    "trace_tiles": ("tiles",),
    "fill_gutters": ("picture",),
    "find_footprint": ("is_read",),
    "sight_tiles": ("viewer", "sights"),
    "measure_tiles": ("picture", "brightness"),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_refuses_wrong_arrays_and_pages(page, name):
    (call, arrays), step = page, getattr(_native, name)
    call(step)
    for array in STEPS[name]:
        wrong = arrays[array] + 1 if array == "tiles" else arrays[array][:-1].copy()
        with pytest.raises(ValueError):
            call(step, **{array: wrong})
    for number in (-1, 1):
        with pytest.raises(ValueError, match="no page"):
            call(step, number)
    call(_native.drop_texels)
    with pytest.raises(ValueError, match="needs its texels"):
        call(step)


def test_sketched_and_traced_pictures_agree(page):
    call, arrays = page
    means = []
    for step in (_native.sketch_tiles, _native.show_tiles):
        call(step)
        means.append(arrays["picture"][:, :3].mean())
    assert means[0] == pytest.approx(means[1], rel=0.2)


def test_a_new_layout_forgets_the_texels_and_the_sketch(page):
    call, _ = page
    call(_native.take_layout, 1)
    call(_native.find_texels)
    with pytest.raises(ValueError, match="not lit"):
        call(_native.sketch_tiles)


def test_wild_viewers_and_places_do_no_harm(page):
    (call, arrays), random = page, np.random.default_rng(0)
    triangles = len(arrays["triangle_pages"])
    for _ in range(40):
        viewer = np.zeros(1, lightmaps.VIEWER)
        viewer["clip_from_world"][0, 3, 3] = 1
        viewer.view("f4")[random.integers(20, size=3)] = random.choice(WILD, 3)
        call(_native.sight_tiles, viewer=viewer)
        assert arrays["sights"]["texels"].all()
    places, light = np.zeros(300, vertex_canvas.PLACE), np.zeros((300, 4), np.float32)
    places["triangle"], places["weights"] = (
        random.integers(triangles, size=300),
        random.choice(WILD, (300, 2)),
    )
    call(_native.sketch_places, places=places, light=light)
    assert np.isfinite(light).all() and light.any()
    places["triangle"][-1] = triangles
    with pytest.raises(ValueError, match="missing triangle"):
        call(_native.sketch_places, places=places, light=light)
