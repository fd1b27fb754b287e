"""A material's fine relief, as views and exports read it.

Every map tiles, has its rows bottom-up, and speaks in the mesh's tangent frame: x along the tangent, y along
the bitangent. A turn or a mirror in the material's mapping is already worked in.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .snapshot import Floats, Mesh

Halves = NDArray[np.float16]


@dataclass(frozen=True, eq=False)
class Relief:
    """The MI maps, each (height, width, 4), so that it is one RGBA texture."""

    # RGB: the three weights, so that light = r * basis0 + g * basis1 + b * basis2.
    # A: their sum, the light under a white sky.
    weights: Floats
    # RGB: the bent normal, of length 1, from -1 to 1.
    # A: micro-occlusion, the share of a white sky's light that arrives directly.
    normals: Floats


@dataclass(frozen=True)
class ReliefImages:
    """The `name_full` of the Blender images that hold a Relief: half EXR files, packed."""

    weights: str
    normals: str


@dataclass(frozen=True)
class NormalImage:
    """A Blender image that is a normal map as it stands: see `prelight_tangent_normal` in relief.glsl."""

    name: str  # its `name_full`
    strength: float
    is_directx: bool


@dataclass(frozen=True, eq=False)
class Detail:
    uv_layer: str  # empty for the layer that is active for rendering
    image_from_uv: tuple[float, ...]  # the two rows of an affine map
    # The material's own normals. From heights, or from an image that is marked as colour, they are
    # (height, width, 4) colours of an OpenGL normal map of strength 1. None if only the MI maps have any.
    normals: NormalImage | Halves | None
    relief: ReliefImages | None = None  # once it has been traced

    def uvs(self, mesh: Mesh) -> Floats:
        """(T, 3, 2): where a mesh's corners read the maps. Without UVs, Cycles reads at 0."""
        uvs = mesh.uv_layers.get(self.uv_layer) if self.uv_layer else mesh.texture_uvs
        rows = np.reshape(self.image_from_uv, (2, 3)).astype(np.float32)
        if uvs is None:
            uvs = np.zeros((len(mesh.faces), 3, 2), np.float32)
        moved: Floats = uvs[..., :1] * rows[:, 0] + uvs[..., 1:] * rows[:, 1] + rows[:, 2]
        return moved
