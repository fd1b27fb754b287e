"""Finds the images that a material's colours follow, so that a view can show them at full size."""

from collections.abc import Callable, Collection
from operator import attrgetter
from typing import Any

import numpy as np

from ..core.finishes import Finish, Print
from ..core.snapshot import Channel, Floats, Material
from .closures import Response, respond
from .context import Reading
from .images import Request, read_pictures
from .looks import Look
from .nodes import LUMINANCE, Input, Picture, as_graph, is_missing, read_picture, rgb, upstream
from .resampling import resize

_FITTED_SIZE = (32, 32)
_LARGEST_MISFIT = 0.2  # as a share of the colour's own variation
_COLOURS = ("Base Color", "Color", "Emission Color")
# They move a colour by a few hundredths at most, so one value stands in for a texture.
_STAND_INS = {"Roughness": 0.5, "Metallic": 0.0, "Specular IOR Level": 0.5, "Specular Tint": 1.0}


def read_finish(look: Look, material: Material, reading: Reading) -> Finish:
    closure = look.shading.closures[0]
    glossy = next((part.inputs for part in closure.walk() if part.kind == "BSDF_PRINCIPLED"), None)
    prints = _prints(look) if look.frame else {}
    if look.frame and not prints["albedo"] and reading.purpose == "view":
        prints["albedo"] = _fitted(look, material.albedo, reading)
    if glossy is None:
        return Finish(**prints)
    roughness = glossy["Roughness"]
    ior, level = _number(glossy["IOR"], 1.5), _number(glossy["Specular IOR Level"], 0.5)
    return Finish(
        **prints,
        roughness=_print(look, roughness, lambda values: values) or _number(roughness, 0.5),
        specular=2 * level * ((ior - 1) / (ior + 1)) ** 2,
        metallic=_number(glossy["Metallic"], 0),
    )


def _number(value: Input, otherwise: float) -> float:
    return max(value[0], 0) if isinstance(value, tuple) else otherwise


def _prints(look: Look) -> dict[str, Any]:
    """A colour gets a print if a single image decides it."""
    closure, cutting = look.shading.closures[0], set(look.shading.cutting)
    texels: dict[Input, Floats] = {}
    reflecting, emitting = set(), set()
    for part in closure.walk():
        for name, value in part.inputs.items():
            if isinstance(value, tuple):
                continue
            texels[value] = np.full((1, 1, 1), _STAND_INS.get(name, 0.5), np.float32)
            if name.startswith("Emission") or part.kind == "EMISSION":
                emitting.add(value)
            elif name in _COLOURS or not (name in _STAND_INS or value in cutting):
                reflecting.add(value)
                emitting.update([value] if part.parts else [])

    def following(inputs: Collection[Input], colour: Callable[[Response], Floats]) -> Print | None:
        if len(inputs) != 1:
            return None
        (only,) = inputs
        return _print(look, only, lambda values: colour(respond(closure, {**texels, only: values})))

    is_seen_alike = len(look.shading.closures) == 1  # by every kind of ray
    return {
        "albedo": following(reflecting, _albedo),
        "emission": following(emitting | cutting, attrgetter("emitted")) if closure.emits() else None,
        "transmit": following(set(cutting), attrgetter("passed")) if is_seen_alike else None,
    }


def _albedo(response: Response) -> Floats:
    stopped = 1 - response.passed.max(axis=2, keepdims=True)
    albedo: Floats = (response.reflected + response.scattered) / np.maximum(stopped, 1e-6)
    return albedo


def _print(look: Look, value: Input, colour: Callable[[Floats], Floats]) -> Print | None:
    """The straight line through the colours that a black and a white texel give."""
    if (
        not isinstance(value, Picture)
        or not look.frame
        or value.frame != look.frame
        or is_missing(value.image)
    ):
        return None
    ends = np.array([[value.offset, np.add(value.offset, value.gain)]], np.float32)
    black, white = np.broadcast_to(colour(ends), (1, 2, 3))[0]
    shares = np.zeros((4, 3))
    if value.channel is not None:
        shares[value.channel] = 1
    else:
        shares[:3] = LUMINANCE[:, None] if value.is_grey else np.identity(3)
    red, green, blue, alpha = map(rgb, shares * (white - black))
    return Print(value.image.name_full, (red, green, blue, alpha), rgb(black), value.cutoff, value.is_smooth)


def _fitted(look: Look, albedo: Channel, reading: Reading) -> Print | None:
    """Nodes that recolour an image, such as Hue or Curves, are nearly linear over the colours that it has."""
    outputs = (output for value in look.shading.needs for output in upstream(as_graph(value).plug))
    textures = (
        read_picture(output)
        for output in outputs
        if output.socket.node.type == "TEX_IMAGE" and not is_missing(output.socket.node.image)
    )
    pictures = {one.image: one for one in textures if one and one.frame == look.frame and one.channel is None}
    if albedo.texture is None or any(look.shading.needs[value].reads_mesh for value in look.shading.needs):
        return None
    wanted = resize(albedo.texture * np.float32(albedo.factor) / 65535, _FITTED_SIZE).reshape(-1, 3)
    requests = (Request(picture, _FITTED_SIZE, is_exact=True) for picture in pictures.values())
    for request, texels in read_pictures(requests, reading).items():
        colours = np.broadcast_to(texels, (*_FITTED_SIZE, 3)).reshape(-1, 3)
        spread = colours - colours.mean(axis=0)
        # A mix of channels that hardly varies here must not be given a gain that its noise would show.
        gains = np.linalg.lstsq(spread, wanted - wanted.mean(axis=0), rcond=0.02)[0]
        if (wanted - spread @ gains).var(axis=0).sum() < _LARGEST_MISFIT**2 * wanted.var(axis=0).sum():
            red, green, blue = map(rgb, gains)
            offset, picture = rgb(wanted.mean(axis=0) - colours.mean(axis=0) @ gains), request.picture
            return Print(picture.image.name_full, (red, green, blue, rgb(0)), offset, None, picture.is_smooth)
    return None
