"""Lamps in Cycles' units."""

import math
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Lamp
from .nodes import rgb
from .properties import stored


def _shape(light: bpy.types.Light) -> dict[str, Any]:
    if light.type == "SUN":
        return {"kind": "sun", "angle": light.angle}
    if light.type == "AREA":
        is_even = light.shape in ("SQUARE", "DISK")
        return {
            "kind": "ellipse" if light.shape in ("DISK", "ELLIPSE") else "rectangle",
            "size": (light.size, light.size if is_even else light.size_y),
            "angle": light.spread,
        }
    point = {"kind": "point", "radius": light.shadow_soft_size, "soft_falloff": light.use_soft_falloff}
    if light.type == "SPOT":
        return point | {"kind": "spot", "angle": light.spot_size, "blend": light.spot_blend}
    return point


def area(lamp: Lamp) -> float:
    """What Cycles divides a lamp's strength by when Normalize is on."""
    if lamp.kind == "sun":
        return math.pi * math.sin(lamp.angle / 2) ** 2 if lamp.angle > 0 else 1.0
    if lamp.kind in ("point", "spot"):
        return 4 * math.pi * lamp.radius**2 if lamp.radius > 0 else 4.0
    sides = np.linalg.norm(lamp.world_from_lamp[:3, :2], axis=0) * lamp.size
    return float(sides.prod()) * (math.pi / 4 if lamp.kind == "ellipse" else 1)


def _mode(light: bpy.types.Light) -> str:
    own = stored(light.original)
    return str(own.mode) if own else "full"


def _art_direction(light: bpy.types.Light) -> dict[str, Any]:
    own = stored(light.original)
    return {"bounce_strength": own.bounce_strength, "range": own.range * (light.type != "SUN")} if own else {}


def is_portal(light: bpy.types.Light) -> bool:
    cycles = stored(light.original, "cycles")
    return bool(light.type == "AREA" and cycles and cycles.is_portal)


def is_baked(light: bpy.types.Light) -> bool:
    return _mode(light) != "off" and not is_portal(light)


def read_lamp(light: bpy.types.Light, world_from_lamp: NDArray[np.float64], **more: Any) -> Lamp:
    """The lamp without its node tree."""
    strength = np.array(light.color) * light.energy * 2.0**light.exposure
    if light.use_temperature:
        strength *= light.temperature_color
    lamp = Lamp(
        world_from_lamp=world_from_lamp,
        strength=rgb(strength),
        casts_shadow=light.use_shadow,
        bounce_only=_mode(light) == "bounce_only",
        **_art_direction(light),
        **_shape(light),
        **more,
    )
    return lamp if light.normalize else replace(lamp, strength=rgb(strength * area(lamp)))
