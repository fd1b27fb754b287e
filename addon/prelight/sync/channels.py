"""A shader's response to light, as the small textures of a snapshot's Material."""

import numpy as np

from ..core.snapshot import Channel, Floats, Material
from .closures import Response
from .nodes import BRIGHTEST, rgb
from .resampling import Size, resize

COLOUR_SIZE = 128
EMISSION_SIZE = 256
CUT_OUT_SIZE = 512


def channel(values: Floats) -> Channel:
    """(height, width, 1 or 3) values. A texture that holds one colour becomes a constant."""
    values = np.fmin(np.fmax(values, 0), np.float32(BRIGHTEST))
    first = values[0, 0]
    if (values[0] == first).all() and (values == values[0]).all():
        return Channel(rgb(np.broadcast_to(first, 3)))
    peak = float(values.max())
    texture = (values * np.float32(65535 / peak) + np.float32(0.5)).astype(np.uint16)
    return Channel(rgb(peak), texture if texture.shape[2] == 3 else texture.repeat(3, axis=2))


def _shrunk(values: Floats, limit: Size | None) -> Floats:
    height, width = values.shape[:2]
    return resize(values, (min(height, limit[0]), min(width, limit[1]))) if limit else values


def _largest(colours: Floats) -> Floats:
    if colours.shape[2] == 1:
        return colours
    return np.maximum(np.maximum(colours[..., :1], colours[..., 1:2]), colours[..., 2:])


def to_material(name: str, response: Response, colour_size: int | None) -> Material:
    """No size is for textures that cannot shrink, since neighbouring texels lie apart on the surface."""
    limit = (colour_size, colour_size) if colour_size else None
    passed = np.clip(response.passed, 0, 1)
    # Shrinking before dividing weights each colour by its opacity, so a leaf keeps no trace of its backdrop.
    stopped = np.maximum(_shrunk(1 - _largest(passed), limit), np.float32(1e-6))
    albedo = np.clip(_shrunk(response.reflected, limit) / stopped, 0, 1)
    translucency = np.clip(_shrunk(response.scattered, limit) / stopped, 0, 1)
    if translucency.any():
        excess = np.maximum(albedo + translucency, 1)
        albedo, translucency = albedo / excess, translucency / excess
    emission = _shrunk(response.emitted, limit and max(limit, (EMISSION_SIZE, EMISSION_SIZE)))
    return Material(name, channel(albedo), channel(translucency), channel(emission), channel(passed))
