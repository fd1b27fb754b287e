"""The MikkTSpace frame of a mesh."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .progress import Progress


def find_tangents(uvs: NDArray[np.float32] | None, **mesh: NDArray[Any]) -> NDArray[np.float32]:
    """`mesh` holds a Mesh's positions, triangles, corners, faces and normals."""
    count = len(mesh["faces"])
    arrays = {**mesh, "uvs": np.zeros((count, 3, 2), np.float32) if uvs is None else uvs}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    tangents = np.empty((count, 3, 4), np.float32)
    Progress().call(_native.find_tangents, {**arrays, "tangents": tangents}, 1)
    return tangents
