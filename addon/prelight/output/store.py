"""Puts a bake into the scene, all or nothing, and takes it out again."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy

from ..core.errors import PrelightError, Problem
from ..core.layout import Layout
from ..core.snapshot import OWN_UVS_KEY, Snapshot, digest
from .companion import Companion, holders
from .digests import Digests
from .pages import MAX_PACKED_BYTES, new_page_image, page_folder, write_beside
from .record import KEY, Receiver, Record, Shape, has_bake, read_record, write_record
from .report import Report
from .uv_layers import by_corner, remove_own_layer, write_own_layer


def place_pages(encoded: Sequence[bytes], blend: Path | None) -> tuple[Sequence[bytes | Path], list[Problem]]:
    """Writes a large bake's pages beside `blend`. Returns each page's file, or its bytes to be packed."""
    if blend is None or sum(map(len, encoded)) <= MAX_PACKED_BYTES:
        return encoded, []
    try:
        return [write_beside(blend, page) for page in encoded], []
    except OSError as error:
        cause = f"The lightmaps cannot be written there ({error.strerror}), so they are packed."
        return encoded, [Problem(str(page_folder(blend)), cause, "Make it writable for a smaller .blend.")]


def store(
    scene: bpy.types.Scene,
    snapshot: Snapshot,
    layout: Layout,
    digests: Digests,
    pages: Sequence[bytes | Path],
    report: Report,
) -> None:
    """Replaces the scene's bake. If that fails, the last one stands."""
    previous = read_record(scene) if has_bake(scene) else None
    with ExitStack() as undo:
        created: list[bpy.types.ID] = []
        undo.callback(bpy.data.batch_remove, created)
        images = tuple(new_page_image("Lightmap", page) for page in pages)
        created += images
        companion = Companion(previous, created)
        shapes = _store_shapes(scene, snapshot, layout, digests, companion, undo)
        number = {mesh: k for k, mesh in enumerate(shapes)}
        record = Record(
            shapes=tuple(shapes.values()),
            receivers=tuple(
                Receiver(copy.name, number[copy.mesh], copy.world_from_object, placements)
                for copy, placements in zip(snapshot.copies, layout.placements, strict=True)
                if placements
            ),
            pages=images,
            page_sizes=layout.page_sizes,
            texel_size=layout.texel_size,
            lighting=digests.lighting,
            companion=companion.make_scene(),
        )
        write_record(scene, record, report)
        undo.pop_all()
    _remove_unused(previous, [record, *_other_records(scene)])
    # Only now are the names of the bake before free again.
    for page, image in enumerate(images):
        image.name = f"{scene.name} Lightmap {page}"
    if record.companion:
        record.companion.name = f"{scene.name} Prelight"


def clear(scene: bpy.types.Scene) -> None:
    for mesh in bpy.data.meshes:
        if mesh.is_editmode and OWN_UVS_KEY in mesh:
            raise PrelightError(
                f'Cannot clear the bake while "{mesh.name}" is in Edit Mode. Leave Edit Mode.'
            )
    previous = read_record(scene) if has_bake(scene) else None
    others = _other_records(scene)
    scene.pop(KEY, None)
    _remove_unused(previous, others)


def _store_shapes(
    scene: bpy.types.Scene,
    snapshot: Snapshot,
    layout: Layout,
    digests: Digests,
    companion: Companion,
    undo: ExitStack,
) -> dict[int, Shape]:
    """By the snapshot's mesh."""
    theirs = _layer_digests(_other_records(scene))
    free = {m.name: m for m in bpy.data.meshes if not m.library and m.get(OWN_UVS_KEY) not in theirs}
    for mesh, laid in zip(snapshot.meshes, layout.meshes, strict=True):
        if laid and laid.is_kept:
            free.pop(mesh.datablock, None)
    shapes = {}
    for index, (mesh, laid) in enumerate(zip(snapshot.meshes, layout.meshes, strict=True)):
        if laid is None:
            continue
        geometry, parts = digests.geometry[index], laid.parts if laid.parts.any() else None
        if mesh.datablock is not None:
            uvs = by_corner(mesh, laid.uvs)
            if laid.is_kept:
                shapes[index] = Shape(geometry, digest(uvs), parts)
                continue
            own = free.pop(mesh.datablock, None)
            if own and write_own_layer(own, uvs, undo):
                shapes[index] = Shape(geometry, own[OWN_UVS_KEY], parts)
                continue
        shapes[index] = companion.derive(mesh, geometry, laid.uvs, parts)
    return shapes


def _other_records(scene: bpy.types.Scene) -> list[Record]:
    return [read_record(other) for other in bpy.data.scenes if other != scene and has_bake(other)]


def _layer_digests(records: list[Record]) -> set[str]:
    return {shape.uvs for record in records for shape in record.shapes if not shape.derived}


def _datablocks(record: Record) -> set[bpy.types.ID]:
    derived = (shape.derived for shape in record.shapes)
    return {*record.pages, *derived, *holders(record).values(), record.companion} - {None}


def _remove_unused(previous: Record | None, standing: list[Record]) -> None:
    """A copy of a scene shares its bake, and a duplicate of a mesh has its own copy of the layer."""
    if previous:
        unused = _datablocks(previous).difference(*map(_datablocks, standing))
        # Objects go in quadratic time while a scene still holds them.
        for batch in (unused & {previous.companion}, unused - {previous.companion}):
            bpy.data.batch_remove(batch)
    needed = _layer_digests(standing)
    for mesh in bpy.data.meshes:
        if OWN_UVS_KEY in mesh and not mesh.library and mesh[OWN_UVS_KEY] not in needed:
            remove_own_layer(mesh)
