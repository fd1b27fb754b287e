"""Images as small arrays of linear light, one at a time, so that big textures never pile up in memory."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.snapshot import Floats
from .nodes import ALPHA, LUMINANCE, MISSING_GREY, Picture, Plug, is_missing, upstream

Size = tuple[int, int]  # height, width
BRIGHTEST = 1e15
_BYTES = np.arange(256) / 255
_LINEAR_FROM_SRGB = np.where(_BYTES < 0.04045, _BYTES / 12.92, ((_BYTES + 0.055) / 1.055) ** 2.4).astype("f4")
_STRIP_PIXELS = 1 << 16  # converted at a time, so that temporaries stay in the cache


@dataclass(frozen=True, eq=False)
class Pixels:
    """An image as Blender holds it: bytes as they are in the file, floats as scene linear."""

    values: Floats  # (height, width, 4), rows bottom-up
    is_srgb: bool = False
    alpha_mode: str = "CHANNEL_PACKED"


def _unreadable(image: bpy.types.Image) -> Problem:
    return Problem(
        image.name_full,
        f"The image cannot be read from {image.filepath or 'this file'}, so it bakes as mid grey.",
        "Restore it with File > External Data > Find Missing Files.",
    )


def missing_images(plug: Plug | None) -> list[Problem]:
    nodes = (output.socket.node for output in (upstream(plug) if plug else ()))
    used = (node.image for node in nodes if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT"))
    return [_unreadable(image) for image in used if image and is_missing(image)]


def read_pixels(image: bpy.types.Image, problems: list[Problem]) -> Pixels:
    """Blender is left holding no more than it held before."""
    was_loaded = image.has_data
    try:
        width, height = image.size
        if not width or not height:
            problems.append(_unreadable(image))
            return Pixels(np.array([[[MISSING_GREY] * 3 + [1]]], np.float32))
        values = np.empty((height, width, image.channels), np.float32)
        image.pixels.foreach_get(values.ravel())
        if image.channels < 4:
            colour = np.broadcast_to(values[..., : 3 if image.channels == 3 else 1], (height, width, 3))
            values = np.dstack([colour, np.ones((height, width), np.float32)])
        space, mode = image.colorspace_settings, image.alpha_mode
        if mode != "NONE" and (space.is_data or image.depth in (8, 24, 96)):
            mode = "CHANNEL_PACKED"
        if not image.is_float:
            return Pixels(values, space.name == "sRGB", mode)
        if not -BRIGHTEST < values.min() <= values.max() < BRIGHTEST:
            values[~(np.abs(values) < BRIGHTEST)] = 0
        return Pixels(values, False, "PREMUL" if mode == "STRAIGHT" else mode)
    finally:
        if not was_loaded:
            image.buffers_free()


def _output(picture: Picture, pixels: Pixels, values: Floats) -> Floats:
    """What the texture node gives at some of its pixels."""
    # Alpha is carried along, as arithmetic on all four channels is faster than on a strided three.
    colour, alpha = values, values[..., 3:]
    if picture.channel == ALPHA:
        return np.ones_like(alpha) if pixels.alpha_mode == "NONE" else alpha
    if pixels.alpha_mode == "STRAIGHT" and not picture.is_unpremultiplied:
        colour = colour * alpha
    elif pixels.alpha_mode == "PREMUL" and picture.is_unpremultiplied:
        colour = np.divide(colour, alpha, out=colour.copy(), where=alpha > 0)
    if pixels.is_srgb:
        codes = colour * np.float32(255) + np.float32(0.5)
        colour = _LINEAR_FROM_SRGB.take(codes.astype(np.intp), mode="clip")
    if picture.channel is not None:
        return colour[..., picture.channel, None]
    return (colour[..., :3] * LUMINANCE).sum(axis=-1, keepdims=True) if picture.is_grey else colour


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


def _cut(values: Floats, cutoff: float | None) -> Floats:
    return values if cutoff is None else (values >= cutoff).astype(np.float32)


def picture_texels(picture: Picture, pixels: Pixels, size: Size, is_exact: bool) -> Floats:
    """A picture at `size`, with one channel or three.

    Unless `is_exact`, a texel is the mean of four of its pixels: bounced light averages over many texels.
    """
    height, width = pixels.values.shape[:2]
    if height <= size[0] and width <= size[1]:
        # Cycles interpolates the stored values, and decodes afterwards.
        enlarged = resize(pixels.values, size, picture.is_smooth, picture.repeats)
        values = _cut(_output(picture, pixels, enlarged), picture.cutoff)
    elif not is_exact and height * width > 4 * size[0] * size[1]:
        some = pixels.values.reshape(-1, 4).take(_scattered((height, width), size), axis=0)
        values = np.mean([_cut(_output(picture, pixels, one), picture.cutoff) for one in some], axis=0)
    else:
        step = max(1, height // size[0]) if height % size[0] == 0 else 1
        rows = max(1, _STRIP_PIXELS // (width * step)) * step
        strips = (_output(picture, pixels, pixels.values[top : top + rows]) for top in range(0, height, rows))
        narrow = [resize(_cut(strip, picture.cutoff), (len(strip) // step, size[1])) for strip in strips]
        values = resize(np.concatenate(narrow), size)
    values = np.ascontiguousarray(values[..., :3])
    if picture.gain == (1, 1, 1) and picture.offset == (0, 0, 0):
        return values
    channels = 1 if len(set(picture.gain)) == len(set(picture.offset)) == 1 else 3
    gain, offset = (np.array(part[:channels], np.float32) for part in (picture.gain, picture.offset))
    return values * gain + offset
