"""The world as a panorama of radiance, and a Sky Texture's sun disc as a lamp."""

import bpy
import numpy as np
from mathutils import Vector

from ..core.snapshot import Floats, Lamp
from . import images, panoramas
from .cache import CACHE, closure_key
from .closures import NOTHING, Closure, read_closure, respond
from .context import Reading
from .cycles import BOARD, Clone, Studio
from .nodes import BRIGHTEST, Input, Picture, Plug, node_tree, rgb, surface, upstream
from .panoramas import Doubles
from .pixels import missing_images
from .properties import stored
from .scratch import rendered_layer

LARGEST = (512, 1024)
PROCEDURAL = (256, 512)
_REFINED_TEXELS = 1024
_REFINEMENT = 8  # samples along each side of a refined texel
_DISC_RAYS = 4096

World = tuple[Floats, tuple[Lamp, ...]]


def read_world(reading: Reading) -> World:
    world = rendered_layer(reading.scene).world_override or reading.scene.world
    visibility = world and stored(world, "cycles_visibility")
    if world is None or (visibility and not visibility.diffuse):
        return np.zeros((1, 1, 3), np.float32), ()
    if node_tree(world) is None:
        return np.array(world.color, np.float32).reshape(1, 1, 3), ()
    plug = surface(world)
    reading.problems.extend(missing_images(plug))
    closure = read_closure(plug) if plug else NOTHING
    key = ("world", closure_key(closure))
    known: World | None = CACHE.get(key)
    if known:
        return known

    varying, complaints = closure.varying_inputs(), len(reading.problems)
    pictures = [value for value in varying if isinstance(value, Picture) and value.image_from_world]
    if plug and len(pictures) < len(varying):
        sky, suns = _traced(world, plug, reading)
    else:
        sky, suns = _direct(closure, pictures, reading), ()
    sky = np.ascontiguousarray(np.broadcast_to(np.clip(sky, 0, BRIGHTEST), (*sky.shape[:2], 3)))
    if len(reading.problems) == complaints:
        CACHE.put(key, (sky, suns), sky.nbytes)
    return sky, suns


def _direct(closure: Closure, pictures: list[Picture], reading: Reading) -> Floats:
    requests = [images.Request(picture, LARGEST, is_exact=True) for picture in pictures]
    texels: dict[Input, Floats] = {
        picture: panoramas.turn(image, np.reshape(picture.image_from_world, (3, 3)))
        for (picture, _, _), image in images.read_pictures(requests, reading).items()
    }
    return respond(closure, texels).emitted


def _radiance(studio: Studio, towards: Doubles) -> Floats:
    flat = towards.reshape(-1, 3)
    # Each ray starts clear of the switchboard, and leads away from it.
    radiance: Floats = studio.trace(BOARD + 4 * flat, flat)[0]
    return radiance.reshape(towards.shape)


def _traced(world: bpy.types.World, plug: Plug, reading: Reading) -> World:
    studio, clone, outputs = reading.studio(), Clone(world, reading.scratch), upstream(plug)
    clone.see_as(plug, "diffuse")
    studio.scene.world = clone.owner
    clone.owner.cycles.sampling_method, clone.owner.cycles_visibility.camera = "NONE", True
    for link in clone.tree(()).get_output_node("CYCLES").inputs["Volume"].links:
        clone.tree(()).links.remove(link)

    skies = [clone.socket(output).node for output in outputs if output.socket.node.type == "TEX_SKY"]
    discs = [node for node in skies if node.sky_type not in ("PREETHAM", "HOSEK_WILKIE") and node.sun_disc]
    intensities = {node: node.sun_intensity for node in discs}
    for node in discs:
        node.sun_intensity = 0  # Turning the disc off would also bring the node's Vector input into use.

    has_image = any(output.socket.node.type in ("TEX_ENVIRONMENT", "TEX_IMAGE") for output in outputs)
    sky = _radiance(studio, panoramas.directions(LARGEST if has_image else PROCEDURAL))
    _refine(studio, sky)
    suns = (_sun(studio, node, intensities[node], f"{world.name_full}/{node.name}") for node in discs)
    return sky, tuple(sun for sun in suns if any(sun.strength))


def _refine(studio: Studio, sky: Floats) -> None:
    """One ray a texel misjudges a sun of a few texels, so the brightest and their neighbours get many."""
    size, brightness = sky.shape[:2], sky.sum(axis=2)
    floor = max(50 * brightness.mean(), np.quantile(brightness, 1 - _REFINED_TEXELS / brightness.size))
    is_bright = brightness > floor
    if not is_bright.any():
        return
    for axis in (0, 1):
        is_bright = is_bright | np.roll(is_bright, 1, axis) | np.roll(is_bright, -1, axis)
    rows, columns = np.nonzero(is_bright)
    steps = (np.arange(_REFINEMENT) + 0.5) / _REFINEMENT
    towards = panoramas.directions_at(
        rows[:, None, None] + steps[:, None], columns[:, None, None] + steps, size
    )
    sky[rows, columns] = _radiance(studio, towards).mean(axis=(1, 2))


def _sun(studio: Studio, node: bpy.types.ShaderNodeTexSky, intensity: float, name: str) -> Lamp:
    """What the disc adds, measured through whatever nodes follow it."""
    level = np.cos(node.sun_elevation)
    centre = Vector(
        (level * np.sin(node.sun_rotation), level * np.cos(node.sun_rotation), np.sin(node.sun_elevation))
    )
    centre = node.texture_mapping.rotation.to_matrix().transposed() @ centre

    # A Fibonacci spiral covers the disc evenly. Cycles draws no disc narrower than a milliradian.
    angle = max(node.sun_size, 1e-3)
    cap, steps = 1 - np.cos(angle / 2), np.arange(_DISC_RAYS)
    cosines, azimuths = 1 - cap * (steps + 0.5) / _DISC_RAYS, steps * np.pi * (3 - 5**0.5)
    sines = np.sqrt(1 - cosines**2)
    towards = (
        np.stack([sines * np.cos(azimuths), sines * np.sin(azimuths), cosines], 1)
        @ _pointing_from(centre)[:3, :3].T
    )

    without = _radiance(studio, towards)
    node.sun_intensity = intensity
    added = np.maximum(_radiance(studio, towards) - without, 0)
    node.sun_intensity = 0
    irradiance = (added * cosines[:, None]).mean(axis=0) * 2 * np.pi * cap
    # The horizon may cut the disc, so the lamp points from the middle of what is left.
    middle = Vector(added.sum(axis=1) @ towards) if added.any() else centre
    return Lamp(name, "sun", _pointing_from(middle), rgb(irradiance), angle=angle)


def _pointing_from(direction: Vector) -> Doubles:
    return np.array(direction.to_track_quat("Z", "Y").to_matrix().to_4x4(), np.float64)
