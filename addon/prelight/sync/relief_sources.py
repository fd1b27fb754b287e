"""Images and meshes as sources for MI: named and digested at once, decoded later and on any thread."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import bpy
import numpy as np

from ..core.errors import PrelightError
from ..core.relief import Recipe, Source, Triangles
from ..core.snapshot import Floats, digest
from ..core.terrain import BadRelief, check_size
from .images import as_floats, linear_from_srgb
from .meshes import column
from .nodes import ALPHA, image_path
from .pixels import Pixels, decode_file, decoder, from_memory, is_in_a_file, open_image_io

ReliefSource: TypeAlias = str | os.PathLike[str] | bpy.types.Image | bpy.types.Object | bpy.types.Scene


def find_source(given: ReliefSource, recipe: Recipe, folder: Path) -> Source:
    if recipe.kind != "mesh" and isinstance(given, Path):
        return file_source(given)
    if recipe.kind != "mesh" and isinstance(given, bpy.types.Image):
        return image_source(given, None, True, folder)
    if recipe.kind == "mesh" and isinstance(given, bpy.types.Object):
        return mesh_source(given.name_full, [given], given)
    if recipe.kind == "mesh" and isinstance(given, bpy.types.Scene):
        return mesh_source(given.name_full, [each for each in given.objects if not each.hide_render])
    wanted = "an object or the open scene" if recipe.kind == "mesh" else "a path or an image"
    raise PrelightError(f"The kind {recipe.kind} takes {wanted}, not {given!r}.")


def file_source(path: Path) -> Source:
    """A file's numbers as they are stored, whatever colour space it claims."""
    name = os.fspath(path)
    load = partial(decode_file, open_image_io(), path, False, "NONE", partial(check_size, name))
    return Source(name, _file_digest(name, path), partial(_values, name, load, None, False))


def image_content(image: bpy.types.Image) -> str:
    """A digest that packing, unpacking and moving the image leave as it is."""
    if not is_in_a_file(image):
        return digest(_in_memory(image).values)
    if image.packed_file:
        return hashlib.sha1(image.packed_file.data, usedforsecurity=False).hexdigest()
    return _file_digest(image.name_full, image_path(image))


def image_source(image: bpy.types.Image, channel: int | None, is_data: bool, folder: Path) -> Source:
    """Unless `is_data`, an image marked sRGB is decoded as Cycles would. `folder` must outlast `load`."""
    name, content = image.name_full, image_content(image)
    load: Callable[[], Pixels | None]
    if is_in_a_file(image):
        load = decoder(image, folder, partial(check_size, name))
    else:
        load = partial(replace, _in_memory(image))
    is_srgb = not is_data and image.colorspace_settings.name == "sRGB"
    return Source(name, f"{content} {channel} {is_srgb}", partial(_values, name, load, channel, is_srgb))


def _in_memory(image: bpy.types.Image) -> Pixels:
    check_size(image.name_full, *image.size)
    pixels = from_memory(image) if image.source in ("FILE", "GENERATED") else None
    if pixels is None:
        raise BadRelief(image.name_full, "It is not one still image.", "Choose one that is.")
    return pixels


def _file_digest(name: str, path: Path) -> str:
    if not path.is_file():
        raise BadRelief(
            name, f"The image is missing: there is no file {path}.", "Restore it, or choose another."
        )
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha1").hexdigest()
    except OSError as error:
        raise BadRelief(
            name, f"The image cannot be read: {error.strerror}.", "Check its permissions."
        ) from error


def _values(name: str, load: Callable[[], Pixels | None], channel: int | None, is_srgb: bool) -> Floats:
    pixels = load()
    if pixels is None:
        raise BadRelief(name, "It is damaged, or is not an image.", "Export it again.")
    stored = pixels.values[::-1]
    count = stored.shape[2]
    if channel == ALPHA:
        return as_floats(stored[..., -1:]) if count % 2 == 0 else np.ones_like(stored[..., :1], np.float32)
    chosen = slice(1) if count < 3 else slice(3) if channel is None else slice(channel, channel + 1)
    stored = stored[..., chosen]
    # Not `as_floats`, which would hide a NaN.
    values = stored.astype(np.float32) if stored.dtype.kind == "f" else as_floats(stored)
    return linear_from_srgb(values) if is_srgb and pixels.is_srgb else values


def mesh_source(name: str, objects: Iterable[bpy.types.Object], frame: bpy.types.Object = None) -> Source:
    """Objects with their modifiers and instances, in the world, or along the axes of `frame`."""
    depsgraph, from_world = bpy.context.evaluated_depsgraph_get(), np.identity(4)
    if frame:
        from_world[:3, :3] = frame.matrix_world.to_quaternion().inverted().to_matrix()
    positions, triangles, count = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.uint32)], 0
    for shown, world_from_object in _meshes(set(objects), depsgraph):
        mesh, matrix = shown.to_mesh(), from_world @ np.array(world_from_object)
        if len(mesh.polygons):
            own = column(mesh.attributes["position"].data, "vector", np.float32, 3)
            positions.append((own @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32))
            triangles.append(column(mesh.loop_triangles, "vertices", np.uint32, 3) + np.uint32(count))
            count += len(own)
        shown.to_mesh_clear()
    joined = Triangles(np.concatenate(positions), np.concatenate(triangles))
    if not len(joined.vertices):
        raise BadRelief(name, "It has no faces.", "Choose a mesh.")
    return Source(name, digest(*joined), lambda: joined)


def _meshes(objects: set[bpy.types.Object], depsgraph: bpy.types.Depsgraph) -> Iterator[tuple[Any, Any]]:
    """Each with its matrix. A high-poly source is often hidden, and the list of instances then lacks it."""
    for each in sorted(objects, key=lambda its: its.name_full):
        if each.type == "MESH":
            yield each.evaluated_get(depsgraph), each.matrix_world
    for instance in depsgraph.object_instances:
        if instance.parent and instance.parent.original in objects and instance.object.type == "MESH":
            yield instance.object, instance.matrix_world
