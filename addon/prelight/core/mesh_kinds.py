"""What a mesh's shape tells of it."""

import numpy as np

from .batch import area_vectors
from .snapshot import Mesh

# Of the edges of all triangles. A rock without a bottom has fewer, and a blade of grass more.
LEAST_OPEN_EDGES = 0.25


def is_sheet(mesh: Mesh) -> bool:
    """Whether it is made of open strips and cards, as foliage is."""
    places = np.unique(mesh.positions + 0.0, axis=0, return_inverse=True)[1].ravel()[mesh.triangles]
    following = np.roll(places, 1, axis=1)
    edges = np.minimum(places, following) * len(mesh.positions) + np.maximum(places, following)
    return bool((np.unique(edges, return_counts=True)[1] == 1).sum() >= LEAST_OPEN_EDGES * edges.size)


def is_flat(mesh: Mesh) -> bool:
    vectors = area_vectors(mesh)
    return bool(np.linalg.norm(vectors.sum(axis=0)) >= 0.99 * np.linalg.norm(vectors, axis=1).sum())
