"""The files that a loaded scene was read from, or will read."""

import glob
import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import bpy

from ..sync.nodes import image_path

NUMBERED = re.compile(r"<UDIM>|<UVTILE>|\d+(?=\.\w+$)")


def source_files(scene: Path) -> set[Path]:
    """With linked libraries, their own files, textures, caches, and what an importer reads besides."""
    named = bpy.utils.blend_paths(absolute=True, packed=False, local=False)
    files = {scene, *(Path(bpy.path.native_pathsep(name)) for name in named if name)}
    for image in bpy.data.images:
        if image.source in ("TILED", "SEQUENCE"):
            path = image_path(image)
            files |= {*path.parent.glob(NUMBERED.sub("*", glob.escape(path.name)) or "*")}
    return files | {scene.parent / name for name in _imported_with(scene)}


def _imported_with(scene: Path) -> Iterator[str]:
    suffix = scene.suffix.lower()
    if suffix in (".gltf", ".glb"):
        with scene.open("rb") as file:
            header = file.read(20)
            is_binary = header.startswith(b"glTF")
            text = file.read(struct.unpack_from("<I", header, 12)[0]) if is_binary else header + file.read()
        document = json.loads(text)
        uris = (each.get("uri", "data:") for key in ("buffers", "images") for each in document.get(key, ()))
        yield from (unquote(uri) for uri in uris if not uri.startswith("data:"))
    elif suffix == ".obj":
        yield f"{scene.stem}.mtl"  # Blender tries it unasked.
        for name in re.findall(rb"^[ \t]*mtllib[ \t]+(.+)", scene.read_bytes(), re.MULTILINE):
            yield name.decode(errors="surrogateescape").strip().strip('"')
    elif suffix.startswith(".usd"):
        bpy.utils.expose_bundled_modules()
        from pxr import UsdUtils

        layers, assets, missing = UsdUtils.ComputeAllDependencies(str(scene.absolute()))
        yield from (*(layer.realPath for layer in layers), *assets, *missing)
