"""Puts a bake into the scene, all or nothing, and takes it out again."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace

import bpy

from ..core.errors import PrelightError
from ..core.layout import Layout
from ..core.snapshot import OWN_UVS_KEY, Snapshot, digest
from ..sync.properties import read_settings
from .companion import Companion, holders
from .digests import Digests
from .light_files import LightFiles
from .pages import new_page_image, place_files
from .record import KEY, NO_SHAPE, Inputs, Receiver, Record, Shape, has_bake, read_record, write_record
from .report import Report
from .uv_layers import by_corner, remove_own_layer, write_own_layer


def store(
    scene: bpy.types.Scene,
    snapshot: Snapshot,
    layout: Layout,
    digests: Digests,
    files: LightFiles,
    report: Report,
    *,
    pack: bool = False,
    unseen: Sequence[str] = (),
) -> Report:
    """Replaces the scene's bake. If that fails, the last one stands. Returns the report as it is stored.

    `unseen` names the changes that a rebake of only some receivers leaves the others outdated by.
    """
    previous = read_record(scene) if has_bake(scene) else None
    encoded = [*(one for page in files.pages for one in page.values()), *filter(None, [files.arrays])]
    places, problems = ({}, []) if pack else place_files(encoded)
    with ExitStack() as undo:
        created: list[bpy.types.ID] = []
        undo.callback(bpy.data.batch_remove, created)

        def image_of(encoded: bytes) -> bpy.types.Image:
            created.append(new_page_image("Lightmap", places.get(encoded, encoded)))
            return created[-1]

        companion = Companion(previous, created)
        shapes = _store_shapes(scene, snapshot, layout, digests, companion, undo)
        inputs = replace(_inputs(scene, snapshot, digests), unseen=unseen)
        record = Record(
            geometry=tuple(digests.geometry),
            shapes=tuple(shapes.values()),
            receivers=_receivers(snapshot, layout, digests, inputs, shapes),
            page_sizes=layout.page_sizes,
            texel_size=layout.texel_size,
            inputs=inputs,
            pages=tuple({name: image_of(encoded) for name, encoded in page.items()} for page in files.pages),
            light=files.description,
            arrays=(image_of(files.arrays),) if files.arrays else (),
            companion=companion.make_scene(),
            report=replace(report, problems=(*report.problems, *problems)),
        )
        write_record(scene, record)
        undo.pop_all()
    _remove_unused(previous, [record, *_other_records(scene)])
    # Only now are the names of the bake before free again.
    _name_datablocks(record, scene.name)
    return record.report


def _inputs(scene: bpy.types.Scene, snapshot: Snapshot, digests: Digests) -> Inputs:
    return Inputs(
        looks=tuple(dict.fromkeys(digests.looks)),
        materials=digests.materials,
        lamps=dict(zip((lamp.name for lamp in snapshot.lamps), digests.lamps, strict=True)),
        sky=digests.sky,
        groups=digests.groups,
        scene_settings=asdict(read_settings(scene)),
    )


def _receivers(
    snapshot: Snapshot, layout: Layout, digests: Digests, inputs: Inputs, shapes: dict[int, Shape]
) -> tuple[Receiver, ...]:
    shape_of = {mesh: k for k, mesh in enumerate(shapes)}
    look_of = {look: k for k, look in enumerate(inputs.looks)}
    return tuple(
        Receiver(
            c.name,
            c.role,
            c.mesh,
            look_of[look],
            shape_of[c.mesh] if at else NO_SHAPE,
            c.world_from_object,
            at,
        )
        for c, look, at in zip(snapshot.copies, digests.looks, layout.placements, strict=True)
    )


def _name_datablocks(record: Record, prefix: str) -> None:
    for page, maps in enumerate(record.pages):
        for name, image in maps.items():
            if image:
                image.name = f"{prefix} Lightmap {page}" + f" {name}" * (name != "light")
    for image in filter(None, record.arrays):
        image.name = f".{prefix} Light"  # The dot keeps it out of menus.
    if record.companion:
        record.companion.name = f"{prefix} Prelight"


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
    maps = (image for page in record.pages for image in page.values())
    return {*maps, *record.arrays, *derived, *holders(record).values(), record.companion} - {None}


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
