"""MI's tracer against closed forms, and what it makes of awkward pixels."""

import numpy as np
import pytest
from prelight.core import _native, slopes, terrain
from prelight.core.errors import Cancelled, PrelightError
from prelight.core.progress import Progress
from prelight.core.relief import Recipe, Source, Triangles, trace, trace_source

SQUARE = np.identity(2)


def hills(height=64, width=64, seed=0):
    """Smooth heights from 0 to 1, which tile."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(width), np.fft.fftfreq(height)))
    spectrum = np.fft.fft2(np.random.default_rng(seed).normal(size=(height, width)))
    values = np.fft.ifft2(spectrum * np.exp(-((frequency * 16) ** 2))).real
    return ((values - values.min()) / np.ptp(values)).astype(np.float32)


def colours_of(heights):
    return slopes.normals_of(heights, SQUARE) / 2 + np.float32(0.5)


def of_heights(heights, albedo=0.5, steps=SQUARE, threads=2):
    return trace(terrain.from_heights("Test", heights.astype(np.float32), steps), albedo, Progress(), threads)


def of_source(loaded, **recipe):
    return trace_source(Source("Test", "", lambda: loaded), Recipe(**recipe), Progress(), 2)


def grooves(slope, period=128, rows=8):
    """V-shaped, running along y, with a floor at x = 0."""
    x = np.arange(period)
    return np.tile(slope * np.minimum(x, period - x), (rows, 1))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (3, 2), (33, 300)])
def test_flat_relief_gives_a_third_each(shape):
    relief = of_heights(np.full(shape, 7.0))
    np.testing.assert_allclose(relief.weights, np.broadcast_to([1 / 3] * 3 + [1], (*shape, 4)), atol=1e-4)
    np.testing.assert_allclose(relief.normals, np.broadcast_to([0, 0, 1, 1], (*shape, 4)), atol=1e-4)


@pytest.mark.parametrize(("slope", "tolerance"), [(0.3, 0.003), (1, 0.012), (3, 0.035)])
def test_a_groove_sees_the_sky_between_its_wall_and_the_far_crest(slope, tolerance):
    x = np.arange(4, 60)
    # From the wall's normal: the wall itself bounds one side, and the crest at x = -64 the other.
    to_crest = np.arctan2(x + 64, slope * (64 - x)) - np.arctan(slope)
    np.testing.assert_allclose(
        of_heights(grooves(slope)).normals[0, x, 3], (1 + np.sin(to_crest)) / 2, atol=tolerance
    )


@pytest.mark.parametrize(("albedo", "tolerance"), [(0.3, 0.012), (0.8, 0.025)])
def test_bounces_in_a_groove_solve_the_radiosity_equation(albedo, tolerance):
    ends = np.linspace(0, 64, 257)
    x = (ends[1:] + ends[:-1]) / 2
    # In a right-angled groove, the sine of the angle from a wall's normal to each point of the other wall.
    sines = x[:, None] / np.hypot(x[:, None], ends)
    form_factors = -np.diff(sines, axis=1) / 2
    light = np.linalg.solve(np.identity(len(x)) - albedo * form_factors, 1 - form_factors.sum(axis=1))
    pixels = np.arange(4, 60)
    traced = of_heights(grooves(1), albedo).weights[0, pixels, 3]
    np.testing.assert_allclose(traced, np.interp(pixels, x, light), atol=tolerance)


@pytest.mark.parametrize("seed", range(4))
def test_black_relief_gets_only_the_sky_and_white_relief_loses_nothing(seed):
    random = np.random.default_rng(seed)
    heights = random.random(random.integers(4, 70, 2)) * 10.0 ** random.integers(-2, 4)
    black, white = of_heights(heights, 0), of_heights(heights, 1)
    np.testing.assert_array_equal(black.weights[..., 3], black.normals[..., 3])
    np.testing.assert_allclose(white.weights[..., 3], 1, atol=0.05 if heights.max() > 50 else 1e-3)
    assert black.weights.min() >= 0 <= white.weights.min()
    np.testing.assert_allclose(white.weights[..., :3].sum(axis=2), white.weights[..., 3], atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(white.normals[..., :3], axis=2), 1, atol=1e-5)


def test_a_slope_leans_towards_the_basis_vector_that_it_faces():
    along_x, along_y = of_heights(grooves(0.3)), of_heights(grooves(0.3).T)
    r, g, b, _ = along_x.weights[0, 96]  # faces +x
    assert r > 0.5 and g == pytest.approx(b, abs=0.01) and along_x.normals[0, 96, 0] > 0.2
    r, g, b, total = along_y.weights[96, 0]  # faces +y
    assert g > 0.5 > 0.2 > b and r == pytest.approx(total / 3, abs=0.01)


def test_a_turned_mirrored_or_stretched_mapping_gives_the_light_of_the_surface_as_it_lies():
    heights = hills() * 10
    lying = of_heights(heights).weights
    swapped = of_heights(heights.T, steps=np.array([[0.0, 1], [1, 0]])).weights
    np.testing.assert_allclose(swapped.swapaxes(0, 1), lying, atol=0.02)
    stretched = of_heights(grooves(1, 64) * 2, steps=np.diag([2.0, 1])).weights
    np.testing.assert_allclose(stretched[0, 4:28], of_heights(grooves(1)).weights[0, 8:56:2], atol=0.02)


@pytest.mark.parametrize(("shape", "tolerance"), [((128, 320), 1e-5), ((77, 301), 0.02)])
def test_there_is_no_edge_where_it_tiles(shape, tolerance):
    heights = hills(*shape) * 20
    moved = of_heights(np.roll(heights, (32, 150), (0, 1))).weights
    np.testing.assert_allclose(moved, np.roll(of_heights(heights).weights, (32, 150), (0, 1)), atol=tolerance)


def test_any_number_of_threads_gives_the_same_pixels():
    one, five = (of_heights(hills(100, 300) * 20, threads=threads) for threads in (1, 5))
    assert one.weights.tobytes() == five.weights.tobytes() and one.normals.tobytes() == five.normals.tobytes()


def test_a_cancelled_trace_stops():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        trace(terrain.from_heights("Test", hills(), SQUARE), 0.5, progress, 2)


def srgb(linear):
    return 1.055 * linear ** (1 / 2.4) - 0.055


ALTERED = {
    "OpenGL": lambda c: c,
    "DirectX": lambda c: c * (1, -1, 1) + (0, 1, 0),
    "8 bit": lambda c: np.round(c * 255) / 255,
    "encoded as sRGB": srgb,
    "decoded from sRGB": lambda c: ((c + 0.055) / 1.055) ** 2.4,
    "without blue": lambda c: c * (1, 1, 0),
}


@pytest.mark.parametrize("name", ALTERED)
def test_a_normal_map_gives_the_maps_of_its_heights(name):
    heights = hills(48, 80) * 8
    relief, problems = of_source(ALTERED[name](colours_of(heights)).astype(np.float32), kind="normal")
    np.testing.assert_allclose(relief.weights, of_heights(heights).weights, atol=0.03)
    assert not problems


def test_black_round_the_islands_of_a_normal_map_is_flat():
    colours = np.zeros((64, 128, 3), np.float32)
    colours[16:48, 8:40] = colours_of(hills(32, 32))
    weights = of_source(colours, kind="normal")[0].weights[..., :3]
    np.testing.assert_allclose(weights[:, 60:110], 1 / 3, atol=0.01)
    assert weights[16:48, 8:40].std() > 0.02


def test_a_depth_scales_a_normal_map():
    relief, _ = of_source(colours_of(hills() * 2), kind="normal", depth=0.125)
    np.testing.assert_allclose(relief.weights, of_heights(hills() * 8).weights, atol=0.04)


def test_the_convention_is_left_open_where_either_would_do_and_can_be_given():
    colours = colours_of(grooves(0.3).T.astype(np.float32))
    assert slopes.is_directx(colours) is None
    opengl, directx = (of_source(colours, kind="normal", convention=c)[0] for c in ("auto", "directx"))
    assert opengl.normals[96, 0, 1] > 0.2 > -0.2 > directx.normals[96, 0, 1]


def test_a_flat_normal_map_of_bytes_is_flat_at_any_depth():
    colours = np.broadcast_to(np.float32([128, 128, 255]) / 255, (24, 40, 3))
    np.testing.assert_allclose(
        of_source(colours, kind="normal", depth=0.1)[0].weights[..., :3], 1 / 3, atol=1e-3
    )


def test_an_image_that_does_not_tile_is_named_and_gets_no_cliff():
    ramp = np.tile(np.linspace(0, 1, 64, dtype=np.float32), (32, 1))[..., None]
    relief, (problem,) = of_source(ramp, kind="height", depth=0.05)
    assert problem.subject == "Test" and "left and right" in problem.cause and "top" not in problem.cause
    assert relief.weights.shape == (32, 64, 4) and np.ptp(relief.weights, axis=(0, 1)).max() < 0.02


def test_deep_heights_of_8_bits_show_no_terraces():
    wave = (0.5 + 0.03 * np.sin(np.arange(512, dtype=np.float32) * np.float32(2 * np.pi / 512)))[
        None, :, None
    ]
    exact, stepped = (
        of_source(levels, kind="height", depth=0.3)[0].weights
        for levels in (wave, np.round(wave * 255) / 255)
    )
    terraced = of_heights(np.round(wave[..., 0] * 255) / 255 * 0.3 * 512).weights
    assert np.abs(stepped - exact).max() < 0.3 * np.abs(terraced - exact).max()


def test_a_step_that_happens_to_lie_on_the_edge_still_tiles():
    assert not of_source(np.float32(np.arange(32) < 16)[None, :, None], kind="height", depth=0.05)[1]


@pytest.mark.parametrize(
    ("kind", "pixels", "words"),
    [
        ("height", np.where(hills() == 1, np.nan, hills())[..., None], "1 of its pixels are NaN"),
        ("height", colours_of(hills() * 8), "looks like a normal map"),
        ("normal", hills()[..., None], "is grey"),
        ("normal", np.dstack([hills()] * 3), "is grey"),
        ("normal", np.dstack([hills(), hills(seed=1), hills(seed=2)]), "not a tangent-space normal map"),
    ],
)
def test_pixels_that_make_no_relief_are_refused_by_name(kind, pixels, words):
    with pytest.raises(PrelightError, match=f'"Test": .*{words}'):
        of_source(pixels, kind=kind, depth=0.05)


def test_a_mesh_gives_its_highest_surface():
    roof = [(x, y, 0.5 - abs(x - 1) / 2) for x in (0, 1, 2) for y in (0, 1)]
    under = [(0.5, 0.2, 0.1), (1.5, 0.2, 0.1), (1, 0.9, 0.1)]
    vertices = np.uint32([(0, 2, 3), (0, 1, 3), (2, 4, 5), (2, 5, 3), (6, 7, 8), (1, 1, 1)])
    relief, problems = of_source(Triangles(np.float32(roof + under) + 9, vertices), kind="mesh", size=64)
    expected = np.tile(16 - np.abs(np.arange(64) + 0.5 - 32) / 2, (32, 1))
    np.testing.assert_allclose(relief.weights, of_heights(expected).weights, atol=0.005)
    assert not problems


def test_the_core_refuses_arrays_that_do_not_fit():
    arrays = {"heights": np.zeros((2, 2), np.float32), "positions": np.zeros((3, 3), np.float32)}
    with pytest.raises(PrelightError, match="vertex that is missing"):
        Progress().call(_native.raise_to_mesh, arrays | {"triangles": np.uint32([[0, 1, 3]])}, 1, 2)
    with pytest.raises(PrelightError, match="no area"):
        trace(terrain.Terrain(hills(), np.zeros((64, 64, 2)), np.zeros((2, 2)), (64, 64)), 0.5, Progress(), 1)
