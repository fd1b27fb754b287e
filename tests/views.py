"""The viewport without a window. Needs Mesa's EGL, or a GPU."""

import bpy
import gpu
import numpy as np
import pytest
from mathutils import Matrix
from prelight.viewport.offscreen import render_view
from prelight.viewport.renderer import Eye

HAS_GPU = bpy.app.version >= (5, 3)
needs_gpu = [
    pytest.mark.slow,
    pytest.mark.skipif(not HAS_GPU, reason="this bpy has no GPU context without a window"),
]
SIZE = 16
# Looks down on the square from -2 to 2.
ABOVE = Eye(Matrix.Identity(4), Matrix.Diagonal((0.5, 0.5, -0.1, 1)))

if HAS_GPU:
    gpu.init()


def view(scene, showing=None, size=SIZE, **style):
    """Scene-linear RGB from above, rows bottom-up."""
    return render_view(scene, ABOVE, (size, size), showing, **style)[..., :3]


def places(size=SIZE):
    """The point at height 0 that each pixel of `view` shows."""
    along = (np.arange(size) + 0.5) / size * 4 - 2
    return np.stack([*np.meshgrid(along, along), np.zeros((size, size))], axis=-1)
