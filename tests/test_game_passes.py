"""The Game view's passes over given pixels, each against its formula or plain NumPy."""

import numpy as np
import pytest
import scenes
from games import LUMINANCE, develop, exposure_box, only
from prelight.core.encodings import encode
from prelight.core.progress import Progress
from prelight.output.images import rgba
from prelight.viewport.game import shaders
from prelight.viewport.game.chain import Chain
from views import needs_gpu

pytestmark = needs_gpu
HALF = 2e-3  # what a few roundings to half floats leave
EVERYTHING = {"adapts": True, "tone_curve": "filmic", "bloom": 1, "star": 1, "blur": 3, "storage": "konami"}


@pytest.fixture(autouse=True)
def _empty():
    scenes.reset()


def noise(size=16, stops=(-6, 4)):
    return np.exp2(np.random.default_rng(0).uniform(*stops, (size, size, 3))).astype(np.float16).astype(float)


def grey(level, size=8):
    return np.full((size, size, 3), float(level))


def spark(size, level):
    light = grey(0, size)
    light[size // 2 - 2 : size // 2 + 2, size // 2 - 2 : size // 2 + 2] = level
    return light


def test_the_tone_curves_follow_their_formulas():
    light = noise()
    only(exposure=1)
    np.testing.assert_allclose(develop(light), 2 * light, rtol=HALF)
    only(exposure=0, tone_curve="reinhard", white=3)
    level = (light @ LUMINANCE)[..., None]
    np.testing.assert_allclose(
        develop(light), np.minimum(light * (1 + level / 9) / (1 + level), 1), rtol=HALF
    )
    only(tone_curve="filmic")
    np.testing.assert_allclose(develop(light), 1 / (1 + (0.18 / light) ** 1.35 * 0.82 / 0.18), rtol=HALF)


def test_exposure_brings_the_geometric_mean_to_the_target_within_its_limit():
    light = noise(128, (-6, -1))
    only(adapts=True, middle_grey=0.3, adapt_range=8)
    mean = np.exp(np.log(light @ LUMINANCE).mean())
    np.testing.assert_allclose(develop(light), light * 0.3 / mean, rtol=HALF)
    only(adapts=True, adapt_range=1)
    np.testing.assert_allclose(develop(light / 4), light / 2, rtol=HALF)


@pytest.mark.parametrize("frames", [1, 10])
def test_exposure_adapts_exponentially_at_any_frame_rate(frames):
    only(adapts=True, middle_grey=0.25, adapt_range=8, adapt_seconds=2)
    chain = Chain()
    develop(grey(0.25), chain=chain)
    for _ in range(frames):
        shown = develop(grey(4), chain=chain, elapsed=1 / frames)
    np.testing.assert_allclose(shown, 4 * 2 ** (-4 * (1 - np.exp(-0.5))), rtol=HALF)


def test_boxes_correct_the_exposure_and_are_averaged_where_they_overlap():
    only()
    exposure_box(2, blend=0.5, scale=(3, 1, 1), rotation=(0, 0, np.pi / 2))
    exposure_box(-1, location=(0, 2, 0))
    exposure_box(5, scale=(0, 0, 0))
    stops = {(0, 0, 0): 2, (0.75, 0, 0): 1, (0, 2, 0): 0.5, (2, 0, 0): 0, (0, -2, 0): 2}
    found = [np.log2(develop(grey(1), eye=eye).mean()) for eye in stops]
    np.testing.assert_allclose(found, list(stops.values()), atol=HALF)


@pytest.mark.parametrize(("form", "top"), [("rgbm", 8), ("sega", 2), ("konami", 63.75)])
def test_an_eight_bit_form_gives_what_the_exports_encoder_gives(form, top):
    light = noise(stops=(-9, 0.9)) * (top / 2)
    light = light.astype(np.float16).astype(np.float32)
    texels = encode(form, rgba(light), top, 1, Progress())[::-1] / 255
    alpha = texels[..., 3:]
    wanted = texels[..., :3] * {"rgbm": alpha * top, "sega": 2, "konami": 0.25 / alpha}[form]
    only(storage=form, marks_loss=False)
    # A value that lies just between two levels may go either way.
    assert np.isclose(develop(light), wanted, rtol=HALF).mean() > 0.99


@pytest.mark.parametrize(
    ("form", "level", "mark"),
    [("sega", 3, 0), ("sega", 0.05, 2), ("sega", 1, None), ("konami", 3, None), ("konami", 0.05, None),
     ("konami", 80, 0), ("rgbm", 9, 0), ("rgbm", 0.01, None)],
)  # fmt: skip
def test_stripes_are_red_where_a_form_clips_and_blue_where_it_bands(form, level, mark):
    only(storage=form)
    shown = develop(grey(level)).reshape(-1, 3)
    striped = shown[np.ptp(shown, axis=1) > 0.5]
    assert set(striped.argmax(axis=1)) == {mark} - {None}


def along_both(image, resample):
    return resample(resample(image).swapaxes(0, 1)).swapaxes(0, 1)


def halved(rows):
    padded = np.concatenate([rows[:1], rows, rows[-1:]])
    return (padded[:-3:2] + 3 * padded[1:-2:2] + 3 * padded[2:-1:2] + padded[3::2]) / 8


def doubled(rows, reach):
    def at(places):
        places = places.clip(0, len(rows) - 1)
        share = (places % 1)[:, None, None]
        return rows[np.floor(places).astype(int)] * (1 - share) + rows[np.ceil(places).astype(int)] * share

    middles = np.arange(2 * len(rows)) / 2 - 0.25
    return (at(middles - reach) + at(middles + reach)) / 2


def test_bloom_is_a_weighted_mean_of_six_blurred_sizes_of_the_bright_light():
    light = noise(64, (-3, 1)) + spark(64, 40)
    bright = along_both(light, halved)
    peak = bright.max(axis=2, keepdims=True)
    sizes = [bright * np.maximum(peak - 1, 0) / peak]
    for _ in range(5):
        sizes.append(along_both(sizes[-1], halved))
    halo = sizes.pop()
    while sizes:
        halo = 0.8 * along_both(halo, lambda rows: doubled(rows, 0.5)) + sizes.pop()
    only(bloom=0.7, bloom_threshold=1, bloom_spread=0.8)
    wanted = light + 0.7 * along_both(halo, lambda rows: doubled(rows, 0)) / sum(0.8 ** np.arange(6))
    np.testing.assert_allclose(develop(light), wanted, rtol=0.01)


@pytest.mark.parametrize("points", [4, 5, 6, 7])
def test_a_star_has_its_points_and_holds_the_sparks_light(points):
    light = spark(192, 100)
    only(star=1, star_threshold=0, star_points=points, star_length=40, star_angle=0.3)
    streaks = (develop(light) - light)[..., 0]
    assert streaks.sum() == pytest.approx(light[..., 0].sum(), rel=0.02)
    up, right = np.mgrid[:192, :192] - 95.5
    radius = np.hypot(up, right)
    # (1 - t)^3 has its centre at a fifth of the length.
    assert np.average(radius, weights=streaks) == pytest.approx(0.4 * 192 / 5, rel=0.12)
    outer = streaks * (radius > 25)
    wave = (outer * np.exp(1j * points * np.arctan2(right, up))).sum() / outer.sum()
    assert abs(wave) > 0.7 and np.angle(wave) / points == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("ahead", [4, 10, 1.25])
def test_depth_of_field_spreads_a_line_over_a_thin_lenses_circle(ahead):
    light = grey(0, 256)[:, :32]
    light[:, 16] = 1
    only(blur=3, focus_distance=2, focus_range=0)
    across = develop(light, ahead)[128, :, 0]
    radius = 0.03 * 256 * abs(ahead - 2) / ahead
    assert across.sum() == pytest.approx(1, rel=0.01)
    # Along one axis, a disc's deviation is half its radius. Its edge is soft by a pixel.
    assert 2 * np.sqrt(across @ (np.arange(32) - 16) ** 2) == pytest.approx(radius + 0.5, abs=0.4)


def test_a_hair_in_focus_stays_sharp_before_a_blurred_wall():
    light, ahead = noise(128, (-3, -2)), np.full((128, 128), 50.0)
    light[:, ::8], ahead[:, ::8] = 8, 2
    only(blur=3, focus_distance=2, focus_range=0.5)
    shown, is_hair = develop(light, ahead), ahead == 2
    np.testing.assert_array_equal(shown[is_hair], 8)
    assert shown[~is_hair].max() < 0.25 and shown[~is_hair].std() < light[~is_hair].std() / 3


@pytest.mark.parametrize("size", [1, 3, 32])
@pytest.mark.parametrize("level", [0, np.nan, np.inf, -np.inf, -1, 1e30])
def test_a_wild_frame_gives_a_steady_picture_and_is_forgotten(level, size):
    only(**EVERYTHING, marks_loss=False)
    chain = Chain()
    first, second = (develop(grey(level, size), chain=chain, elapsed=0.1) for _ in range(2))
    assert (first >= 0).all() and (first <= 1).all()
    np.testing.assert_array_equal(first, second)
    assert first.max() < 1e-6 if not level > 0 else first.min() > 0.99
    np.testing.assert_allclose(develop(grey(0.3, size), chain=chain, elapsed=60), 0.18, rtol=0.01)


def test_one_nan_spoils_no_other_pixel():
    only(**EVERYTHING)
    light = noise(32)
    light[5, 5] = 0
    wanted = develop(light)
    light[5, 5] = np.nan
    np.testing.assert_array_equal(develop(light), wanted)


def test_a_pass_that_does_not_compile_turns_its_effect_off_and_says_so_once(monkeypatch, caplog):
    light, read = spark(32, 50), shaders.source
    only(bloom=1)
    wanted = develop(light)
    shaders.release()
    monkeypatch.setattr(shaders, "source", lambda *names: read(*names) + "?" * ("game/star.frag" in names))
    only(bloom=1, star=1)
    try:
        for _ in range(3):
            np.testing.assert_array_equal(develop(light), wanted)
        assert [record.message[:29] for record in caplog.records] == ["The Game view's star is off, "]
    finally:
        shaders.release()
