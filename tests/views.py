"""The viewport without a window. Needs Mesa's EGL, or a GPU."""

import bpy
import gpu
import numpy as np
import pytest
import scenes
from mathutils import Matrix
from prelight.output.images import rgba
from prelight.viewport.offscreen import render_view
from prelight.viewport.renderer import Eye
from scenes import node

HAS_GPU = bpy.app.version >= (5, 3)
needs_gpu = [
    pytest.mark.slow,
    pytest.mark.skipif(not HAS_GPU, reason="this bpy has no GPU context without a window"),
]
SIZE = 16
BASIS = np.array([[2, 0, 2**0.5], [-1, 3**0.5, 2**0.5], [-1, -(3**0.5), 2**0.5]]) / 6**0.5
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


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def normal_mapped(normals, colour=1.0):
    """A matte material with a normal map of (height, width, 3) normals, or of one."""
    colours = unit(np.array(normals, ndmin=3)) / 2 + 0.5
    image = bpy.data.images.new("Normals", *colours.shape[1::-1], float_buffer=True, is_data=True)
    image.pixels.foreach_set(rgba(colours).ravel())

    def build(tree):
        normal = node(tree, "NormalMap", {"Color": node(tree, "TexImage", image=image)})
        return node(tree, "BsdfDiffuse", {"Color": colour, "Normal": normal})

    return scenes.material(build)
