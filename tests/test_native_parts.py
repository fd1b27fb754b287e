"""Pooled parts give any mix within their tolerance, whatever the shape of the array."""

from dataclasses import replace

import numpy as np
import pytest
from prelight import PrelightError
from prelight.core import parts
from prelight.core.progress import Progress

EVERY = np.ones(parts.MOST_PARTS, bool)


def pooled_of(arrays):
    cut = [parts.cut(array, Progress(), 2) for array in arrays]
    return parts.pool(cut, [0] * len(arrays), Progress(), 2)


def mixed(pooled, gains, shape, is_changed=EVERY):
    table, colours = np.zeros((parts.MOST_PARTS, 3), "f4"), np.zeros(shape, "f4")
    table[: len(gains)] = gains
    parts.remix(pooled, table, is_changed, colours, 2)
    return colours


@pytest.mark.parametrize("shape", [(1, 1, 4), (13, 7, 4), (0, 3), (37, 3), (11, 3, 3)])
@pytest.mark.parametrize("count", [1, 9, parts.MOST_PARTS])
def test_any_mix_is_within_the_tolerance(shape, count):
    random = np.random.default_rng(count)
    forms = random.random((3, *shape))[random.integers(3, size=count)]
    levels = 10 ** random.uniform(-6, 3, (count, *[1] * len(shape)))
    arrays = (forms * levels * random.uniform(1, 1.05, forms.shape)).astype("f4")
    gains = random.random((count, 1)) * (random.random((count, 1)) < 0.5)
    gains[0] = 1
    found, expected = mixed(pooled_of(arrays), gains, shape), np.tensordot(gains[:, 0], arrays, 1)[..., :3]
    level = expected.max(axis=-1, keepdims=True)
    assert (np.abs(found[..., :3] - expected) <= (2 * parts.TOLERANCE + 0.02) * level).all()
    assert not found[..., 3:].any()


def test_parts_of_one_shape_share_a_layer_and_keep_their_sign():
    form = np.random.default_rng(0).normal(size=(16, 3))
    arrays = (np.arange(1, 33).reshape(-1, 1, 1) * form).astype("f4")
    pooled = pooled_of(arrays)
    assert len(pooled.layers) == 1
    np.testing.assert_allclose(mixed(pooled, np.eye(32)[5, :, None], form.shape), arrays[5], rtol=0.015)


def test_a_change_rewrites_only_what_its_part_reaches():
    arrays = np.zeros((2, 32, 3), "f4")
    arrays[0], arrays[1, 16:] = 1, 2
    colours = mixed(pooled_of(arrays), np.ones((2, 1)), (32, 3), np.arange(parts.MOST_PARTS) == 1)
    np.testing.assert_allclose(colours[:, 0], [0] * 16 + [3] * 16, rtol=0.01)


@pytest.mark.parametrize("name", ["starts", "shares", "layers"])
def test_damaged_parts_are_refused(name):
    pooled = pooled_of(np.ones((2, 32, 3), "f4"))
    with pytest.raises(PrelightError):
        mixed(replace(pooled, **{name: getattr(pooled, name)[:-1]}), np.ones((2, 1)), (32, 3))
