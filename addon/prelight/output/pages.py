"""Maps and arrays as EXR files, and the Blender images that hold them."""

import atexit
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError, Problem
from ..core.progress import Progress
from ..core.snapshot import Floats
from ..sync.nodes import image_path
from ..sync.scratch import temporary_folder
from .failures import replacing_file
from .images import LARGEST_HALF, read_image, rgba

# A larger bake lies beside the .blend, so that saving and opening the file stay quick.
MAX_PACKED_BYTES = 64 * 2**20
PAGE_FILE = re.compile(r"lightmap_[0-9a-f]{16}\.exr")
BAND_ROWS = 256  # between two looks at Cancel
WORDS_IN_ROW = 2048

# By folder: the files that its .blend did not need when it was last saved.
_unneeded: dict[Path, list[Path]] = {}


def encode_page(library: Any, page: Floats, progress: Progress) -> bytes:
    """Half floats, with alpha unless that is 1 everywhere. Any thread may call it."""
    has_alpha = page.shape[2] == 4 and page[..., 3].min() < 1
    return _encode(library, page if has_alpha else page[..., :3], "half", progress)


def encode_bytes(library: Any, data: NDArray[np.uint8], progress: Progress) -> bytes:
    """Without loss, and padded with zeros. As an image, Blender packs it and keeps its path right."""
    words = np.pad(data, (0, -len(data) % (4 * WORDS_IN_ROW))).view(np.uint32)
    return _encode(library, words.reshape(-1, WORDS_IN_ROW, 1), "uint", progress)


def _encode(library: Any, pixels: NDArray[Any], kind: str, progress: Progress) -> bytes:
    height, width, channels = pixels.shape
    spec = library.ImageSpec(width, height, channels, kind)
    spec.attribute("compression", "zip:1")
    spec.attribute("DateTime", "1970:01:01 00:00:00")  # Equal pixels make equal files.
    with temporary_folder() as folder:
        path = folder / "page.exr"
        output = library.ImageOutput.create("exr")
        is_written = output.open(str(path), spec)
        for top in range(0, height, BAND_ROWS):
            progress.check()
            band = pixels[::-1][top : top + BAND_ROWS]
            band = np.minimum(band, LARGEST_HALF) if kind == "half" else band.copy()
            is_written = is_written and output.write_scanlines(top, top + len(band), 0, band)
        # A full disk may cut the file short with no error.
        if not (output.close() and is_written and _is_whole(library, path)):
            raise PrelightError(f"Cannot write a lightmap into {folder}. Free some space on that disk.")
        return path.read_bytes()


def _is_whole(library: Any, path: Path) -> bool:
    source = library.ImageInput.open(str(path))
    library.geterror()
    if source is None:
        return False
    last_line = source.read_scanline(source.spec().height - 1, 0)
    source.geterror()
    source.close()
    return last_line is not None


def decode_map(encoded: bytes) -> Floats:
    """(height, width, 4), rows bottom-up."""
    return np.ascontiguousarray(rgba(_decode(encoded, "float")))


def decode_bytes(encoded: bytes) -> NDArray[np.uint8]:
    return _decode(encoded, "uint").ravel().view(np.uint8)


def _decode(encoded: bytes, kind: str) -> NDArray[Any]:
    with temporary_folder() as folder:
        path = folder / "page.exr"
        path.write_bytes(encoded)
        return read_image(path, kind)


def page_folder(blend: Path) -> Path:
    return blend.with_name(f"{blend.stem}_prelight")


def write_beside(blend: Path, encoded: bytes) -> Path:
    """Named by its content, a new page never replaces one that the saved file or an undo step needs."""
    path = page_folder(blend) / f"lightmap_{hashlib.sha256(encoded).hexdigest()[:16]}.exr"
    path.parent.mkdir(exist_ok=True)
    with replacing_file(path) as partial:
        partial.write_bytes(encoded)
    return path


def place_files(encoded: Sequence[bytes]) -> tuple[dict[bytes, Path], list[Problem]]:
    """Writes large files beside the open .blend. One that gets no path is to be packed."""
    blend = Path(bpy.data.filepath)
    if not bpy.data.filepath or sum(map(len, encoded)) <= MAX_PACKED_BYTES:
        return {}, []
    try:
        return {one: write_beside(blend, one) for one in encoded}, []
    except OSError as error:
        cause = f"The lightmaps cannot be written there ({error.strerror}), so they are packed."
        return {}, [Problem(str(page_folder(blend)), cause, "Make it writable for a smaller .blend.")]


def new_page_image(name: str, source: bytes | Path) -> bpy.types.Image:
    """Blender decodes the pixels only when something asks for them."""
    image = bpy.data.images.new(name, 1, 1, float_buffer=True, is_data=True)
    if isinstance(source, Path):
        image.filepath_raw = bpy.path.relpath(str(source))
    else:
        image.pack(data=source, data_len=len(source))
    image.source, image.alpha_mode = "FILE", "CHANNEL_PACKED"
    return image


def page_source(image: bpy.types.Image | None) -> bytes | Path:
    """The packed file, or the path of one that can be read. Either outlasts the image."""
    if image is None:
        raise PrelightError("A lightmap image of the bake has been deleted. Bake again.")
    if image.packed_file:
        return bytes(image.packed_file.data)
    read_source(image_path(image), 1)
    return image_path(image)


def read_source(source: bytes | Path, length: int = -1) -> bytes:
    if isinstance(source, bytes):
        return source
    try:
        with source.open("rb") as file:
            return file.read(length)
    except OSError as error:
        raise PrelightError(f"Cannot read {source}: {error.strerror}. Restore it, or bake again.") from error


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def pack_borrowed_pages(saved_path: str, *_: Any) -> None:
    """Runs before a save. Pages in another file's folder would go at that file's next bake."""
    for image in bpy.data.images:
        path = image_path(image)
        is_page = PAGE_FILE.fullmatch(path.name) and not (image.packed_file or image.library)
        if is_page and saved_path and path.parent != page_folder(Path(saved_path)) and path.exists():
            image.pack()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def note_unused_page_files(saved_path: str, *_: Any) -> None:
    """Runs after a save: only then is it certain that the file on disk no longer needs its older pages."""
    used = {image_path(image).name for image in bpy.data.images if image.filepath_raw}
    if saved_path:
        folder = page_folder(Path(saved_path))
        pages = (path for path in folder.glob("*.exr") if PAGE_FILE.fullmatch(path.name))
        _unneeded[folder] = [path for path in pages if path.name not in used]


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def remove_unused_page_files(*_: Any) -> None:
    """Runs when a file is closed, since until then an undo can bring its older bakes back."""
    while _unneeded:
        for path in _unneeded.popitem()[1]:
            with suppress(OSError):
                path.unlink()


HANDLERS = (
    (bpy.app.handlers.save_pre, pack_borrowed_pages),
    (bpy.app.handlers.save_post, note_unused_page_files),
    (bpy.app.handlers.load_post, remove_unused_page_files),
)
atexit.register(remove_unused_page_files)
