"""Finds a material's own relief: the image behind its Normal Map, Bump or Displacement node."""

from dataclasses import dataclass, replace
from typing import Literal

import bpy
import numpy as np

from ..core.errors import Problem
from .nodes import Frame, Picture, Plug, is_missing, node_tree, read_input, rgb, source, surface, upstream

_NOT_PLAIN = (
    "Its relief does not come straight from an image on UVs, so Prelight shades it as smooth.",
    "Bake the relief to a normal map, or choose an image in the material's Prelight panel.",
)


@dataclass(frozen=True)
class Bump:
    kind: Literal["normal", "height"]
    picture: Picture
    strength: float = 1.0
    distance: float = 0.0  # of a height map: from black to white in the world, negative if inverted
    is_directx: bool = False  # of a normal map: the nodes turn its green over

    @property
    def frame(self) -> Frame:
        return self.picture.frame or Frame()


def find_bump(material: bpy.types.Material) -> Bump | Problem | None:
    """None if the material is smooth. A normal map goes before heights. Call it within `reading_trees`."""
    plug = surface(material) if node_tree(material) else None
    if plug is None:
        return None
    shaders = [end for end in upstream(plug) if end.socket.type == "SHADER"]
    plugs = [end.input("Normal") for end in shaders if "Normal" in end.socket.node.inputs]
    ends = [end for start in (*plugs, plug.input("Displacement")) for end in upstream(start)]
    found = [
        _read_node(end, material)
        for kind in ("NORMAL_MAP", "BUMP", "DISPLACEMENT")
        for end in ends
        if end.socket.node.type == kind
    ]
    return next((bump for bump in found if isinstance(bump, Bump)), next(filter(None, found), None))


def _read_node(end: Plug, material: bpy.types.Material) -> Bump | Problem | None:
    node = end.socket.node
    fed = end.input("Color" if node.type == "NORMAL_MAP" else "Height")
    for image in (getattr(output.socket.node, "image", None) for output in upstream(fed)):
        if image and is_missing(image):
            return missing(image)
    strength = rgb(1) if node.type == "DISPLACEMENT" else read_input(end.input("Strength"))
    if strength == rgb(0) or isinstance(read_input(fed), tuple):
        return None
    bump = _normal_map(end) if node.type == "NORMAL_MAP" else _heights(end)
    if bump is None or not isinstance(strength, tuple):
        return Problem(material.name_full, *_NOT_PLAIN)
    return replace(bump, strength=max(strength[0], 0.0))


def missing(image: bpy.types.Image) -> Problem:
    return Problem(
        image.name_full,
        f"The image cannot be read from {image.filepath or 'this file'}, so its relief is left out.",
        "Restore it with File > External Data > Find Missing Files.",
    )


def _normal_map(end: Plug) -> Bump | None:
    node = end.socket.node
    picture = _picture(end.input("Color"))
    if node.space != "TANGENT" or picture is None or picture.channel is not None:
        return None
    is_turned = (picture.gain, picture.offset) == ((1, -1, 1), (0, 1, 0))
    if not is_turned and (picture.gain, picture.offset) != (rgb(1), rgb(0)):
        return None
    says_directx = bpy.app.version >= (5, 1) and node.convention == "DIRECTX"
    return Bump("normal", replace(picture, gain=rgb(1), offset=rgb(0)), is_directx=is_turned != says_directx)


def _heights(end: Plug) -> Bump | None:
    node = end.socket.node
    picture = _picture(end.input("Height"))
    distance = read_input(end.input("Distance" if node.type == "BUMP" else "Scale"))
    if picture is None or picture.cutoff is not None or not isinstance(distance, tuple):
        return None
    signed = distance[0] * picture.gain[0] * (-1 if node.type == "BUMP" and node.invert else 1)
    bare = replace(picture, gain=rgb(1), offset=rgb(0), is_grey=picture.channel is None)
    return Bump("height", bare, distance=signed)


def _picture(plug: Plug) -> Picture | None:
    """As `read_input`, and through the nodes with which artists turn a channel over."""
    end = source(plug)
    kind = end.socket.node.type if end.socket.is_output else None
    if kind == "COMBINE_COLOR" and end.socket.node.mode == "RGB":
        return _joined([_picture(end.input(index)) for index in range(3)])
    if kind not in ("INVERT", "CURVE_RGB"):
        value = read_input(plug)
        return value if isinstance(value, Picture) and value.frame else None
    inner = _picture(end.input(1))
    ramp = np.array([[1.0] * 3, [0.5] * 3, [0.0] * 3]) if kind == "INVERT" else _curves(end.socket.node)
    is_straight = np.allclose(ramp[1], (ramp[0] + ramp[2]) / 2, atol=0.01)
    if inner is None or not is_straight or read_input(end.input(0)) != rgb(1):
        return None
    gain = ramp[2] - ramp[0]
    return replace(inner, gain=rgb(gain * inner.gain), offset=rgb(gain * inner.offset + ramp[0]))


def _curves(node: bpy.types.Node) -> np.ndarray:
    """What an RGB Curves node makes of black, mid grey and white."""
    mapping = node.mapping
    mapping.initialize()
    *channels, combined = mapping.curves
    levels = [mapping.evaluate(combined, level) for level in (0, 0.5, 1)]
    return np.round([[mapping.evaluate(curve, level) for curve in channels] for level in levels], 2)


def _joined(parts: list[Picture | None]) -> Picture | None:
    """The picture whose red, green and blue these are, if there is one."""
    known = [part for index, part in enumerate(parts) if part and part.channel == index]
    whole = {replace(part, channel=None, gain=rgb(1), offset=rgb(0)) for part in known}
    if len(known) < 3 or len(whole) > 1:
        return None
    gain, offset = rgb([part.gain[0] for part in known]), rgb([part.offset[0] for part in known])
    return replace(whole.pop(), gain=gain, offset=offset)
