"""Materials for every placement, and the UVs that their textures are read at."""

from dataclasses import replace

import numpy as np

from ..core.snapshot import Floats, Material, Mesh
from . import images
from .channels import COLOUR_SIZE, CUT_OUT_SIZE, to_material
from .closures import respond
from .nodes import Graph, Input, Picture
from .objects import Stage
from .shading import Shading


def _material(shading: Shading) -> Material:
    closure = shading.closure
    size = CUT_OUT_SIZE if closure.cutting_inputs() else COLOUR_SIZE
    texels: dict[Input, Floats] = {}
    for value in closure.all_inputs():
        if isinstance(value, Picture) and value.image.size[0]:
            texels[value] = images.picture_texels(value, images.raw_pixels(value.image), (size, size), False)
        elif isinstance(value, Graph | Picture):
            texels[value] = np.full((1, 1, 1), 0.5, np.float32)
    return to_material(shading.name, respond(closure, texels))


def dress(stage: Stage) -> tuple[list[Mesh], list[Material], list[tuple[int, tuple[int, ...]]]]:
    """The meshes, the materials, and for each placement its mesh and the material in each slot."""
    shapes = {shape: k for k, shape in enumerate(dict.fromkeys(prop.shape for prop in stage.props))}
    shadings = {s: k for k, s in enumerate(dict.fromkeys(s for prop in stage.props for s in prop.shadings))}
    return (
        [replace(shape.mesh, material_uvs=shape.mesh.texture_uvs) for shape in shapes],
        [_material(shading) for shading in shadings],
        [(shapes[prop.shape], tuple(shadings[s] for s in prop.shadings)) for prop in stage.props],
    )
