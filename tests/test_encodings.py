"""Each encoder against a decoder that is not its own: the shaders, and OpenImageIO's for BC6H."""

import numpy as np
import pytest
from exports import read_pixels
from prelight.core.encodings import encode
from prelight.core.progress import Progress
from prelight.export.images import BC6H, write_dds
from test_shaders import evaluate
from views import needs_gpu


def on_a_gpu(test):
    for mark in needs_gpu:
        test = mark(test)
    return test


def encoded(form, colours, top):
    """Rows top-down, in and out."""
    return encode(form, np.insert(colours[::-1], 3, 1, axis=2).astype(np.float32), top, 2, Progress())


def through_bc6h(colours, folder):
    blocks = encoded("bc6h", colours, 65504)
    write_dds(folder / "page.dds", BC6H, colours.shape[1::-1], [blocks])
    tags = blocks[..., 0] & np.where(blocks[..., 0] & 2, 31, 3)
    return read_pixels(folder / "page.dds"), tags


def test_every_mode_of_bc6h_that_is_used_holds_its_blocks(tmp_path):
    """Each block is two charts with a ramp each. From row to row they grow apart, from 0.1% to 30 times."""
    random, count = np.random.default_rng(0), 64
    spread = np.geomspace(1e-3, 5, count)[:, None, None, None, None]
    y, x = np.indices((4, 4))[:, None, :, None, :, None]

    def each(*shape):
        return random.uniform(-1, 1, (count, 1, count, 1, *shape))

    is_second = each(1) * (x - 1.5) + each(1) * (y - 1.5) > 2 * each(1)
    ramps = [each(1) * (x + y) / 40, each(3) * 0.3 + each(1) + each(1) * (x - y) / 20]
    colours = np.exp2(8 * each(1) + each(3) + spread * np.where(is_second, ramps[1], ramps[0]))
    colours = colours.reshape(4 * count, 4 * count, 3) + 0.5
    found, tags = through_bc6h(colours, tmp_path)
    errors = np.abs(found / colours - 1).reshape(count, 4, count, 4, 3).mean(axis=(1, 3, 4))
    assert len(np.unique(tags)) == 8
    assert max(errors[tags == tag].mean() for tag in np.unique(tags)) < 0.05
    assert errors.mean() < 0.006 and errors.max() < 0.3


def test_bc6h_keeps_black_pure_colours_the_brightest_half_and_odd_sizes(tmp_path):
    colours = np.zeros((6, 18, 3))
    colours[:, 4:8, 0], colours[:, 8:12], colours[:2, 12:16], colours[:, 16:] = 3, 65504, 1, (1, 0.5, 0.25)
    found, _ = through_bc6h(colours, tmp_path)
    assert (found[:, :4] == 0).all() and (found[:, 4:8, 1:] == 0).all()
    assert found == pytest.approx(colours, rel=0.02, abs=0.01)


@on_a_gpu
@pytest.mark.parametrize(
    ("number", "form", "top", "step"),
    [(1, "rgbm", 6, 1e-4), (2, "sega", 2, 4e-3), (3, "konami", 63.75, 5e-4)],
)
def test_the_shaders_decode_what_was_encoded(number, form, top, step):
    random = np.random.default_rng(0)
    colours = random.random((1, 256, 3)) * np.geomspace(1e-3, top, 256)[:, None]
    texels = encoded(form, colours, top)[0] / 255
    found = evaluate(f"prelight_decode(texel, {number}, {float(top)})", texel=texels)
    assert (np.abs(found - colours[0]) <= step + colours[0].max(axis=1, keepdims=True) / 250).all()
    # The texels are the first row of `inputs`, of two.
    uvs = np.column_stack([(np.arange(256) + 0.75) / 256, np.full((256, 3), 0.25)])
    call = f"prelight_decode_bilinear(inputs, uv.xy, 0, {number}, {float(top)})"
    between = evaluate(call, texel=texels, uv=uvs)
    assert between[:-1] == pytest.approx(0.75 * found[:-1] + 0.25 * found[1:], rel=1e-3, abs=1e-5)


@on_a_gpu
def test_levels_show_in_red_green_and_blue():
    found = evaluate(
        "prelight_level_colour(prelight_wanted_level(far.x, 0.001, 0.05))", far=[[1], [100], [200], [400]]
    )
    assert found == pytest.approx(np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0.5)]), abs=1e-3)
