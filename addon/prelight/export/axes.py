"""From Blender's axes, with Z up, to glTF's, with Y up."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Doubles = NDArray[np.float64]

GLTF_FROM_BLENDER = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float64)
TURN = GLTF_FROM_BLENDER[:3, :3]


def y_up(vectors: ArrayLike) -> Doubles:
    return np.asarray(np.asarray(vectors) @ TURN.T)


def y_up_matrix(matrices: ArrayLike) -> Doubles:
    """(..., 4, 4), for geometry that is itself turned to Y up."""
    return np.asarray(GLTF_FROM_BLENDER @ np.asarray(matrices) @ GLTF_FROM_BLENDER.T)
