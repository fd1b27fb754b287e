"""Copies, pages and density. `laid_out` checks padding, overlap and bounds every time."""

import re

import numpy as np
import pytest
from layouts import ball, copy_of, cube, joined, laid_out, mesh_of, patch, snapshot_of, square, tube
from prelight.core import _native
from prelight.core.batch import gather
from prelight.core.charts import CHART, mesh_arrays
from prelight.core.errors import Cancelled, PrelightError
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.unwrap import lay_out


def crates(count, spread=20):
    rng = np.random.default_rng(3)
    places = rng.uniform(0, spread, (count, 3)) * (1, 1, 0)
    return [(cube()[0] * rng.uniform(0.3, 1.5, 3) + place, cube()[1]) for place in places]


def unchecked(meshes, copies=None, **settings):
    return lay_out(snapshot_of(meshes, copies), Settings(**settings), Progress())


def texels_of(layout):
    return sum(width * height for width, height in layout.page_sizes)


def test_neighbouring_charts_are_one_texel_apart():
    # A square of 15 texels reads 16, so sixteen of them fill a page of 64 exactly.
    laid = laid_out([mesh_of(*square(15))] * 16, texel_size=1, page_size=64)
    assert laid.layout.page_sizes == ((64, 64),)


def test_small_charts_go_into_the_holes_of_large_ones():
    points, quads = square(6, cuts=6)
    frame = mesh_of(points, [quad for quad in quads if np.abs(points[quad].mean(axis=0)[:2] - 3).max() > 2])
    alone, with_crate = (laid_out(each, texel_size=0.1) for each in ([frame], [frame, mesh_of(*cube())]))
    assert with_crate.layout.page_sizes == alone.layout.page_sizes == ((64, 64),)


def test_many_objects_pack_as_tightly_as_one():
    shapes = crates(150)
    apart = laid_out([mesh_of(*shape) for shape in shapes], texel_size=0.06)
    together = laid_out([mesh_of(*joined(*shapes))], texel_size=0.06)
    assert apart.fill == pytest.approx(together.fill, abs=0.02)
    assert apart.fill > 0.82


@pytest.mark.parametrize("scales", [(1, 1, 1), (1, 1.3, 1.7), (1, 2, 3.3), (-1, 1.5, 1)])
def test_copies_share_uvs_and_keep_their_density(scales):
    copies = [copy_of(scale=scale) for scale in scales]
    laid = laid_out([mesh_of(*joined(ball(12), tube(0.3), cube()))], copies, texel_size=0.04)
    assert [laid.texel_size(laid.copies == index) for index in range(3)] == pytest.approx(
        [0.04] * 3, rel=0.06
    )


def test_a_tiny_copy_does_not_turn_a_large_one_into_gutters():
    laid = laid_out([mesh_of(*cube())], [copy_of(scale=1e-3), copy_of(scale=4)], texel_size=0.05)
    assert laid.texel_size(laid.copies == 1) == pytest.approx(0.05, rel=0.05)
    assert laid.fill > 0.7


def test_copies_stretched_differently_get_texels_by_their_area():
    copies = [copy_of(scale=(4, 1, 1)), copy_of(scale=(1, 4, 9)), copy_of(scale=(3, 3, 0))]
    laid = laid_out([mesh_of(*square())], copies, texel_size=0.02)
    assert [laid.texel_size(laid.copies == index) for index in range(3)] == pytest.approx(
        [0.02] * 3, rel=0.05
    )


def test_a_cube_stretched_into_a_beam_is_not_smeared():
    laid = laid_out([mesh_of(*cube())], [copy_of(), copy_of(), copy_of(scale=(0.1, 6, 0.1))], texel_size=0.05)
    assert laid.edge_texel_sizes().max() < 0.05 * 2.5 * 1.1


def test_only_lightmapped_copies_are_placed():
    copies = [copy_of(0, role="vertex"), copy_of(1), copy_of(1, role="shadow_only")]
    layout = laid_out([mesh_of(*cube())] * 2, copies, texel_size=0.1).layout
    assert [len(placed) for placed in layout.placements] == [0, 1, 0]
    assert layout.meshes[0] is None
    with pytest.raises(PrelightError, match="Nothing to bake"):
        unchecked([mesh_of(*cube())], copies[2:])


@pytest.mark.parametrize("scales", [[1], [1, 2.5]])
def test_a_large_mesh_spans_pages_at_full_density(scales):
    laid = laid_out(
        [mesh_of(*square(10, 20))], [copy_of(scale=s) for s in scales], texel_size=0.06, page_size=64
    )
    assert len(laid.layout.placements[0]) >= 7
    assert laid.edge_texel_sizes() == pytest.approx(0.06, rel=0.1)
    assert not laid.layout.problems


def test_a_page_holds_whole_objects_from_one_place():
    laid = laid_out([mesh_of(*shape) for shape in crates(200, 100)], texel_size=0.12, page_size=64)
    assert all(len(placed) == 1 for placed in laid.layout.placements)
    centres = laid.points.mean(axis=1)
    spreads = [centres[laid.pages == page].std(axis=0).max() for page in np.unique(laid.pages)]
    assert len(spreads) > 20
    assert np.median(spreads) < 0.5 * centres.std(axis=0).max()


@pytest.mark.parametrize(("size", "problems"), [(8, 0), (2000, 1)])
def test_a_face_larger_than_a_page_is_reported_if_it_matters(size, problems):
    laid = laid_out([mesh_of(*square(size)), mesh_of(*cube())], texel_size=0.1, page_size=64)
    assert [problem.subject for problem in laid.layout.problems] == ["Prop0"] * problems
    assert laid.texel_size(laid.copies == 1) == pytest.approx(0.1, rel=0.03)


def test_the_default_density_does_not_depend_on_the_unit():
    mesh = mesh_of(*joined(*crates(4)))
    counts = [texels_of(unchecked([mesh], [copy_of(scale=scale)])) for scale in (1e-3, 1, 1e3, 1e5)]
    assert max(counts) < 1.25 * min(counts) < 500_000


def test_a_full_level_gets_about_two_million_texels():
    copies = [copy_of(at=(3 * index, 0, 0)) for index in range(100)]
    assert 1.5e6 < texels_of(unchecked([mesh_of(*tube(rings=8))], copies)) < 2.5e6


def mountains():
    return patch(lambda u, v: (2000 * u, 2000 * v, 30 * np.sin(60 * u) * np.sin(60 * v) * (u + v)), 40, 40)


@pytest.mark.parametrize(
    ("ground", "is_joined"), [(square(2000), False), (square(2000), True), (mountains(), False)]
)
def test_a_huge_ground_does_not_starve_the_houses(ground, is_joined):
    houses = [(8 * points, quads) for points, quads in crates(10)]
    alone = unchecked([mesh_of(*house) for house in houses]).texel_size
    shapes = [joined(ground, *houses)] if is_joined else [ground, *houses]
    layout = unchecked([mesh_of(*shape) for shape in shapes])
    assert layout.texel_size < 1.6 * alone
    assert texels_of(layout) < 2.5e6
    assert not layout.problems


def test_slivers_do_not_make_the_scene_a_giant():
    meshes = [mesh_of(*shape) for shape in crates(10)]
    assert unchecked([*meshes, mesh_of(*square(1e-3))]).texel_size == pytest.approx(
        unchecked(meshes).texel_size, rel=0.1
    )


@pytest.mark.parametrize("pages", [1, 3])
def test_a_budget_of_pages_is_filled(pages):
    layout = laid_out([mesh_of(*shape) for shape in crates(40)], fit_pages=pages, page_size=128).layout
    assert len(layout.page_sizes) == pages
    assert texels_of(layout) > 0.9 * pages * 128**2


def test_a_budget_that_no_density_meets_is_refused():
    with pytest.raises(PrelightError, match="at any texel size"):
        unchecked([mesh_of(*joined(*crates(40)))], fit_pages=1, page_size=16)


def test_too_many_texels_are_refused_with_a_size_that_fits():
    meshes = [mesh_of(*square(100, 100))]
    with pytest.raises(PrelightError, match="million") as refusal:
        unchecked(meshes, texel_size=1e-4)
    fitting = float(re.search(r"size of (\S+) or more", str(refusal.value))[1])
    assert 0.85 * 4e8 < (100 / fitting) ** 2 <= 4e8


def test_cancelling_stops_the_layout():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        lay_out(snapshot_of([mesh_of(*ball())]), Settings(), progress)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("triangles", lambda array: array + 8, "missing vertex"),
        ("triangle_starts", lambda array: array + 1, "must climb"),
        ("normals", lambda array: array[1:], "rows"),
        ("positions", lambda array: array.astype(float), "type"),
        ("uvs", lambda array: array[:, :, ::-1], "contiguous"),
    ],
)
def test_the_core_checks_its_arrays(name, spoil, message):
    arrays = mesh_arrays(gather(snapshot_of([mesh_of(*cube())]), [0]), np.array([0]))
    arrays |= {"is_sealed": np.zeros(12, "u1"), "charts": np.zeros(12, CHART)}
    arrays |= {"chart_of_triangles": np.zeros(12, "u4"), "uvs": np.zeros((12, 3, 2), "f4")}
    assert Progress().call(_native.unwrap, arrays, 1) == 6
    with pytest.raises(PrelightError, match=message):
        Progress().call(_native.unwrap, arrays | {name: spoil(arrays[name])}, 1)
