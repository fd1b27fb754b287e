"""The world as a panorama of radiance."""

import bpy
import numpy as np

from ..core.snapshot import Floats
from . import images
from .closures import NOTHING, read_closure, respond
from .nodes import Graph, Input, coordinates, node_tree, source, surface

SKY_SIZE = (512, 1024)


def _panorama(graph: Graph) -> Floats:
    end = source(graph.plug)
    if end.socket.node.type != "TEX_ENVIRONMENT":
        return np.ones((1, 1, 1), np.float32)
    matrix, _ = coordinates(end)
    image = end.socket.node.image
    sky = images.resize(images.linear_colour(image, images.raw_pixels(image), False), SKY_SIZE)
    turns = np.arctan2(matrix[1, 0], matrix[0, 0]) / (2 * np.pi)
    return np.roll(sky, round(turns * SKY_SIZE[1]), axis=1)


def read_world(world: bpy.types.World | None) -> Floats:
    plug = surface(world) if world and node_tree(world) else None
    closure = read_closure(plug) if plug else NOTHING
    texels: dict[Input, Floats] = {v: _panorama(v) for v in closure.all_inputs() if isinstance(v, Graph)}
    return respond(closure, texels).emitted * np.ones(3, np.float32)
