"""Follows a shader socket to what feeds it: a constant, a plain image, or a graph that is left to Cycles.

Only what importers put between an image and a shader is read here: a channel, a factor and a cut-off.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ..core.snapshot import Rgb
from .scratch import NAME, Scratch

Ray = Literal["diffuse", "shadow"]
Groups = tuple[bpy.types.Node, ...]  # the group nodes that lead to a socket, outermost first
LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)
ALPHA = 3
BRIGHTEST = 1e15  # more is taken for a fault, and its square would overflow a float
_DEEPEST = 7  # nodes between an image and a shader; importers need five
_TESTS = ("LESS_THAN", "GREATER_THAN", "ROUND")
MISSING_GREY = 0.5  # Cycles' magenta would stain everything near it
IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Plug:
    """A socket, inside the groups that lead to it."""

    socket: bpy.types.NodeSocket
    groups: Groups = ()

    def input(self, key: str | int) -> "Plug":
        """An input of the same node."""
        return Plug(self.socket.node.inputs[key], self.groups)


@dataclass(frozen=True)
class Frame:
    """Where an image lies on a mesh: a UV layer, then the two rows of an affine map."""

    layer: str = ""  # empty for the layer that is active for rendering
    image_from_uv: tuple[float, ...] = IDENTITY


@dataclass(frozen=True)
class Graph:
    """Whatever reaches an input socket, as one kind of ray sees it."""

    plug: Plug
    ray: Ray


@dataclass(frozen=True)
class Picture:
    """gain * texel + offset, where the texel is first cut to 0 or 1 if there is a cut-off."""

    image: bpy.types.Image
    frame: Frame | None = None  # on a surface
    image_from_world: tuple[float, ...] = ()  # or as a panorama: a 3 x 3 rotation
    is_smooth: bool = True
    repeats: bool = True
    is_unpremultiplied: bool = False  # Cycles divides colour by alpha only where the node's Alpha is used
    channel: int | None = None  # None is RGB
    is_grey: bool = False
    cutoff: float | None = None
    gain: Rgb = (1.0, 1.0, 1.0)
    offset: Rgb = (0.0, 0.0, 0.0)
    graph: Graph | None = field(default=None, compare=False)  # the same, for where Cycles must place it


Input = Rgb | Picture | Graph


def rgb(value: Any) -> Rgb:
    """A number, colour or vector as three finite numbers."""
    r, g, b = (value, value, value) if isinstance(value, int | float) else (*value, 0.0)[:3]
    if abs(r) + abs(g) + abs(b) < 1e30:
        return float(r), float(g), float(b)
    return 0.0, 0.0, 0.0


def node_tree(owner: bpy.types.ID) -> Any:
    """The tree that Cycles uses for a material, world or lamp, or None."""
    is_always_used = bpy.app.version >= ((5, 1) if owner.id_type == "LIGHT" else (5, 0))
    return owner.node_tree if is_always_used or owner.use_nodes else None


def surface(owner: bpy.types.ID) -> Plug | None:
    output = node_tree(owner).get_output_node("CYCLES")
    return Plug(output.inputs["Surface"]) if output else None


def _same_socket(sockets: Any, like: bpy.types.NodeSocket) -> Any:
    return next((socket for socket in sockets if socket.identifier == like.identifier), None)


@cache
def _feeders(tree: bpy.types.NodeTree) -> dict[bpy.types.NodeSocket, bpy.types.NodeSocket]:
    """`socket.links` searches the whole tree each time."""
    return {link.to_socket: link.from_socket for link in tree.links if link.is_valid and not link.is_muted}


@contextmanager
def reading_trees() -> Iterator[None]:
    """Trees may be followed only within this block, and must not be rewired in it."""
    try:
        yield
    finally:
        _feeders.cache_clear()


def feeder(socket: bpy.types.NodeSocket) -> Any:
    """The output that is linked to an input, or None."""
    return _feeders(socket.id_data).get(socket) if socket.is_linked else None


def _through(output: bpy.types.NodeSocket, groups: Groups) -> Plug | None:
    """The input that a node merely hands on to `output`; the output itself if the node does real work."""
    node = output.node
    if node.mute:
        inner = next((link.from_socket for link in node.internal_links if link.to_socket == output), None)
        return Plug(inner, groups) if inner and inner.is_linked else None
    if node.type == "REROUTE":
        return Plug(node.inputs[0], groups)
    if node.type == "GROUP_INPUT":
        outer = _same_socket(groups[-1].inputs, output) if groups else None
        return outer and Plug(outer, groups[:-1])
    if node.type == "GROUP" or isinstance(node, bpy.types.ShaderNodeCustomGroup):
        nodes = node.node_tree.nodes if node.node_tree else ()
        end = next((n for n in nodes if n.type == "GROUP_OUTPUT" and n.is_active_output), None)
        inner = end and _same_socket(end.inputs, output)
        return inner and Plug(inner, (*groups, node))
    return Plug(output, groups)


def _trail(plug: Plug) -> list[Plug]:
    trail = [plug]
    while not trail[-1].socket.is_output and (output := feeder(trail[-1].socket)):
        step = _through(output, trail[-1].groups)
        if step is None:
            break
        trail.append(step)
    return trail


def source(plug: Plug) -> Plug:
    """Past reroutes, muted nodes and groups: the output that does the work, or else an open input."""
    return _trail(plug)[-1]


def upstream(plug: Plug, is_last: Callable[[Plug], object] = lambda output: False) -> list[Plug]:
    """Every working output that an input depends on, looking no further than those that are last."""
    found: dict[Plug, None] = {}
    waiting = [plug]
    while waiting:
        end = source(waiting.pop())
        if end.socket.is_output and end not in found:
            found[end] = None
            inputs = () if is_last(end) else end.socket.node.inputs
            waiting += [Plug(socket, end.groups) for socket in inputs if socket.enabled and socket.is_linked]
    return list(found)


def is_missing(image: bpy.types.Image | None) -> bool:
    if image is None or image.source != "FILE" or image.packed_file or image.is_dirty:
        return image is None
    return not image_path(image).is_file()


def image_path(image: bpy.types.Image) -> Path:
    return Path(bpy.path.native_pathsep(bpy.path.abspath(image.filepath, library=image.library)))


def imposed(output: Plug, ray: Ray) -> float | None:
    """An output's value where a bake differs from a render: it has no camera, and shows no magenta."""
    node, name = output.socket.node, output.socket.name
    if node.type == "LIGHT_PATH":
        kinds = ("Is Shadow Ray",) if ray == "shadow" else ("Is Diffuse Ray", "Is Reflection Ray")
        return float(name in (*kinds, "Ray Length", "Ray Depth", "Diffuse Depth"))
    if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT") and is_missing(node.image):
        return 1.0 if name == "Alpha" else MISSING_GREY
    return None


def sees_ray(plug: Plug) -> bool:
    return any(output.socket.node.type == "LIGHT_PATH" for output in upstream(plug))


def read_input(plug: Plug, ray: Ray = "diffuse", depth: int = 0) -> Input:
    trail = _trail(plug)
    value = _read_end(trail[-1], ray, depth) if depth < _DEEPEST else None
    if value is not None and any(step.socket.type == "VALUE" for step in trail):
        value = None if trail[-1].socket.type == "VECTOR" else _grey(value)
    if isinstance(value, tuple):
        return value
    graph = Graph(plug, "shadow" if ray == "shadow" and sees_ray(plug) else "diffuse")
    return graph if value is None else replace(value, graph=graph)


def as_graph(value: Picture | Graph) -> Graph:
    graph = value.graph if isinstance(value, Picture) else value
    assert graph is not None
    return graph


def _grey(value: Rgb | Picture) -> Rgb | Picture | None:
    if isinstance(value, tuple):
        return value if len(set(value)) == 1 else rgb(float(LUMINANCE @ value))
    if len(set(value.gain)) > 1 or len(set(value.offset)) > 1:
        return None
    return replace(value, is_grey=True) if value.channel is None else value


def _read_end(end: Plug, ray: Ray, depth: int) -> Rgb | Picture | None:
    def operand(key: int) -> Input:
        return read_input(end.input(key), ray, depth + 1)

    socket, node = end.socket, end.socket.node
    if not socket.is_output or node.type in ("RGB", "VALUE"):
        value = getattr(socket, "default_value", None)
        return None if value is None or isinstance(value, str | bpy.types.ID) else rgb(value)
    if (fixed := imposed(end, ray)) is not None:
        return rgb(fixed)
    if node.type == "TEX_IMAGE":
        return read_picture(end)
    if node.type == "TEX_ENVIRONMENT":
        return _panorama(end)
    if node.type == "BLACKBODY":
        kelvin = operand(0)
        return _blackbody(kelvin[0], _working_space()) if isinstance(kelvin, tuple) else None
    if node.type == "SEPARATE_COLOR" and node.mode == "RGB":
        return _channel(operand(0), list(node.outputs).index(socket))
    if node.type == "MATH" and node.operation in ("MULTIPLY", "SUBTRACT", *_TESTS) and not node.use_clamp:
        return _math(node.operation, operand(0), operand(1))
    if (node.type == "MIX_RGB" and not node.use_clamp) or (
        node.type == "MIX" and node.data_type == "RGBA" and not node.clamp_result
    ):
        factor, a, b = (operand(key) for key, its in enumerate(node.inputs) if its.enabled)
        return _math("MULTIPLY", a, b) if node.blend_type == "MULTIPLY" and factor == rgb(1) else None
    return None


def _working_space() -> str:
    return str(bpy.data.colorspace.working_space) if bpy.app.version >= (5, 0) else "Linear Rec.709"


@lru_cache(maxsize=4096)
def _blackbody(kelvin: float, working_space: str) -> Rgb:
    """A lamp is the one place where Blender shows its table to Python."""
    with Scratch() as scratch:
        light = scratch.own(bpy.data.lights.new(NAME, "POINT"))
        light.use_temperature, light.temperature = True, kelvin
        return rgb(light.temperature_color)


def _channel(colour: Input, index: int) -> Picture | None:
    if not isinstance(colour, Picture) or colour.channel is not None or colour.is_grey:
        return None
    return replace(colour, channel=index, gain=rgb(colour.gain[index]), offset=rgb(colour.offset[index]))


def _math(operation: str, a: Input, b: Input) -> Rgb | Picture | None:
    def scaled(value: Rgb | Picture, gain: Rgb, offset: Rgb = (0, 0, 0)) -> Rgb | Picture:
        if isinstance(value, tuple):
            return rgb(np.multiply(value, gain) + offset)
        return replace(
            value,
            gain=rgb(np.multiply(value.gain, gain)),
            offset=rgb(np.multiply(value.offset, gain) + offset),
        )

    if isinstance(a, Graph) or isinstance(b, Graph):
        return None
    if operation == "MULTIPLY" and isinstance(b, tuple):
        return scaled(a, b)
    if operation == "MULTIPLY" and isinstance(a, tuple):
        return scaled(b, a)
    if operation == "SUBTRACT" and isinstance(a, tuple):
        return scaled(b, rgb(-1), a)
    is_test = operation in _TESTS
    if is_test and isinstance(a, Picture) and isinstance(b, tuple) and a.cutoff is None and a.gain[0] > 0:
        limit = 0.5 if operation == "ROUND" else b[0]
        above = replace(a, cutoff=(limit - a.offset[0]) / a.gain[0], gain=rgb(1), offset=rgb(0))
        return scaled(above, rgb(-1), rgb(1)) if operation == "LESS_THAN" else above
    return None


def is_plain_image(image: bpy.types.Image) -> bool:
    """Whether `image.pixels` is scene linear or sRGB, and is what the render shows."""
    space = image.colorspace_settings
    is_rec709 = _working_space() == "Linear Rec.709"
    is_known = space.is_data or (is_rec709 and space.name in ("sRGB", "Linear Rec.709"))
    return image.source in ("FILE", "GENERATED") and bool(is_known)


def read_picture(end: Plug) -> Picture | None:
    node = end.socket.node
    frame = image_frame(end)
    if frame is None or not is_plain_image(node.image):
        return None
    return Picture(
        node.image,
        frame,
        is_smooth=node.interpolation != "Closest",
        repeats=node.extension == "REPEAT",
        is_unpremultiplied=node.outputs["Alpha"].is_linked,
        channel=ALPHA if end.socket.name == "Alpha" else None,
    )


def _panorama(end: Plug) -> Picture | None:
    node = end.socket.node
    matrix, start = coordinates(end)
    if start.socket.is_output:
        is_direction = start.socket.node.type == "TEX_COORD" and start.socket.name == "Generated"
    else:
        is_direction = start.socket.node == node
    if matrix is None or not is_direction or node.projection != "EQUIRECTANGULAR" or matrix[:3, 3].any():
        return None
    turn = matrix[:3, :3] / (np.linalg.norm(matrix[:3, 0]) or 1)
    if not np.allclose(turn @ turn.T, np.identity(3), atol=1e-5) or not is_plain_image(node.image):
        return None
    is_smooth = node.interpolation != "Closest"
    return Picture(node.image, image_from_world=tuple(turn.ravel().tolist()), is_smooth=is_smooth)


def image_frame(end: Plug) -> Frame | None:
    """Where an Image Texture node lies, if that is on UVs."""
    matrix, start = coordinates(end)
    node = start.socket.node
    if matrix is None or end.socket.node.projection != "FLAT":
        return None
    is_default = not start.socket.is_output and node == end.socket.node
    layer = "" if is_default else uv_layer(start)
    return None if layer is None else Frame(layer, tuple(matrix[:2, [0, 1, 3]].ravel().tolist()))


def uv_layer(output: Plug) -> str | None:
    """The name of the UV layer that an output gives, if it gives one."""
    node = output.socket.node
    if node.type == "UVMAP" and not node.from_instancer:
        return str(node.uv_map)
    return "" if node.type == "TEX_COORD" and output.socket.name == "UV" and not node.from_instancer else None


def coordinates(texture: Plug) -> tuple[Any, Plug]:
    """A texture node's constant Mapping nodes as one matrix, and what feeds them.

    The matrix is None where the node carries a mapping of its own.
    """
    own = texture.socket.node.texture_mapping
    is_moved = any(own.translation) or any(own.rotation) or tuple(own.scale) != (1, 1, 1)
    is_swizzled = (own.mapping_x, own.mapping_y, own.mapping_z) != ("X", "Y", "Z")
    matrix, end = np.identity(4), source(texture.input("Vector"))
    while end.socket.is_output and end.socket.node.type == "MAPPING":
        step = _mapping(end)
        if step is None:
            break
        matrix, end = matrix @ step, source(end.input("Vector"))
    return (None if is_moved or is_swizzled else matrix), end


def _mapping(end: Plug) -> Any:
    node = end.socket.node
    location, rotation, scale = (read_input(end.input(index)) for index in (1, 2, 3))
    if not (isinstance(location, tuple) and isinstance(rotation, tuple) and isinstance(scale, tuple)):
        return None
    shift = None if node.vector_type == "VECTOR" else location
    matrix = np.array(Matrix.LocRotScale(shift, Euler(rotation), scale))
    if node.vector_type == "TEXTURE":
        return np.linalg.inv(matrix) if all(scale) else None
    return None if node.vector_type == "NORMAL" else matrix
