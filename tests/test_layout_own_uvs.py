"""Hand-made Lightmap UVs, and Keep UVs."""

from dataclasses import replace

import numpy as np
import pytest
from layouts import copy_of, cube, laid_out, mesh_of, snapshot_of, square
from prelight.core.errors import PrelightError
from prelight.core.layout import Placement
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.unwrap import lay_out

UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


def islands(gap=0.05):
    """(6, 4, 2): a square for each face of a cube."""
    return 0.05 + np.array(list(np.ndindex(3, 2)))[:, None] * 0.3 + UNIT_SQUARE * (0.3 - gap)


def changed(face, values):
    uvs = islands()
    uvs[face] = values
    return uvs


@pytest.mark.parametrize("scales", [[1], [1, 1.4, 3]])
def test_sound_uvs_are_kept_at_the_scenes_density(scales):
    # A mirrored island is as good as any.
    mesh = mesh_of(*cube(), uvs=changed(0, islands()[0, ::-1]))
    copies = [copy_of(scale=scale) for scale in scales] + [copy_of(1)]
    laid = laid_out([mesh, mesh_of(*cube())], copies, texel_size=0.04)
    assert laid.layout.meshes[0].is_kept
    assert np.array_equal(laid.layout.meshes[0].uvs, mesh.lightmap_uvs)
    assert laid.edge_texel_sizes() == pytest.approx(0.04, rel=0.04)
    assert not laid.layout.problems


def test_one_island_that_fills_the_square_is_kept():
    points, quads = square(cuts=4)
    laid = laid_out([mesh_of(points, quads, uvs=points[quads, :2])], texel_size=0.05)
    assert laid.layout.meshes[0].is_kept
    assert laid.texel_size() == pytest.approx(0.05, rel=0.02)


def test_kept_uvs_get_the_default_density_of_fresh_ones():
    points, quads = square(cuts=8)
    meshes = mesh_of(points, quads), mesh_of(points, quads, uvs=points[quads, :2])
    fresh, kept = (lay_out(snapshot_of([mesh]), Settings(), Progress()) for mesh in meshes)
    assert kept.meshes[0].is_kept
    assert kept.texel_size == fresh.texel_size


def test_narrow_gaps_get_the_texels_that_they_need():
    laid = laid_out([mesh_of(*cube(), uvs=islands(0.01))], [copy_of(), copy_of(scale=1.5)], texel_size=0.5)
    assert laid.layout.meshes[0].is_kept
    assert laid.texel_size(laid.copies == 0) == pytest.approx(0.01 / 0.29 / 2, rel=0.1)


@pytest.mark.parametrize(
    ("uvs", "cause"),
    [
        (changed(1, np.nan), "not numbers"),
        (islands() * 2, "outside 0 to 1"),
        (changed(1, 0), "no longer fits"),
        (islands() * (1, 0.01), "no longer fits"),
        (changed(1, islands()[0]), "overlap"),
        (changed(1, islands()[0] + 0.1), "overlap"),
        (changed(1, islands()[0] / 4 + 0.1), "overlap"),
        (changed(1, islands()[1, [0, 1, 3, 2]]), "overlap"),
        (islands(1e-4), "too little room"),
    ],
)
def test_unsound_uvs_are_replaced_and_reported(uvs, cause):
    layout = laid_out([mesh_of(*cube(), uvs=uvs), mesh_of(*cube(), uvs=islands())], texel_size=0.1).layout
    assert [mesh.is_kept for mesh in layout.meshes] == [False, True]
    assert [(problem.subject, cause in problem.cause) for problem in layout.problems] == [("Prop0", True)]


def test_narrow_gaps_may_not_cost_a_page_for_each_of_many_copies():
    layout = laid_out([mesh_of(*cube(), uvs=islands(0.003))], [copy_of()] * 30, texel_size=0.1).layout
    assert not layout.meshes[0].is_kept
    assert "too little room" in layout.problems[0].cause


def test_uvs_of_an_earlier_bake_are_not_taken_for_hand_made():
    mesh = replace(mesh_of(*cube(), uvs=islands()), lightmap_is_hand_made=False)
    assert not laid_out([mesh], texel_size=0.1).layout.meshes[0].is_kept


def finished(meshes, copies=None):
    return lay_out(snapshot_of(meshes, copies), Settings(keep_uvs=True, page_size=101), Progress())


def test_keep_uvs_takes_the_layer_as_the_page():
    mesh = mesh_of(*cube(), uvs=islands())
    layout = finished([mesh], [copy_of(scale=2), copy_of(role="shadow_only")])
    assert layout.meshes[0].uvs is mesh.lightmap_uvs
    assert layout.placements == ((Placement(0, (1, 1), (0, 0)),), ())
    assert layout.page_sizes == ((101, 101),)
    assert layout.texel_size == pytest.approx(2 / (0.25 * 101))


@pytest.mark.parametrize(
    ("uvs", "copy_count", "cause"),
    [(None, 1, "no UV layer"), (changed(2, np.inf), 1, "not numbers"), (islands(), 2, "shares its mesh")],
)
def test_keep_uvs_names_the_object_that_it_cannot_use(uvs, copy_count, cause):
    with pytest.raises(PrelightError, match=f'"Crate".*{cause}.*Keep UVs off'):
        finished([mesh_of(*cube(), uvs=uvs)], [copy_of(name="Crate") for _ in range(copy_count)])
