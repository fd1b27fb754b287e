"""The encoders and the mips, against closed forms."""

import numpy as np
import pytest
from prelight import PrelightError
from prelight.core.encodings import FORMS, encode
from prelight.core.mips import Mips
from prelight.core.progress import Progress
from prelight.core.tangents import find_tangents

ODD = np.array([np.nan, np.inf, -np.inf, -1, 0, 1e-42, 1e-7, 0.3, 7e4, 3e38], np.float32)


def encoded(form, pixels, top=8, threads=2):
    return encode(form, np.asarray(pixels, np.float32), top, threads, Progress())


@pytest.mark.parametrize(
    ("form", "top", "colour", "expected"),
    [
        ("sega", 2, (2, 0.5, 0, 0.2), (255, 64, 0, 51)),
        ("sega", 2, (8, 2, 0, 1), (255, 64, 0, 255)),
        ("konami", 63.75, (0.25, 0.05, 0, 1), (255, 51, 0, 255)),
        ("konami", 63.75, (1, 0.5, 0, 1), (252, 126, 0, 63)),
        ("konami", 63.75, (0, 0, 1e4, 1), (0, 0, 255, 1)),
        ("rgbm", 8, (8, 2, 0, 1), (255, 64, 0, 255)),
        ("rgbm", 8, (1, 0.5, 0, 1), (254, 127, 0, 32)),
        ("rgbm", 8, (0, 0, 0, 1), (0, 0, 0, 1)),
    ],
)
def test_a_colour_has_the_bytes_that_its_form_defines(form, top, colour, expected):
    assert encoded(form, [[colour]], top).ravel().tolist() == list(expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("form", FORMS)
def test_any_numbers_and_any_size_give_the_same_bytes_on_any_threads(form):
    random = np.random.default_rng(0)
    for height, width in ((1, 1), (3, 5), (130, 67)):
        pixels = random.choice(ODD, (height, width, 4))
        assert (encoded(form, pixels, 65504, threads=1) == encoded(form, pixels, 65504, threads=3)).all()


def square(low, high):
    return np.array([[(low, low), (high, low), (high, high)], [(low, low), (high, high), (low, high)]]) / 64


def test_a_level_is_the_charts_own_mean_and_keeps_a_ramp():
    pixels = np.full((64, 64, 4), 1000, np.float32)
    pixels[2:30, 2:30], pixels[34:62, 34:62] = np.arange(2.5, 30)[:, None], 0
    mips = Mips(np.concatenate([square(2, 30), square(34, 62)]), (64, 64), 4, 2, Progress())
    assert mips.count == 2
    level = mips.shrink(pixels, 2)
    assert level[3, 1:7, 0] == pytest.approx(np.arange(6, 28, 4))
    assert (level[8:, 8:] == 0).all() and level.max() < 30
    with pytest.raises(PrelightError, match="no mip level"):
        mips.shrink(pixels, 7)


def test_charts_that_overlap_allow_no_level_and_stray_uvs_do_no_harm():
    assert Mips(np.concatenate([square(2, 30), square(20, 62)]), (64, 64), 4, 2, Progress()).count == 0
    stray = np.random.default_rng(0).choice(ODD[:-1], (500, 3, 2))
    mips = Mips(stray, (64, 64), 4, 2, Progress())
    assert mips.shrink(np.ones((64, 64, 4), np.float32), 1).max() == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_any_soup_of_triangles_gets_unit_tangents(seed):
    random = np.random.default_rng(seed)
    numbers = np.array([0, 1, -1, 0.5, 1e-20, 1e14], np.float32)
    soup = {
        "positions": random.choice(numbers, (20, 3)),
        "triangles": random.integers(20, size=(300, 3), dtype=np.uint32),
        "corners": random.integers(900, size=(300, 3), dtype=np.uint32),
        "faces": np.sort(random.integers(200, size=300, dtype=np.uint32)),
        "normals": random.choice(numbers[:4], (300, 3, 3)),
    }
    tangents = find_tangents(random.choice(numbers, (300, 3, 2)), **soup)
    assert np.linalg.norm(tangents[..., :3], axis=2) == pytest.approx(1, abs=1e-4)
    with pytest.raises(PrelightError, match="missing vertex"):
        find_tangents(None, **soup | {"positions": soup["positions"][:5]})
