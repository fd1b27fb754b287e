"""Plain images as small arrays of linear light. Each is decoded once, reduced, and let go."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats
from .cache import CACHE, input_key
from .context import Reading
from .nodes import ALPHA, BRIGHTEST, LUMINANCE, MISSING_GREY, Picture, rgb
from .pixels import Pixels, decoder, from_memory, is_in_a_file, unreadable
from .resampling import Size, resize
from .scratch import temporary_folder

_MOST_AT_ONCE = 8  # decoded images in memory
_STRIP_PIXELS = 1 << 16  # converted at a time, so that temporaries stay in the processor's cache


class Request(NamedTuple):
    picture: Picture
    size: Size
    is_exact: bool  # else a texel is the mean of four of its pixels: bounced light averages many texels


def read_pictures(requests: Iterable[Request], reading: Reading) -> dict[Request, Floats]:
    """For each, (height, width, 1 or 3) values with rows bottom-up; one texel if the image is unreadable."""
    bare = {request: request._replace(picture=_bare(request.picture)) for request in requests}
    keys = {request: (input_key(request.picture), *request[1:]) for request in set(bare.values())}
    texels = {request: CACHE.get(key) for request, key in keys.items()}
    wanted: dict[bpy.types.Image, list[Request]] = defaultdict(list)
    for request in dict.fromkeys(bare.values()):
        if texels[request] is None:
            wanted[request.picture.image].append(request)

    for image, reduced in _reduce_all(wanted, reading.threads).items():
        if reduced is None:
            reading.problems.append(unreadable(image))
        for index, request in enumerate(wanted[image]):
            if reduced is None:
                level = 1 if request.picture.channel == ALPHA else MISSING_GREY
                texels[request] = np.full((1, 1, 1), level, np.float32)
            else:
                texels[request] = reduced[index]
                CACHE.put(keys[request], reduced[index], reduced[index].nbytes)
    return {request: _tinted(texels[its_bare], request.picture) for request, its_bare in bare.items()}


def _bare(picture: Picture) -> Picture:
    """Without what can change while its texels stay the same."""
    return replace(picture, frame=None, image_from_world=(), gain=rgb(1), offset=rgb(0))


def _tinted(values: Floats, picture: Picture) -> Floats:
    if picture.gain == (1, 1, 1) and picture.offset == (0, 0, 0):
        return values
    channels = 1 if len(set(picture.gain)) == len(set(picture.offset)) == 1 else 3
    gain, offset = (np.array(part[:channels], np.float32) for part in (picture.gain, picture.offset))
    return values * gain + offset


def _reduce_all(wanted: dict[bpy.types.Image, list[Request]], threads: int) -> dict[Any, list[Floats] | None]:
    def reduce(load: Callable[[], Pixels | None], requests: list[Request]) -> list[Floats] | None:
        pixels = load()
        return None if pixels is None else [reduce_pixels(request, pixels) for request in requests]

    if not wanted:
        return {}
    with temporary_folder() as folder:
        pool = ThreadPoolExecutor(min(threads, _MOST_AT_ONCE))
        try:
            jobs: dict[Any, Future[list[Floats] | None]] = {
                image: pool.submit(reduce, decoder(image, folder), requests)
                for image, requests in wanted.items()
                if is_in_a_file(image)
            }
            return {
                image: jobs[image].result()
                if image in jobs
                else reduce(partial(from_memory, image), requests)
                for image, requests in wanted.items()
            }
        finally:
            pool.shutdown(cancel_futures=True)


def as_floats(stored: NDArray[Any]) -> Floats:
    values = stored.astype(np.float32)
    if stored.dtype.kind != "f":
        values *= np.float32(1 / np.iinfo(stored.dtype).max)
    elif not -BRIGHTEST < values.min() <= values.max() < BRIGHTEST:
        values[~(np.abs(values) < BRIGHTEST)] = 0
    return values


def linear_from_srgb(values: Floats) -> Floats:
    curve = ((np.maximum(values, 0) + np.float32(0.055)) / np.float32(1.055)) ** np.float32(2.4)
    return np.where(values < 0.04045, values / np.float32(12.92), curve)


_LINEAR_FROM_BYTE = linear_from_srgb(as_floats(np.arange(256, dtype=np.uint8)))


def _output(picture: Picture, pixels: Pixels, stored: NDArray[Any]) -> Floats:
    """What the texture node gives at some of its pixels."""
    has_alpha = stored.shape[-1] % 2 == 0 and pixels.alpha_mode != "NONE"
    if picture.channel == ALPHA:
        return as_floats(stored[..., -1:]) if has_alpha else np.ones((*stored.shape[:-1], 1), np.float32)
    colour = stored[..., :1]
    if stored.shape[-1] > 2:
        colour = stored[..., :3] if picture.channel is None else stored[..., picture.channel, None]
    if has_alpha and pixels.alpha_mode == ("PREMUL" if picture.is_unpremultiplied else "STRAIGHT"):
        colour, alpha = as_floats(colour), as_floats(stored[..., -1:])
        colour = colour / np.where(alpha > 0, alpha, 1) if picture.is_unpremultiplied else colour * alpha
    if not pixels.is_srgb:
        linear = as_floats(colour)
    else:
        is_bytes = colour.dtype == np.uint8
        linear = _LINEAR_FROM_BYTE.take(colour) if is_bytes else linear_from_srgb(as_floats(colour))
    return (linear * LUMINANCE).sum(axis=-1, keepdims=True) if picture.is_grey else linear


@lru_cache(maxsize=8)
def _scattered(source: Size, size: Size) -> NDArray[np.intp]:
    """(4, height, width) flat indices: a pixel from each quarter of a texel. A stride would alias."""
    jitter = np.random.default_rng(0).random((2, 4, *size))
    quarter = np.arange(4)[:, None, None]
    rows = (np.arange(size[0])[:, None] + (quarter // 2 + jitter[0]) / 2) * source[0] / size[0]
    columns = (np.arange(size[1]) + (quarter % 2 + jitter[1]) / 2) * source[1] / size[1]
    indices: NDArray[np.intp] = rows.astype(np.intp) * source[1] + columns.astype(np.intp)
    return indices


def reduce_pixels(request: Request, pixels: Pixels) -> Floats:
    picture, size, is_exact = request
    height, width, channels = pixels.values.shape

    def output(stored: NDArray[Any]) -> Floats:
        values = _output(picture, pixels, stored)
        return values if picture.cutoff is None else (values >= picture.cutoff).astype(np.float32)

    if height <= size[0] and width <= size[1] and (height, width) != size:
        # Cycles interpolates the stored values, and decodes afterwards.
        values = output(resize(as_floats(pixels.values), size, picture.is_smooth, picture.repeats))
    elif not is_exact and height * width > 4 * size[0] * size[1]:
        some = pixels.values.reshape(-1, channels).take(_scattered((height, width), size), axis=0)
        values = output(some).mean(axis=0)
    else:
        step = height // size[0] if height % size[0] == 0 else 1
        rows = max(1, _STRIP_PIXELS // (width * step)) * step
        strips = (output(pixels.values[top : top + rows]) for top in range(0, height, rows))
        values = resize(
            np.concatenate([resize(strip, (len(strip) // step, size[1])) for strip in strips]), size
        )
    return np.ascontiguousarray(values[::-1])
