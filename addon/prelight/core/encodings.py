"""Light as bytes that a GPU takes as they are. shaders/encodings.glsl has the decoders."""

import numpy as np
from numpy.typing import NDArray

from . import _native
from .progress import Progress
from .snapshot import Floats

FORMS = ("rgbm", "sega", "konami", "bc6h")  # in the order of native/image/encodings.h
# Light below this share of a map's median counts as dark, where an error is harder to see.
DARK_SHARE = 0.1


def encode(form: str, pixels: Floats, top: float, threads: int, progress: Progress) -> NDArray[np.uint8]:
    """(height, width, 4) bottom-up, as rows top-down of RGBA or of blocks. Nothing comes out above `top`."""
    height, width, _ = pixels.shape
    encoded = np.empty((-(-height // 4), -(-width // 4), 16) if form == "bc6h" else pixels.shape, np.uint8)
    sample = pixels[::7, ::7, :3].mean(axis=2)
    lit = sample[np.isfinite(sample) & (sample > 1e-7)]
    dark = DARK_SHARE * float(np.median(lit)) if lit.size else 1e-7
    arrays = {"pixels": np.ascontiguousarray(pixels), "encoded": encoded}
    progress.call(_native.encode, arrays, threads, FORMS.index(form), width, height, top, dark)
    return encoded
