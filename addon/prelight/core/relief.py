"""MI: traces a terrain's own shadows and bounces into maps that tile."""

import numpy as np

from . import _native
from .details import Relief
from .progress import Progress
from .terrain import Terrain


def trace(terrain: Terrain, albedo: float, progress: Progress, threads: int) -> Relief:
    heights, rises = (np.ascontiguousarray(part, np.float32) for part in (terrain.heights, terrain.slopes))
    weights, normals = (np.empty((*heights.shape, 4), np.float32) for _ in range(2))
    arrays = {"heights": heights, "slopes": rises, "weights": weights, "normals": normals}
    progress.call(_native.trace_relief, arrays, threads, heights.shape[1], *terrain.steps.T.tolist(), albedo)
    height, width = terrain.size
    return Relief(weights[:height, :width], normals[:height, :width])
