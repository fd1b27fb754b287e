"""Images as small arrays of linear light, one at a time, so that big textures never pile up in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.snapshot import Floats
from .nodes import ALPHA, LUMINANCE, Picture

Size = tuple[int, int]  # height, width
_BYTES = np.arange(256) / 255
_LINEAR_FROM_SRGB = np.where(_BYTES < 0.04045, _BYTES / 12.92, ((_BYTES + 0.055) / 1.055) ** 2.4).astype("f4")
BRIGHTEST = 1e15


def missing(image: bpy.types.Image, stand_in: str) -> Problem:
    return Problem(
        image.name_full,
        f"The image cannot be read from {image.filepath or 'its source'}, so it bakes as {stand_in}.",
        "Restore it with File > External Data > Find Missing Files.",
    )


@contextmanager
def loaded(images: set[bpy.types.Image]) -> Iterator[None]:
    """Afterwards frees the pixels that Blender had not loaded before."""
    unloaded = [image for image in images if not image.has_data]
    try:
        yield
    finally:
        for image in unloaded:
            image.buffers_free()


def raw_pixels(image: bpy.types.Image) -> Floats:
    """(height, width, 4), rows bottom-up. Bytes come as they are stored, floats as scene linear."""
    width, height = image.size
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    if image.is_float:
        np.clip(pixels, -BRIGHTEST, BRIGHTEST, out=pixels)
        pixels[np.isnan(pixels)] = 0
    if image.channels < 4:
        colour = np.broadcast_to(pixels[..., : 3 if image.channels == 3 else 1], (height, width, 3))
        return np.dstack([colour, np.ones((height, width), np.float32)])
    return pixels


def linear_colour(image: bpy.types.Image, pixels: Floats, is_unpremultiplied: bool) -> Floats:
    """The Color output of a texture node at raw pixels."""
    colour, alpha = pixels[..., :3], pixels[..., 3:]
    space = image.colorspace_settings
    has_alpha = image.depth in (16, 32, 64, 128) and not space.is_data
    is_associated = has_alpha and image.alpha_mode in ("STRAIGHT", "PREMUL")
    if image.is_float:
        if is_associated and is_unpremultiplied:
            return np.divide(colour, alpha, out=colour.copy(), where=alpha > 0)
        return colour
    if is_associated and image.alpha_mode == "STRAIGHT" and not is_unpremultiplied:
        colour = colour * alpha
    elif is_associated and image.alpha_mode == "PREMUL" and is_unpremultiplied:
        colour = np.minimum(colour / np.maximum(alpha, 1 / 255), 1)
    if space.name == "sRGB":
        return _LINEAR_FROM_SRGB.take((colour * np.float32(255) + np.float32(0.5)).astype(np.uint8))
    return colour


def _rebin(values: Floats, count: int) -> Floats:
    """Exact means over `count` equal spans of the first axis."""
    length = len(values)
    if length == count:
        return values
    if length % count == 0:
        sums: Floats = values.reshape(count, -1, *values.shape[1:]).sum(axis=1)
        return sums * np.float32(count / length)
    edges = np.arange(count + 1) * length / count
    means = np.zeros((count, *values.shape[1:]), np.float32)
    for step in range(length // count + 2):
        index = edges[:-1].astype(int) + step
        overlap = np.maximum(np.minimum(index + 1, edges[1:]) - np.maximum(index, edges[:-1]), 0)
        weights = (overlap * count / length).astype(np.float32)
        means += values.take(index, axis=0, mode="clip") * weights[:, None, None]
    return means


def _stretch(values: Floats, count: int, mode: Any) -> Floats:
    """Linear interpolation along the first axis."""
    at = (np.arange(count) + 0.5) * len(values) / count - 0.5
    below = np.floor(at).astype(int)
    share = (at - below).astype(np.float32)[:, None, None]
    blend: Floats = (
        values.take(below, 0, mode=mode) * (1 - share) + values.take(below + 1, 0, mode=mode) * share
    )
    return blend


def resize(values: Floats, size: Size, is_smooth: bool = False, repeats: bool = True) -> Floats:
    """(height, width, channels) at another size, with the same mean."""
    if values.shape[:2] == size:
        return values
    for count in size:
        if is_smooth and count > len(values):
            values = _stretch(values, count, "wrap" if repeats else "clip")
        else:
            values = _rebin(values, count)
        values = np.ascontiguousarray(values.swapaxes(0, 1))
    return values


@lru_cache(maxsize=8)
def _scattered(source: Size, size: Size) -> NDArray[np.intp]:
    """(4, height, width) flat indices: a pixel from each quarter of a texel. A stride would alias."""
    jitter = np.random.default_rng(0).random((2, 4, *size))
    quarter = np.arange(4)[:, None, None]
    rows = (np.arange(size[0])[:, None] + (quarter // 2 + jitter[0]) / 2) * source[0] / size[0]
    columns = (np.arange(size[1]) + (quarter % 2 + jitter[1]) / 2) * source[1] / size[1]
    indices: NDArray[np.intp] = rows.astype(np.intp) * source[1] + columns.astype(np.intp)
    return indices


def _values(picture: Picture, pixels: Floats) -> Floats:
    if picture.channel == ALPHA:
        return np.ones_like(pixels[..., 3:]) if picture.image.alpha_mode == "NONE" else pixels[..., 3:]
    colour = linear_colour(picture.image, pixels, picture.is_unpremultiplied)
    if picture.channel is not None:
        return colour[..., picture.channel, None]
    return (colour * LUMINANCE).sum(axis=-1, keepdims=True) if picture.is_grey else colour


def picture_texels(picture: Picture, pixels: Floats, size: Size, is_exact: bool) -> Floats:
    """A picture at `size`, with one channel or three.

    Unless `is_exact`, a texel is the mean of four of its pixels: bounced light averages over many texels.
    """
    height, width = pixels.shape[:2]
    is_sampled = not is_exact and height * width > 4 * size[0] * size[1]
    if is_sampled:
        pixels = pixels.reshape(-1, 4).take(_scattered((height, width), size), axis=0)
    values = _values(picture, pixels)
    if picture.cutoff is not None:
        if not is_sampled and height * width < size[0] * size[1]:
            values = resize(values, size, picture.is_smooth, picture.repeats)
        values = (values >= picture.cutoff).astype(np.float32)
    values = values.mean(axis=0) if is_sampled else resize(values, size, picture.is_smooth, picture.repeats)
    if picture.gain == (1, 1, 1) and picture.offset == (0, 0, 0):
        return values
    channels = 1 if len(set(picture.gain)) == len(set(picture.offset)) == 1 else 3
    gain, offset = (np.array(part[:channels], np.float32) for part in (picture.gain, picture.offset))
    return values * gain + offset
