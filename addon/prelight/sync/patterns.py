"""A lamp's node tree, as a factor on its strength and a pattern over directions."""

from dataclasses import replace

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.snapshot import Floats, Lamp, Rgb
from . import panoramas
from .cache import CACHE, closure_key
from .channels import channel
from .closures import NOTHING, read_closure, respond
from .context import Reading
from .cycles import Clone, connect_surface, fresh_tree
from .nodes import Plug, node_tree, rgb, surface, upstream
from .pixels import missing_images
from .resampling import Size
from .scratch import NAME

PATTERN_SIZE = (256, 512)
_MEAN_SIZE = (32, 64)
Pattern = tuple[Rgb, NDArray[np.uint16] | None]


def apply_trees(lamps: list[tuple[Lamp, bpy.types.Light]], reading: Reading) -> list[Lamp]:
    known: dict[tuple[object, ...], Pattern] = {}
    finished = []
    for lamp, light in lamps:
        if node_tree(light) is not None:
            scale = np.linalg.norm(lamp.world_from_lamp[:3, :3], axis=0)
            proportions = rgb((scale / (scale.max() or 1)).round(3).clip(1e-3))
            if (light, proportions) not in known:
                known[light, proportions] = _pattern(light, proportions, reading)
            factor, pattern = known[light, proportions]
            if factor != (1, 1, 1) or pattern is not None:
                lamp = replace(lamp, strength=rgb(np.multiply(lamp.strength, factor)), pattern=pattern)
        if min(lamp.strength) < 0:
            cause = "It takes light away, which a bake cannot do, so its negative part is left out."
            reading.problems.append(Problem(lamp.name, cause, "Dim the other lamps instead."))
            lamp = replace(lamp, strength=rgb(np.maximum(lamp.strength, 0)))
        if any(lamp.strength):
            finished.append(lamp)
    return finished


def _pattern(light: bpy.types.Light, proportions: Rgb, reading: Reading) -> Pattern:
    plug = surface(light)
    reading.problems.extend(missing_images(plug))
    closure = read_closure(plug) if plug else NOTHING
    if plug is None or not closure.varying_inputs():
        emitted = respond(closure, {}).emitted.ravel().tolist()
        return rgb(emitted * 3), None

    outputs = [(output.socket.node.type, output.socket.name) for output in upstream(plug)]
    if {("LIGHT_FALLOFF", "Linear"), ("LIGHT_FALLOFF", "Constant"), ("LIGHT_PATH", "Ray Length")} & {
        *outputs
    }:
        cause = "Its nodes depend on distance, so they are read one unit from the lamp."
        reading.problems.append(Problem(light.name_full, cause, "Use the Quadratic falloff."))
    if light.type in ("POINT", "SPOT"):
        is_patterned = any(kind.startswith("TEX_") or kind == "NEW_GEOMETRY" for kind, _ in outputs)
    else:  # A texture across an area lamp gives its mean in every direction.
        is_patterned = light.type == "AREA" and any(
            k == "TEX_IES" or name == "Incoming" for k, name in outputs
        )

    cone = light.spot_size if light.type == "SPOT" else None
    key = ("lamp", light.type, cone, proportions, closure_key(closure))
    known: Pattern | None = CACHE.get(key)
    if known is None:
        lit, plain = _measure(light, plug, proportions, PATTERN_SIZE if is_patterned else _MEAN_SIZE, reading)
        values = (
            _ratio(lit, plain)
            if is_patterned
            else lit.sum((0, 1), keepdims=True) / max(float(plain.sum()), 1e-30)
        )
        made = channel(values)
        known = made.factor, made.texture
        CACHE.put(key, known, values.nbytes)
    return known


def _ratio(lit: Floats, plain: Floats) -> Floats:
    """Rows start at the lamp's axis. Outside its cone, a texel repeats the last one inside."""
    is_inside = plain[..., 0] > 1e-4 * plain.max()
    rows = np.maximum.accumulate(np.where(is_inside, np.arange(len(lit))[:, None], 0), axis=0)
    ratio = np.divide(lit, plain, out=np.zeros_like(lit), where=is_inside[..., None])
    return np.take_along_axis(ratio, rows[..., None], axis=0)


def _measure(
    light: bpy.types.Light, plug: Plug, proportions: Rgb, size: Size, reading: Reading
) -> tuple[Floats, Floats]:
    """The light on a white ball around the lamp, with its tree and without."""
    studio, scratch = reading.studio(), reading.scratch
    clone = Clone(light, scratch)
    clone.see_as(plug, "diffuse")
    bare = clone.owner
    bare.animation_data_clear()
    bare.color, bare.energy, bare.exposure, bare.normalize, bare.use_temperature = (
        (1, 1, 1),
        1,
        0,
        True,
        False,
    )
    bare.shadow_soft_size, bare.cycles.use_multiple_importance_sampling = 0, False
    if bare.type == "SPOT":
        bare.spot_blend = 0
    if bare.type == "AREA":
        bare.size, bare.size_y, bare.spread = 1e-3, 1e-3, np.pi
    scratch.object(bare, studio.scene).scale = proportions

    white = scratch.own(bpy.data.materials.new(NAME))
    tree = fresh_tree(white)
    connect_surface(tree, tree.nodes.new("ShaderNodeBsdfDiffuse"))
    ball = scratch.own(bpy.data.meshes.new(NAME))
    corners = [axis * sign for axis in np.identity(3) * 1.5 for sign in (1, -1)]
    ball.from_pydata(corners, [], [(x, 2 + y, 4 + z) for x, y, z in np.ndindex(2, 2, 2)])
    ball.materials.append(white)
    scratch.object(ball, studio.scene).visible_shadow = False

    towards = panoramas.directions(size).reshape(-1, 3)
    lit = studio.trace(towards / 2, towards)[0]
    tree = fresh_tree(bare)
    connect_surface(tree, tree.nodes.new("ShaderNodeEmission"))
    plain = studio.trace(towards / 2, towards)[0]
    return lit.reshape(*size, 3), plain.reshape(*size, 3)[..., :1]
