"""Where charts are cut, and how true they are. `laid_out` checks padding, overlap and bounds every time."""

import numpy as np
import pytest
from layouts import ball, copy_of, cube, joined, laid_out, mesh_of, patch, square, tube


def fold(degrees):
    """Two unit squares that meet along the y axis."""
    angle = np.radians(degrees)

    def point_at(u, v):
        return np.where(u < 0.5, -1, np.cos(angle) * (2 * u - 1)), v, np.sin(angle) * (u > 0.5)

    return patch(point_at, 2, 1)


def unwelded(points, polygons):
    return points[polygons].reshape(-1, 3), np.arange(polygons.size).reshape(polygons.shape)


def test_a_turned_building_lies_along_the_texel_grid():
    outline = np.array([(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)])
    floor = np.column_stack([outline, np.zeros(6)]), [(3, 4, 5, 0, 1, 2)]
    points, polygons = joined(cube(at=(5, 0, 0)), floor)
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    mesh = mesh_of(points @ turn, polygons)
    laid = laid_out([mesh], texel_size=0.02)
    assert laid.chart_count == 7
    is_wall = (np.abs(np.diff(points[mesh.triangles], axis=1)) > 0).sum(axis=2) == 1
    assert np.abs(np.diff(laid.texels, axis=1))[is_wall].min(axis=1).max() < 1e-2


@pytest.mark.parametrize(
    ("degrees", "smooth", "charts"), [(20, False, 1), (60, False, 2), (60, True, 1), (90, True, 2)]
)
def test_a_fold_is_cut_where_light_jumps(degrees, smooth, charts):
    assert laid_out([mesh_of(*fold(degrees), smooth=smooth)], texel_size=0.05).chart_count == charts


def test_a_crease_that_fades_out_still_parts_its_sides():
    mesh = mesh_of(*patch(lambda u, v: (u, v, np.abs(u - 0.5) * v**2), 8, 8))
    laid = laid_out([mesh], texel_size=0.02)
    left, right = laid.charts[[np.flatnonzero(mesh.faces == face)[0] for face in (59, 60)]]
    assert left != right


def test_a_floor_is_cut_where_a_wall_stands_on_its_edges():
    wall = np.array([(0, 0, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1)]), [(0, 1, 2, 3)]
    assert laid_out([mesh_of(*joined(fold(0), wall))], texel_size=0.05).chart_count == 3


def test_a_tube_unrolls_into_one_true_rectangle():
    laid = laid_out([mesh_of(*unwelded(*tube()))], texel_size=0.02)
    assert laid.chart_count == 1
    assert laid.edge_texel_sizes() == pytest.approx(0.02, rel=0.01)
    assert laid.fill > 0.95


def test_a_window_in_a_tube_needs_no_cut_of_its_own():
    points, quads = tube(rings=6)
    laid = laid_out([mesh_of(points, np.delete(quads, [54, 66, 78], axis=0))], texel_size=0.02)
    # Only one line of vertices, from rim to rim, is doubled; and the points of `tube` double one already.
    assert len(np.unique(laid.texels.reshape(-1, 2), axis=0)) <= len(points) + 1
    assert laid.chart_count == 1


def test_vertices_that_differ_by_rounding_are_welded():
    points, quads = unwelded(*square(cuts=6))
    points += np.random.default_rng(1).normal(0, 1e-7, points.shape)
    assert laid_out([mesh_of(points, quads)], texel_size=0.02).chart_count == 1


@pytest.mark.parametrize(
    ("shape", "most_charts"),
    [
        (ball(32), 5),
        (patch(lambda u, v: (4 * u, 4 * v, 0.3 * np.sin(9 * u) * np.cos(7 * v)), 40, 40), 1),
        (patch(lambda u, v: (2 * u, 0.15 * np.sin(30 * u) * (1.1 - v), 2 * v), 100, 12), 2),
    ],
    ids=["ball", "terrain", "curtain"],
)
def test_curved_surfaces_make_few_charts_of_little_stretch(shape, most_charts):
    laid = laid_out([mesh_of(*shape, smooth=True)], texel_size=0.02)
    assert laid.chart_count <= most_charts
    errors = np.log(laid.edge_texel_sizes() / 0.02)
    assert np.sqrt(np.mean(errors**2)) < 0.15
    assert np.abs(errors).max() < np.log(2.6)


def test_a_spiral_ramp_is_cut_before_it_covers_itself():
    ramp = patch(lambda u, v: ((2 - v) * np.cos(18 * u), (2 - v) * np.sin(18 * u), 0.2 * u), 90, 2)
    assert 3 <= laid_out([mesh_of(*ramp)], texel_size=0.04).chart_count <= 6


def test_duplicates_and_back_faces_each_get_a_chart():
    points, quads = square(cuts=5)
    mesh = mesh_of(points, [*quads, *quads, *quads[:, ::-1]])
    assert laid_out([mesh], texel_size=0.02).chart_count == 3


def test_a_flipped_face_is_parted_from_its_neighbours():
    points, quads = square(cuts=3)
    quads[4] = quads[4, ::-1]
    assert laid_out([mesh_of(points, quads)], texel_size=0.02).chart_count == 2


@pytest.mark.parametrize("seed", range(6))
def test_a_face_of_any_shape_is_one_chart(seed):
    rng = np.random.default_rng(seed)
    count = 4 + 3 * seed
    laid = laid_out([mesh_of(rng.normal(size=(count, 3)), [np.arange(count)])], texel_size=0.05)
    assert laid.chart_count == 1
    assert laid.texel_size() == pytest.approx(0.05, rel=0.1)


def test_collapsed_faces_take_no_room_and_a_speck_gets_a_texel():
    needles = np.array([(0, 0, 0), (0.5, 0, 0), (1, 0, 0)]), [(0, 1, 2), (0, 0, 0)]
    meshes = [mesh_of(*joined(square(), needles)), mesh_of(*cube(1e-4)), mesh_of(*needles)]
    laid = laid_out(meshes, texel_size=0.1)
    assert laid.chart_count == 1 + 6 + 1
    assert laid.texel_areas[laid.copies == 1] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("scale", [(1, 1, 1), (8, 1, 0.5), (-3, 1, 1), (1e-3, 2e-3, 1e-3)])
def test_density_is_even_in_the_world(scale):
    size = 0.01 * np.abs(scale).max()
    laid = laid_out([mesh_of(*cube())], [copy_of(scale=scale, texel_scale=2)], texel_size=size)
    assert laid.edge_texel_sizes() == pytest.approx(size / 2, rel=0.06)


def test_a_mesh_far_from_its_origin_keeps_its_charts():
    points, quads = tube()
    assert laid_out([mesh_of(points + 1e4, quads)], texel_size=0.05).chart_count == 1


def sealed_where(mesh, is_sealed):
    return [is_sealed(*mesh.positions[mesh.triangles].mean(axis=1).T)]


def test_the_sealed_half_of_a_floor_gets_few_texels():
    mesh = mesh_of(*square(cuts=20))
    sealed = sealed_where(mesh, lambda x, y, z: x > 0.5)
    laid = laid_out([mesh], sealed=sealed, texel_size=0.005)
    assert laid.chart_count == 2
    assert laid.texel_size(~sealed[0]) == pytest.approx(0.005, rel=0.02)
    assert laid.texel_size(sealed_where(mesh, lambda x, y, z: x > 0.6)[0]) == pytest.approx(0.02, rel=0.05)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_noisy_sealed_flags_leave_a_wall_whole(share):
    mesh = mesh_of(*square(cuts=20))
    laid = laid_out([mesh], sealed=[np.random.default_rng(2).random(800) < share], texel_size=0.01)
    assert laid.chart_count == 1
    assert laid.texel_size() == pytest.approx(0.01, rel=0.02)


def mangled(rng):
    """A heap of shapes, with faces flipped, doubled and dropped, and vertices moved and merged."""
    points, polygons = joined(ball(12), tube(0.5, 1, 8, 3), cube(), square(2, 5))
    points = points + rng.normal(0, rng.choice([0, 1e-7, 0.03, 0.2]), points.shape)
    points[rng.integers(len(points), size=8)] = points[rng.integers(len(points), size=8)]
    polygons = [
        p[:: rng.choice([1, -1], p=[0.95, 0.05])] for p in polygons for _ in range(rng.poisson(0.1) + 1)
    ]
    strays = [rng.integers(len(points), size=rng.integers(3, 8)) for _ in range(6)]
    return mesh_of(points, [p for p in polygons if rng.random() < 0.95] + strays, smooth=rng.random() < 0.5)


@pytest.mark.parametrize("seed", range(16))
def test_mangled_scenes_are_laid_out_alike_on_any_number_of_threads(seed):
    rng = np.random.default_rng(seed)
    meshes = [mangled(rng) for _ in range(3)]
    copies = [copy_of(mesh, rng.uniform(0.3, 2, 3), rng.normal(0, 9, 3)) for mesh in (0, 1, 1, 2, 2, 2)]
    settings = {"texel_size": rng.uniform(0.08, 0.3), "page_size": int(rng.choice([50, 128, 512]))}
    sealed = [None, np.arange(len(meshes[1].faces)) < 150, None]
    one, many = (laid_out(meshes, copies, sealed, threads=threads, **settings) for threads in (1, 5))
    assert np.array_equal(one.texels, many.texels)
    assert np.array_equal(one.pages, many.pages)
