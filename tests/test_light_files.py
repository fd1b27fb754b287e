"""A Light goes into files and comes back the same."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pytest
from prelight import PrelightError, sync
from prelight.core.changes import is_same
from prelight.core.progress import Progress
from prelight.core.results import Light, Sun
from prelight.core.snapshot import Floats
from prelight.core.vertex_light import VertexLayout, VertexLight
from prelight.output.flat import flatten, rebuild
from prelight.output.light_files import decode_light, encode_light


@dataclass(frozen=True)
class Leaf:
    values: Floats


@dataclass(frozen=True)
class Tree:
    leaves: Mapping[int, tuple[Leaf | None, ...]]
    name: str = "later"


@pytest.mark.parametrize("kind", ["f2", "f8", "u1", "?", "i8", [("a", "u1"), ("b", "f4", (3,))]])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (5, 3)])
def test_any_array_survives_flattening(kind, shape):
    values = np.asarray((np.random.default_rng(1).random(shape) * 100).astype(kind)).T
    description, data = flatten(Tree({3: (Leaf(np.ones(3, "u1")), None, Leaf(values))}, 'a/b:é "x"'))
    tree = rebuild(Tree, json.loads(json.dumps(description)), data)
    restored = tree.leaves[3][2].values
    assert (tree.name, tree.leaves[3][1], restored.dtype) == ('a/b:é "x"', None, values.dtype)
    assert np.array_equal(restored, values) and restored.flags.aligned


def test_a_field_that_was_not_stored_takes_its_default():
    assert rebuild(Tree, {"fields": {"leaves": {"pairs": []}}}, np.empty(0, "u1")) == Tree({}, "later")


def test_maps_keep_their_alpha_and_arrays_keep_every_bit():
    random = np.random.default_rng(2)
    masked, opaque = random.random((2, 300, 5, 4)).astype("f2").astype("f4")
    masked[0, 0, 3], opaque[..., 3] = 0, 1
    rows = VertexLayout((None,), np.zeros(1, "i8"), np.ones(1, "i8"))
    vertices = VertexLight(rows, random.random((70_001, 3, 3), "f4"), random.random(70_001, "f4"))
    sun = Sun("Sun", (0.0, 0.0, 1.0), (1.0, 2.0, 3.0), 0.1)
    light = Light([{"light": masked, "occlusion": opaque}], sun, True, vertices)
    files = encode_light(sync.open_image_io(), light, Progress())
    restored = decode_light(files)
    assert is_same(replace(restored, pages=()), replace(light, pages=()))
    assert is_same(tuple(restored.pages[0].items()), tuple(light.pages[0].items()))
    with pytest.raises(PrelightError, match="damaged"):
        decode_light(replace(files, arrays=None))
