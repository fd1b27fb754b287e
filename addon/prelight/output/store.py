"""Puts a bake into the scene, all or nothing, and takes it out again."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy

from ..core.errors import PrelightError, Problem
from ..core.layout import Layout
from ..core.snapshot import OWN_UVS_KEY, Snapshot, digest
from .companion import make_companion, triangle_mesh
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
        shapes = _store_shapes(scene, snapshot, layout, digests, created, undo)
        derived = [shape.derived for shape in shapes.values() if shape.derived]
        created.extend(new_page_image("Lightmap", page) for page in pages)
        number = {mesh: k for k, mesh in enumerate(shapes)}
        record = Record(
            shapes=tuple(shapes.values()),
            receivers=tuple(
                Receiver(copy.name, number[copy.mesh], copy.world_from_object, placements)
                for copy, placements in zip(snapshot.copies, layout.placements, strict=True)
                if placements
            ),
            pages=tuple(created[len(derived) :]),
            page_sizes=layout.page_sizes,
            texel_size=layout.texel_size,
            lighting=digests.lighting,
            companion=make_companion("Prelight", derived, undo),
        )
        write_record(scene, record, report)
        undo.pop_all()
    _remove_unused(previous, [record, *_other_records(scene)])
    _name(scene, record, [snapshot.meshes[mesh].name for mesh in shapes])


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
    created: list[bpy.types.ID],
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
        created.append(triangle_mesh("Lightmapped", mesh.positions, mesh.triangles, laid.uvs))
        shapes[index] = Shape(geometry, digest(laid.uvs), parts, created[-1])
    return shapes


def _name(scene: bpy.types.Scene, record: Record, mesh_names: list[str]) -> None:
    """Comes last, when the names of the bake before are free again."""
    for page, image in enumerate(record.pages):
        if image:
            image.name = f"{scene.name} Lightmap {page}"
    for shape, name in zip(record.shapes, mesh_names, strict=True):
        if shape.derived:
            shape.derived.name = f"Lightmapped {name}"
    if record.companion:
        record.companion.name = f"{scene.name} Prelight"
        for holder in list(record.companion.objects):
            holder.name = holder.data.name


def _other_records(scene: bpy.types.Scene) -> list[Record]:
    return [read_record(other) for other in bpy.data.scenes if other != scene and has_bake(other)]


def _layer_digests(records: list[Record]) -> set[str]:
    return {shape.uvs for record in records for shape in record.shapes if not shape.derived}


def _datablocks(record: Record) -> set[bpy.types.ID]:
    derived = {shape.derived for shape in record.shapes}
    holders = [o for o in record.companion.objects if o.data in derived] if record.companion else []
    return {*record.pages, *derived, *holders, record.companion} - {None}


def _remove_unused(previous: Record | None, standing: list[Record]) -> None:
    """A copy of a scene shares its bake, and a duplicate of a mesh has its own copy of the layer."""
    if previous:
        bpy.data.batch_remove(_datablocks(previous).difference(*map(_datablocks, standing)))
    needed = _layer_digests(standing)
    for mesh in bpy.data.meshes:
        if OWN_UVS_KEY in mesh and not mesh.library and mesh[OWN_UVS_KEY] not in needed:
            remove_own_layer(mesh)
