"""PNG and DDS files. Rows run top-down."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.snapshot import Floats
from ..output.images import LARGEST_HALF
from ..sync.pixels import open_image_io

# DXGI's numbers. RGBA8 is written with the older header, which DirectX 9 reads too.
RGBA16F, RGBA8, BC6H = 10, 28, 95


def write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    """The bytes as they are: no colour profile, and alpha is not multiplied in."""
    library, (height, width, channels) = open_image_io(), pixels.shape
    spec = library.ImageSpec(width, height, channels, "uint8")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    spec.attribute("png:compressionLevel", 2)
    spec.attribute("png:filter", 0x80)  # Paeth
    output = library.ImageOutput.create("png")
    is_written = output.open(str(path), spec) and output.write_image(np.ascontiguousarray(pixels))
    if not (output.close() and is_written and path.read_bytes().endswith(b"IEND\xaeB`\x82")):
        raise PrelightError(f"Cannot write {path.name}. Free some space on that disk.")


def halves(pixels: Floats) -> NDArray[np.float16]:
    return pixels.clip(-LARGEST_HALF, LARGEST_HALF).astype("<f2")


def write_half_dds(path: Path, pixels: Floats) -> None:
    write_dds(path, RGBA16F, (pixels.shape[1], pixels.shape[0]), [halves(pixels)])


def write_dds(
    path: Path, form: int, size: tuple[int, int], images: Iterable[NDArray[Any]], cube_levels: int = 0
) -> None:
    """One image, or a cube's: every level of the first face, then of the next."""
    width, height = size
    flags = 0x1007 | (0x80000 if form == BC6H else 0x8) | (0x20000 if cube_levels else 0)
    pitch = {RGBA16F: 8 * width, RGBA8: 4 * width, BC6H: 16 * -(-width // 4) * -(-height // 4)}[form]
    header = struct.pack("<4s7I44x", b"DDS ", 124, flags, height, width, pitch, 0, cube_levels or 1)
    if form == RGBA8:
        header += struct.pack("<8I", 32, 0x41, 0, 32, 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    else:
        header += struct.pack("<2I4s20x", 32, 0x4, b"DX10")
    header += struct.pack("<2I12x", *((0x401008, 0xFE00) if cube_levels else (0x1000, 0)))
    if form != RGBA8:
        header += struct.pack("<5I", form, 3, 0x4 if cube_levels else 0, 1, 0)
    with path.open("wb") as file:
        file.write(header)
        file.writelines(np.ascontiguousarray(image).data for image in images)
