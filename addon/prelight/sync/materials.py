"""Turns each look into a Material: from the cache, from its images, or with Cycles' help."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.snapshot import Floats, Material, digest
from . import images, meshes
from .cache import CACHE, Key
from .channels import COLOUR_SIZE, CUT_OUT_SIZE, EMISSION_SIZE, to_material
from .closures import respond
from .context import Reading
from .looks import Look
from .nodes import Frame, Graph, Input, Picture
from .shading import Varying
from .swatches import Swatch, Tile, evaluate

_UNIFORM_SIZE = 16  # a graph that is the same everywhere may still vary with the view


def read_materials(looks: list[Look], reading: Reading) -> list[Material]:
    shape_keys = {
        shape: (meshes.content_key(shape.mesh), meshes.attributes_key(shape.stand_in))
        for shape in {look.surface.shape for look in looks if look.surface}
    }
    keys = [_key(look, shape_keys) for look in looks]
    made = {key: CACHE.get(key) for key in keys}
    wanted = {key: look for key, look in zip(keys, looks, strict=True) if made[key] is None}
    swatches = {key: _swatches(look) for key, look in wanted.items()}
    every = [swatch for some in swatches.values() for swatch in some]
    samples = dict(zip(every, evaluate(every, reading), strict=True))

    complaints = len(reading.problems)
    requests = {key: _requests(look) for key, look in wanted.items()}
    pictures = images.read_pictures((request for some in requests.values() for request in some), reading)
    for key, look in wanted.items():
        its_pictures = {request.picture: pictures[request] for request in requests[key]}
        material = made[key] = _material(
            look, its_pictures, {swatch: samples[swatch] for swatch in swatches[key]}
        )
        if len(reading.problems) == complaints:
            channels = (material.albedo, material.translucency, material.emission, material.transmit)
            CACHE.put(key, material, sum(c.texture.nbytes for c in channels if c.texture is not None))
    return [replace(made[key], name=look.shading.name) for key, look in zip(keys, looks, strict=True)]


def _key(look: Look, shape_keys: Mapping[meshes.Shape, Key]) -> Key:
    key = (look.shading.key, look.frame, *look.traits.values(), _tile_size(look))
    on = look.surface
    return (*key, shape_keys[on.shape], on.slots, digest(on.mosaic.uvs)) if on else key


def _tile_size(look: Look) -> int:
    if look.shading.cutting:
        return CUT_OUT_SIZE
    # The many looks of one material get smaller tiles.
    size = EMISSION_SIZE if look.shading.emits else COLOUR_SIZE
    return max(16, size >> (look.siblings - 1).bit_length() // 2)


def _swatches(look: Look) -> list[Swatch]:
    shading, swatches = look.shading, []
    if look.surface:
        inputs = tuple(shading.surface_inputs(look.surface.shape))
        swatches.append(Swatch(shading, inputs, "diffuse", look.traits, look.surface))
    flat = [
        value for value, needs in shading.needs.items() if isinstance(value, Graph) and needs.fits(look.frame)
    ]
    for ray in ("diffuse", "shadow"):
        if graphs := tuple(graph for graph in flat if graph.ray == ray):
            size = _tile_size(look) if any(shading.needs[graph].frames for graph in graphs) else _UNIFORM_SIZE
            swatches.append(Swatch(shading, graphs, ray, look.traits, Tile(look.frame or Frame(), size)))
    return swatches


def _requests(look: Look) -> list[images.Request]:
    shading, size = look.shading, _tile_size(look)
    return [
        images.Request(value, (size, size), is_exact=shading.emits or value in shading.cutting)
        for value, needs in shading.needs.items()
        if isinstance(value, Picture) and needs.fits(look.frame)
    ]


def _material(
    look: Look, pictures: dict[Picture, Floats], sampled: dict[Swatch, dict[Varying, Floats]]
) -> Material:
    texels: dict[Input, Floats] = dict(pictures.items())
    for swatch, values in sampled.items():
        on = swatch.on
        for value, samples in values.items():
            if not isinstance(on, Tile):
                texels[value] = on.mosaic.mean(samples) if look.frame else on.mosaic.texture(samples)
            elif look.shading.needs[value].frames:
                texels[value] = samples.reshape(on.size, on.size, 3)
            else:
                texels[value] = samples.mean(axis=0, dtype=np.float64).astype(np.float32).reshape(1, 1, 3)
    response, *in_shadow = (respond(closure, texels) for closure in look.shading.closures)
    for other in in_shadow:
        response = response._replace(passed=np.maximum(response.passed, other.passed))
    return to_material(look.shading.name, response, COLOUR_SIZE if look.frame else None)
