"""The lamps whose direct light no bake holds, as KHR_lights_punctual.

One lux is one unit of Blender's irradiance, so these lamps and the baked light need the same exposure.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from mathutils import Vector

from ..core.errors import Problem
from ..core.snapshot import Lamp
from .axes import GLTF_FROM_BLENDER
from .glb import Glb
from .job import Job
from .nodes import Tree
from .showing import Showing

PUNCTUAL = "KHR_lights_punctual"
# glTF fades a cone by t^2, whose mean is 1/3. Fading over this share of Blender's rim keeps its mean of 1/2.
RIM_SHARE = 0.75


def add_lamps(job: Job, glb: Glb, tree: Tree, showing: Showing) -> None:
    lights: list[dict[str, Any]] = []
    for lamp, mode in _live_lamps(showing):
        if lamp.pattern is not None:
            cause = "glTF cannot hold its node tree's pattern, so it shines evenly there."
            job.problems.append(Problem(lamp.name, cause, "Give it a cookie in the engine, or bake it."))
        node = _add_node(tree, lamp)
        node["extensions"] = {PUNCTUAL: {"light": len(lights)}}
        full = _light(lamp)
        lights.append(full | _colour(np.multiply(full["color"], job.gain(lamp.group)) * full["intensity"]))
        about = {"mode": mode, "shape": lamp.kind, "casts_shadow": lamp.casts_shadow}
        if lamp.group:
            about |= {"group": lamp.group, "color": full["color"], "intensity": full["intensity"]}
        node["extras"] = tree.properties(lamp.name) | {"prelight_lamp": about}
    if lights:
        glb.use(PUNCTUAL)
        glb.document["extensions"] = {PUNCTUAL: {"lights": lights}}


def _live_lamps(showing: Showing) -> list[tuple[Lamp, str]]:
    snapshot, sun = showing.snapshot, showing.light.sun if showing.light.is_sun_apart else None
    found = [(lamp, "live") for lamp in snapshot.live_lamps]
    baked = [lamp for lamp in snapshot.lamps if not lamp.is_prelight_only]
    found += [(lamp, "bounce_only") for lamp in baked if lamp.bounce_only]
    if sun is None:
        return found
    # The mask was traced for the sun as it stood then, whatever has become of the lamp.
    matrix = np.array(Vector(sun.direction).to_track_quat("Z", "Y").to_matrix().to_4x4())
    red, green, blue = (math.pi * value for value in sun.irradiance_over_pi)
    masked = Lamp(sun.name, "sun", matrix, (red, green, blue))
    if snapshot.sun is not None:
        masked = replace(
            masked, name=snapshot.lamps[snapshot.sun].name, group=snapshot.lamps[snapshot.sun].group
        )
    return [*(pair for pair in found if pair[0].name != masked.name), (masked, "sun_mask")]


def _add_node(tree: Tree, lamp: Lamp) -> dict[str, Any]:
    """A glTF light faces its node's -Z. Nothing but its place and that direction matter."""
    instancers = (lamp.name[:end] for end, letter in enumerate(lamp.name) if letter == "/")
    source = next((name for name in instancers if name in tree.objects), "")
    joint = tree.above(lamp.name) if lamp.name in tree.objects else tree.under(source)
    local = np.linalg.solve(joint.world_from_node, GLTF_FROM_BLENDER @ lamp.world_from_lamp)
    matrix = np.array(Vector(local[:3, 2]).normalized().to_track_quat("Z", "Y").to_matrix().to_4x4())
    matrix[:3, 3] = local[:3, 3]
    return tree.add(joint, f"{lamp.name}.light" if lamp.name in tree.parents else lamp.name, matrix)


def _light(lamp: Lamp) -> dict[str, Any]:
    strength = np.array(lamp.strength)
    if lamp.kind == "sun":
        return {"name": lamp.name, "type": "directional", **_colour(strength)}
    light: dict[str, Any] = {"name": lamp.name, **({"range": lamp.range} if lamp.range else {})}
    if lamp.kind == "point":
        return light | {"type": "point", **_colour(strength / (4 * math.pi))}
    outer = min(max(lamp.angle / 2, 1e-3), math.pi / 2)
    cone = 1 - math.cos(outer)
    blend = max(lamp.blend, 1e-3) if lamp.kind == "spot" else 1
    # An area lamp becomes a wholly blended spot of the same power.
    solid_angle = 4 * math.pi if lamp.kind == "spot" else math.pi * cone
    spot = {"innerConeAngle": math.acos(1 - cone * (1 - RIM_SHARE * blend)), "outerConeAngle": outer}
    return light | {"type": "spot", "spot": spot, **_colour(strength / solid_angle)}


def _colour(intensities: Any) -> dict[str, Any]:
    peak = float(intensities.max())
    return {"color": (intensities / peak).tolist() if peak else [1, 1, 1], "intensity": peak}
