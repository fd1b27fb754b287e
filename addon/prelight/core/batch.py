"""The lightmapped meshes and their copies as flat arrays, so that many objects cost no more than one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .snapshot import Copy, Indices, Mesh, Snapshot

Doubles = NDArray[np.float64]
Integers = NDArray[np.intp]
Flags = NDArray[np.bool_]

# On a copy that is stretched unlike the others, texels may be this many times longer than asked.
MOST_SMEAR = 2.5


@dataclass(frozen=True, eq=False)
class Batch:
    """M meshes and their N copies. The copies of a mesh come together."""

    meshes: tuple[Mesh, ...]
    mesh_indices: Integers  # (M,) into the snapshot's
    metrics: Doubles  # (M, 3, 3) gives a mesh the mean shape and size that its copies have in the world
    copies: tuple[Copy, ...]
    copy_indices: Integers  # (N,) into the snapshot's
    copy_starts: Indices  # (M + 1,)
    world_from_object: Doubles  # (N, 3, 4), less the snapshot's origin
    scales: Doubles  # (N,) of each copy against its mesh's metric, times its texel scale

    @property
    def copy_counts(self) -> Integers:
        return np.diff(self.copy_starts).astype(np.intp)

    def reduce(self, operation: np.ufunc, by_copy: Doubles) -> Doubles:
        """One value for each mesh, from one for each copy."""
        by_mesh: Doubles = operation.reduceat(by_copy, self.copy_starts[:-1].astype(np.intp))
        return by_mesh

    def name_of(self, mesh: int) -> str:
        """What the artist knows a mesh by: an object that uses it."""
        return self.copies[int(self.copy_starts[mesh])].name


def gather(snapshot: Snapshot, lightmapped: Sequence[int]) -> Batch:
    """`lightmapped` are indices of copies."""
    copy_indices = np.array(sorted(lightmapped, key=lambda index: snapshot.copies[index].mesh), np.intp)
    copies = tuple(snapshot.copies[index] for index in copy_indices)
    mesh_indices, owners, counts = np.unique(
        [c.mesh for c in copies], return_inverse=True, return_counts=True
    )
    meshes = tuple(snapshot.meshes[index] for index in mesh_indices)
    world_from_object = np.array([copy.world_from_object for copy in copies], np.float64)[:, :3]
    world_from_object[:, :, 3] -= snapshot.origin
    copy_starts = starts_of(counts)

    # M^T M holds all that a transform does to lengths, and nothing of its turn or mirroring.
    linear = world_from_object[:, :, :3]
    stretches = linear.transpose(0, 2, 1) @ linear
    sizes = np.maximum(np.trace(stretches, axis1=1, axis2=2), 1e-60)
    shapes = stretches / sizes[:, None, None]
    firsts = copy_starts[:-1].astype(np.intp)
    mean_shapes = np.add.reduceat(shapes, firsts) / counts[:, None, None]
    mean_sizes = np.add.reduceat(sizes, firsts) / counts
    squares, axes = np.linalg.eigh(mean_shapes * mean_sizes[:, None, None])
    metrics = axes * np.sqrt(np.maximum(squares, 0))[:, None] @ axes.transpose(0, 2, 1)

    scales = np.sqrt(sizes / mean_sizes[owners])
    is_unlike = np.abs(shapes - mean_shapes[owners]).max(axis=(1, 2)) > 1e-3
    for mesh in np.unique(owners[is_unlike]):
        own = slice(copy_starts[mesh], copy_starts[mesh + 1])
        scales[own] = _scales_of_unlike(linear[own], metrics[mesh], meshes[mesh])
    scales = np.maximum(scales * [copy.texel_scale for copy in copies], 1e-9)
    return Batch(meshes, mesh_indices, metrics, copies, copy_indices, copy_starts, world_from_object, scales)


def starts_of(counts: Iterable[int]) -> Indices:
    return np.cumsum([0, *counts]).astype(np.uint32)


def join(arrays: Sequence[NDArray[Any]], dtype: type[np.generic]) -> NDArray[Any]:
    return np.ascontiguousarray(arrays[0] if len(arrays) == 1 else np.concatenate(arrays), dtype)


def area_vectors(mesh: Mesh) -> Doubles:
    """(T, 3): each triangle's normal, as long as twice its area."""
    corners = mesh.positions[mesh.triangles].astype(np.float64)
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def cofactors(transforms: Doubles) -> Doubles:
    """What (..., 3, 3) transforms do to area vectors."""
    return np.cross(np.roll(transforms, -1, axis=-2), np.roll(transforms, -2, axis=-2))


def _scales_of_unlike(transforms: Doubles, metric: Doubles, mesh: Mesh) -> Doubles:
    """For copies of different proportions, which no shared UVs can fit: by area, within a bound on smear."""
    vectors = area_vectors(mesh)
    moments = vectors.T @ (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))
    growth = cofactors(np.concatenate([metric[None], transforms]))
    squared_areas = np.maximum(np.einsum("nij,jk,nik->n", growth, moments, growth), 0)
    if not squared_areas[0] > 0:
        return np.ones(len(transforms))
    # Stretching a flat mesh along its normal smears nothing.
    shares, axes = np.linalg.eigh(moments / np.trace(moments))
    tangents = axes[:, shares < 0.95]
    longest = np.linalg.norm(transforms @ tangents @ np.linalg.pinv(metric @ tangents), 2, axis=(1, 2))
    scales: Doubles = np.maximum((squared_areas[1:] / squared_areas[0]) ** 0.25, longest / MOST_SMEAR)
    return scales
