"""Lightmap pages as half-float EXR files, and the Blender images that hold them."""

import hashlib
import re
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import PrelightError
from ..core.progress import Progress
from ..core.snapshot import Floats
from ..sync.nodes import image_path
from ..sync.scratch import temporary_folder
from .failures import replacing_file
from .images import LARGEST_HALF, read_image

# A larger bake lies beside the .blend, so that saving and opening the file stay quick.
MAX_PACKED_BYTES = 64 * 2**20
PAGE_FILE = re.compile(r"lightmap_[0-9a-f]{16}\.exr")
BAND_ROWS = 256  # between two looks at Cancel


def encode_page(library: Any, page: Floats, progress: Progress) -> bytes:
    """Touches no Blender data, so any thread may call it."""
    height, width, _ = page.shape
    spec = library.ImageSpec(width, height, 3, "half")
    spec.attribute("compression", "zip:1")
    spec.attribute("DateTime", "1970:01:01 00:00:00")  # Equal pixels make equal files.
    with temporary_folder() as folder:
        path = folder / "page.exr"
        output = library.ImageOutput.create("exr")
        is_written = output.open(str(path), spec)
        for top in range(0, height, BAND_ROWS):
            progress.check()
            band = np.minimum(page[::-1][top : top + BAND_ROWS], LARGEST_HALF)[..., :3]
            is_written = is_written and output.write_scanlines(top, top + len(band), 0, band)
        if not (output.close() and is_written):
            raise PrelightError(f"Cannot write a lightmap into {folder}. Free some space on that disk.")
        return path.read_bytes()


def decode_page(encoded: bytes) -> Floats:
    """(height, width, 3), rows bottom-up."""
    with temporary_folder() as folder:
        path = folder / "page.exr"
        path.write_bytes(encoded)
        return read_image(path)


def page_folder(blend: Path) -> Path:
    return blend.with_name(f"{blend.stem}_prelight")


def write_beside(blend: Path, encoded: bytes) -> Path:
    """Named by its content, a new page never replaces one that the saved file or an undo step needs."""
    path = page_folder(blend) / f"lightmap_{hashlib.sha256(encoded).hexdigest()[:16]}.exr"
    path.parent.mkdir(exist_ok=True)
    with replacing_file(path) as partial:
        partial.write_bytes(encoded)
    return path


def new_page_image(name: str, source: bytes | Path) -> bpy.types.Image:
    """Blender decodes the pixels only when something asks for them."""
    image = bpy.data.images.new(name, 1, 1, float_buffer=True, is_data=True)
    if isinstance(source, Path):
        image.filepath_raw = bpy.path.relpath(str(source))
    else:
        image.pack(data=source, data_len=len(source))
    image.source = "FILE"
    return image


def read_page_file(image: bpy.types.Image | None) -> bytes:
    if image is None:
        raise PrelightError("A lightmap image of the bake has been deleted. Bake again.")
    if image.packed_file:
        return bytes(image.packed_file.data)
    path = image_path(image)
    try:
        return path.read_bytes()
    except OSError as error:
        raise PrelightError(f"Cannot read {path}: {error.strerror}. Restore it, or bake again.") from error


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def pack_borrowed_pages(saved_path: str, *_: Any) -> None:
    """Runs before a save. Pages in another file's folder would go at that file's next bake."""
    for image in bpy.data.images:
        path = image_path(image)
        is_page = PAGE_FILE.fullmatch(path.name) and not (image.packed_file or image.library)
        if is_page and saved_path and path.parent != page_folder(Path(saved_path)) and path.exists():
            image.pack()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def remove_unused_page_files(saved_path: str, *_: Any) -> None:
    """Runs after a save: only then is it certain that the file no longer needs its older pages."""
    used = {image_path(image).name for image in bpy.data.images if image.filepath_raw}
    if saved_path and saved_path == bpy.data.filepath:
        for path in page_folder(Path(saved_path)).glob("*.exr"):
            if PAGE_FILE.fullmatch(path.name) and path.name not in used:
                path.unlink()
