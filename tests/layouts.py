"""Snapshots built without Blender, and a check of all that a layout promises."""

from dataclasses import dataclass

import numpy as np
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.snapshot import Copy, Mesh, Snapshot
from prelight.core.unwrap import lay_out

CUBE_FACES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def mesh_of(points, polygons, smooth=False, uvs=None):
    """Polygons are triangulated as fans. `uvs`, one for each corner of each polygon, are hand-made."""
    points = np.asarray(points, np.float32)
    vertices = np.concatenate(polygons).astype(np.uint32)
    starts = np.cumsum([0, *map(len, polygons)])
    fans = [(f, a, k, k + 1) for f, a in enumerate(starts[:-1]) for k in range(a + 1, starts[f + 1] - 1)]
    faces, corners = (np.array(fans, np.uint32)[:, columns].copy() for columns in (0, slice(1, 4)))
    triangles = vertices[corners]
    flat = np.cross(*np.diff(points[triangles].astype(float), axis=1).transpose(1, 0, 2))
    normals = np.repeat(flat[:, None], 3, axis=1)
    if smooth:
        sums = np.zeros((len(points), 3))
        np.add.at(sums, triangles, normals)
        normals = sums[triangles]
    normals = (normals / (np.linalg.norm(normals, axis=2, keepdims=True) + 1e-300)).astype(np.float32)
    layer = None if uvs is None else np.asarray(uvs, np.float32).reshape(-1, 2)[corners]
    slots = np.zeros(len(faces), np.uint32)
    return Mesh("Mesh", points, triangles, corners, faces, normals, slots, None, None, layer, uvs is not None)


def patch(point_at, columns, rows):
    """Points and quads of `point_at(u, v)`, over 0 to 1."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    points = np.stack(np.broadcast_arrays(*point_at(u, v)), axis=-1).reshape(-1, 3)
    firsts = np.arange(len(points)).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    return points, firsts + np.array([0, 1, columns + 2, columns + 1])


def square(size=1.0, cuts=1):
    return patch(lambda u, v: (size * u, size * v, 0), cuts, cuts)


def cube(size=1.0, at=(0, 0, 0)):
    return np.array(list(np.ndindex(2, 2, 2))) * size + at, np.array(CUBE_FACES)


def tube(radius=1.0, height=2.0, sides=24, rings=4):
    turn = 2 * np.pi
    return patch(
        lambda u, v: (radius * np.cos(turn * u), radius * np.sin(turn * u), height * v), sides, rings
    )


def ball(sides=24):
    def point_at(u, v):
        ring = np.sin(np.pi * v)
        return ring * np.cos(2 * np.pi * u), ring * np.sin(2 * np.pi * u), -np.cos(np.pi * v)

    return patch(point_at, sides, sides // 2)


def joined(*shapes):
    starts = np.cumsum([0, *(len(points) for points, _ in shapes)])
    polygons = [np.add(p, start) for (_, each), start in zip(shapes, starts, strict=False) for p in each]
    return np.concatenate([points for points, _ in shapes]), polygons


def copy_of(mesh=0, scale=1.0, at=(0, 0, 0), name="Prop", **more):
    matrix = np.diag([*np.broadcast_to(scale, 3), 1.0])
    matrix[:3, 3] = at
    return Copy(name, mesh, matrix, (0,), **more)


def snapshot_of(meshes, copies=None):
    copies = copies or [copy_of(index, name=f"Prop{index}") for index in range(len(meshes))]
    return Snapshot(tuple(meshes), tuple(copies), (), (), np.zeros((1, 1, 3), np.float32), np.zeros(3))


@dataclass
class Laid:
    """A layout, triangle by triangle, over all lightmapped copies."""

    layout: object
    copies: np.ndarray
    pages: np.ndarray
    charts: np.ndarray
    points: np.ndarray  # (T, 3, 3) in the world
    texels: np.ndarray  # (T, 3, 2) on the page

    @property
    def areas(self):
        return np.linalg.norm(np.cross(*np.diff(self.points, axis=1).transpose(1, 0, 2)), axis=1) / 2

    @property
    def texel_areas(self):
        return np.abs(np.linalg.det(np.diff(self.texels, axis=1))) / 2

    @property
    def chart_count(self):
        return len(np.unique(self.charts))

    @property
    def fill(self):
        return self.texel_areas.sum() / sum(width * height for width, height in self.layout.page_sizes)

    def texel_size(self, chosen=slice(None)):
        return np.sqrt(self.areas[chosen].sum() / self.texel_areas[chosen].sum())

    def edge_texel_sizes(self):
        world, page = (np.linalg.norm(np.roll(a, 1, axis=1) - a, axis=2) for a in (self.points, self.texels))
        return world[world > 1e-6] / page[world > 1e-6]


def laid_out(meshes, copies=None, sealed=None, **settings):
    """Lays the scene out, and checks what every layout must hold."""
    snapshot, settings = snapshot_of(meshes, copies), Settings(**settings)
    layout = lay_out(snapshot, settings, Progress(), sealed)
    assert all(
        0 < side <= settings.page_size and side % 4 == 0 for size in layout.page_sizes for side in size
    )
    each = [
        placed_triangles(snapshot, layout, index) for index, placed in enumerate(layout.placements) if placed
    ]
    copies, pages, points, texels = map(np.concatenate, zip(*each, strict=True))
    laid = Laid(layout, copies, pages, _charts(np.column_stack([copies, pages]), texels), points, texels)
    sizes = np.array(layout.page_sizes)[pages, None]
    assert ((texels >= 0.5) & (texels <= sizes - 0.5)).all(), "a look-up leaves the page"
    _check_padding(laid)
    _check_overlap(laid)
    return laid


def placed_triangles(snapshot, layout, index):
    copy = snapshot.copies[index]
    mesh, flat = snapshot.meshes[copy.mesh], layout.meshes[copy.mesh]
    by_corner = np.zeros((mesh.corners.max() + 1, 3))
    by_corner[mesh.corners] = values = np.dstack([flat.uvs, np.repeat(flat.parts[:, None], 3, axis=1)])
    assert (by_corner[mesh.corners] == values).all(), "a corner has two UVs, or a face two parts"
    assert ((flat.uvs >= 0) & (flat.uvs <= 1)).all()
    assert len(np.unique(flat.parts)) == len(layout.placements[index])
    rows = np.array(
        [(*p.scale, *p.offset, *layout.page_sizes[p.page], p.page) for p in layout.placements[index]]
    )
    rows = rows[flat.parts, None]
    points = mesh.positions[mesh.triangles] @ copy.world_from_object[:3, :3].T + copy.world_from_object[:3, 3]
    texels = (flat.uvs * rows[..., :2] + rows[..., 2:4]) * rows[..., 4:6]
    return np.full(len(points), index), rows[:, 0, 6].astype(int), points, texels


def _charts(owners, texels):
    """Triangles that share a point of the page are of one chart."""
    keys = np.column_stack([np.repeat(owners, 3, axis=0), texels.reshape(-1, 2)])
    nodes = np.unique(keys, axis=0, return_inverse=True)[1].reshape(-1, 3)
    labels = np.arange(nodes.max() + 1)
    while (np.ptp(labels[nodes], axis=1) > 0).any():
        np.minimum.at(labels, labels[nodes], labels[nodes].min(axis=1, keepdims=True))
        while (labels[labels] != labels).any():
            labels = labels[labels]
    return labels[nodes[:, 0]]


def _spread(counts):
    """For each of sum(counts) slots: whose it is, and its rank there."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)


def _check_padding(laid):
    """Looks up every quarter texel along every edge: where two charts are nearest, both have an edge."""
    starts = laid.texels.reshape(-1, 2)
    steps = np.roll(laid.texels, -1, axis=1).reshape(-1, 2) - starts
    counts = (4 * np.linalg.norm(steps, axis=1)).astype(int) + 1
    edges, ranks = _spread(counts)
    cells = np.floor(starts[edges] + steps[edges] * (ranks / counts[edges])[:, None] - 0.5).astype(int)
    cells = laid.pages[edges // 3] << 28 | cells[:, 0] << 14 | cells[:, 1]
    claims = np.unique(cells << 22 | laid.charts[edges // 3])
    claims = np.unique(claims[:, None] + (np.array([0, 1, 1 << 14, 1 << 14 | 1]) << 22))
    assert (np.diff(claims >> 22) > 0).all(), "two charts read one texel"


def _check_overlap(laid):
    """No point of a grid, one for each texel, is inside two triangles."""
    corners = laid.texels - (0.3183, 0.4142)
    low = np.ceil(corners.min(axis=1)).astype(int)
    sizes = np.floor(corners.max(axis=1)).astype(int) - low + 1
    triangles, ranks = _spread(sizes.prod(axis=1))
    points = low[triangles] + np.column_stack(np.divmod(ranks, sizes[triangles, 1]))
    steps = (np.roll(corners, -1, axis=1) - corners)[triangles]
    offsets = points[:, None] - corners[triangles]
    sides = steps[..., 0] * offsets[..., 1] - steps[..., 1] * offsets[..., 0]
    margins = 0.01 * np.linalg.norm(steps, axis=2)
    inside = (sides > margins).all(axis=1) | (sides < -margins).all(axis=1)
    covered = laid.pages[triangles[inside]] << 28 | points[inside, 0] << 14 | points[inside, 1]
    assert len(np.unique(covered)) == len(covered), "two triangles overlap"
