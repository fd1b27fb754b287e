"""Puts a bake into the scene, all or nothing, and takes it out again."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace

import bpy

from ..core.errors import Cancelled, PrelightError
from ..core.layout import Layout
from ..core.snapshot import OWN_UVS_KEY, Snapshot, digest
from ..sync.gains import fit_controls
from ..sync.properties import read_settings
from . import baked_scene, outdated
from .companion import Companion, holders
from .digests import Digests, lamp_places, scales_digest
from .light_files import LightFiles, decode_light
from .pages import new_page_image, place_files
from .record import (
    KEY,
    NO_SHAPE,
    SETS_KEY,
    Inputs,
    Receiver,
    Record,
    Shape,
    from_property,
    has_bake,
    read_groups,
    read_record,
    read_report,
    shelved_records,
    write_record,
    write_report,
)
from .report import Report
from .uv_layers import by_corner, remove_own_layer, write_own_layer
from .vertices import clear_colours, show_colours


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
    marks: str | None = None,
) -> Report:
    """Replaces the scene's bake. If that fails, the last one stands. Returns the report as it is stored.

    `unseen` names the changes that a rebake of only some receivers leaves the others outdated by.
    `marks` are those from when the snapshot was read, if the artist could edit the scene since.
    """
    if marks and not outdated.are_of_active_set(scene, marks):
        raise Cancelled("The light set was switched during the bake. The last bake of each set stands.")
    previous, shelved = _active_records(scene), shelved_records(scene)
    encoded = [*(one for page in files.pages for one in page.values()), *filter(None, [files.arrays])]
    places, problems = ({}, []) if pack else place_files(encoded)
    with ExitStack() as undo:
        created: list[bpy.types.ID] = []
        undo.callback(bpy.data.batch_remove, created)

        def image_of(encoded: bytes) -> bpy.types.Image:
            created.append(new_page_image("Lightmap", places.get(encoded, encoded)))
            return created[-1]

        companion = Companion([*shelved, *previous], created)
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
            groups=files.groups,
            marks=marks or outdated.take_marks(scene),
        )
        write_record(scene, record)
        undo.pop_all()
    remove_unused(previous)
    has_vertex_light = any(copy.role == "vertex" for copy in snapshot.copies)
    problems = show_colours(scene, snapshot, decode_light(files).vertices if has_vertex_light else None)
    write_report(scene, replace(record.report, problems=(*record.report.problems, *problems)))
    show_active(scene)
    return read_report(scene)


def _inputs(scene: bpy.types.Scene, snapshot: Snapshot, digests: Digests) -> Inputs:
    return Inputs(
        looks=tuple(dict.fromkeys(digests.looks)),
        materials=digests.materials,
        lamps=dict(zip((lamp.name for lamp in snapshot.lamps), digests.lamps, strict=True)),
        lamp_places=lamp_places(snapshot),
        sky=digests.sky,
        volumes=digests.volumes,
        groups=digests.groups,
        scales=scales_digest(snapshot),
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


def show_active(scene: bpy.types.Scene) -> None:
    """Brings all else into line with the scene's bake, after that has changed."""
    name_datablocks(scene)
    fit_controls(scene, read_groups(scene))
    outdated.forget()
    for listener in baked_scene.after_change:
        listener(scene)


def name_datablocks(scene: bpy.types.Scene) -> None:
    sets = scene.get(SETS_KEY, {"active": "", "sets": {"": {"name": ""}}})
    for key, entry in sets["sets"].items():
        stored = scene.get(KEY) if key == sets["active"] else entry.get("bake")
        if stored is None:
            continue
        record, prefix = from_property(stored), f"{scene.name} {entry['name']}".rstrip()
        for page, maps in enumerate(record.pages):
            for name, image in maps.items():
                if image:
                    image.name = f"{prefix} Lightmap {page}" + f" {name}" * (name != "light")
        for image in filter(None, record.arrays):
            image.name = f".{prefix} Light"  # The dot keeps it out of menus.
        if record.companion:
            record.companion.name = f"{scene.name} Prelight"


def clear(scene: bpy.types.Scene) -> None:
    """Removes the bake of every light set."""
    for mesh in bpy.data.meshes:
        if mesh.is_editmode and OWN_UVS_KEY in mesh:
            raise PrelightError(
                f'Cannot clear the bake while "{mesh.name}" is in Edit Mode. Leave Edit Mode.'
            )
    previous = [*_active_records(scene), *shelved_records(scene)]
    scene.pop(KEY, None)
    for entry in scene[SETS_KEY]["sets"].values() if SETS_KEY in scene else ():
        entry.pop("bake", None)
    remove_unused(previous)
    clear_colours(scene)
    show_active(scene)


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


def _active_records(scene: bpy.types.Scene) -> list[Record]:
    return [read_record(scene)] if has_bake(scene) else []


def _other_records(scene: bpy.types.Scene | None) -> list[Record]:
    """Every bake in the file but this scene's active one."""
    active = [record for other in bpy.data.scenes if other != scene for record in _active_records(other)]
    return active + [record for other in bpy.data.scenes for record in shelved_records(other)]


def _layer_digests(records: list[Record]) -> set[str]:
    return {shape.uvs for record in records for shape in record.shapes if not shape.derived}


def _datablocks(record: Record) -> set[bpy.types.ID]:
    derived = (shape.derived for shape in record.shapes)
    maps = (image for page in record.pages for image in page.values())
    return {*maps, *record.arrays, *derived, *holders(record).values(), record.companion} - {None}


def remove_unused(dropped: Sequence[Record]) -> None:
    """A copy of a scene shares its bake, and a duplicate of a mesh has its own copy of the layer."""
    standing = _other_records(None)
    unused = set().union(*map(_datablocks, dropped)).difference(*map(_datablocks, standing))
    companions = {record.companion for record in dropped}
    # Objects go in quadratic time while a scene still holds them.
    for batch in (unused & companions, unused - companions):
        bpy.data.batch_remove(batch)
    needed = _layer_digests(standing)
    for mesh in bpy.data.meshes:
        if OWN_UVS_KEY in mesh and not mesh.library and mesh[OWN_UVS_KEY] not in needed:
            remove_own_layer(mesh)
