"""The snapshot and the layout as the flat arrays that the C solver takes. Each dtype mirrors a C struct."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .snapshot import EVERY_LINK, Channel, Copy, Lamp, Snapshot

Arrays = dict[str, NDArray[Any]]

NO_PAGE = 2**32 - 1
STRAY_PAGES = 2  # a triangle that reaches this many page widths from the origin gets no texels


def struct(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


VEC3, AXES = ("f4", 3), ("f4", (3, 3))
CHANNEL = struct(factor=VEC3, first_texel="u4", width="u4", height="u4")
MATERIAL = struct(albedo=CHANNEL, translucency=CHANNEL, emission=CHANNEL, transmit=CHANNEL)
MESH = struct(first_vertex="u4", vertex_count="u4", first_triangle="u4", triangle_count="u4")
VIEW = struct(lit_by="u8", lod_group="u4", lod_level="u4")
COPY = struct(
    shadows="u8", axes=AXES, origin=VEC3,
    mesh="u4", first_slot="u4", slot_count="u4", flags="u4", view="u4", lod_group="u4",
)  # fmt: skip
LAMP = struct(
    axes=AXES, position=VEC3, strength=CHANNEL, radius="f4", angle="f4", blend="f4", size=("f4", 2),
    bounce_strength="f4", range="f4", kind="u4", flags="u4", light_link="u4", shadow_link="u4",
)  # fmt: skip
PAGE = struct(width="u4", height="u4")

LAMP_KINDS = ("point", "spot", "sun", "rectangle", "ellipse")
SIDE_FLAGS = {"front": 4, "back": 8, "both": 12}


class _Textures:
    """Gathers every texture into one array of texels."""

    def __init__(self) -> None:
        self.parts: list[NDArray[np.uint16]] = []
        self._firsts: dict[int, int] = {}
        self._count = 0

    def record(self, channel: Channel) -> tuple[Any, ...]:
        texture = channel.texture
        if texture is None:
            return channel.factor, 0, 0, 0
        if id(texture) not in self._firsts:
            self._firsts[id(texture)] = self._count
            self.parts.append(texture.reshape(-1, 3))
            self._count += len(self.parts[-1])
        return channel.factor, self._firsts[id(texture)], texture.shape[1], texture.shape[0]


def _joined(parts: Sequence[NDArray[Any]], dtype: str) -> NDArray[Any]:
    if len(parts) == 1:
        return np.ascontiguousarray(parts[0], dtype)
    return np.concatenate(parts, dtype=dtype) if parts else np.empty(0, dtype)


def _starts(counts: Any) -> NDArray[np.int64]:
    counts = np.asarray(counts, np.int64)
    return np.asarray(np.cumsum(counts) - counts)


def traced_copies(snapshot: Snapshot) -> list[int]:
    """The copies that the solver holds, in the order of its triangles."""
    return [index for index, copy in enumerate(snapshot.copies) if copy.role not in ("ignored", "probe_lit")]


def _mesh_arrays(snapshot: Snapshot) -> Arrays:
    meshes = snapshot.meshes
    table = np.zeros(len(meshes), MESH)
    table["vertex_count"] = [len(mesh.positions) for mesh in meshes]
    table["triangle_count"] = [len(mesh.triangles) for mesh in meshes]
    table["first_vertex"] = _starts(table["vertex_count"])
    table["first_triangle"] = _starts(table["triangle_count"])
    uvs = [
        np.zeros((len(m.triangles), 3, 2), "f4") if m.material_uvs is None else m.material_uvs for m in meshes
    ]
    return {
        "meshes": table,
        "positions": _joined([mesh.positions for mesh in meshes], "f4"),
        "triangles": _joined([mesh.triangles for mesh in meshes], "u4"),
        "normals": _joined([mesh.normals for mesh in meshes], "f4"),
        "uvs": _joined(uvs, "f4"),
        "triangle_slots": _joined([mesh.slots for mesh in meshes], "u4"),
    }


def _view_of(copy: Copy) -> tuple[int, int, int]:
    return copy.lit_by, copy.lod_group if copy.lod_level else 0, copy.lod_level


def _place(table: NDArray[Any], position: str, matrices: list[NDArray[np.float64]], origin: Any) -> None:
    stacked = np.array(matrices).reshape(-1, 4, 4)
    table["axes"] = stacked[:, :3, :3].transpose(0, 2, 1)
    table[position] = stacked[:, :3, 3] - origin


def _copy_arrays(snapshot: Snapshot) -> Arrays:
    copies = [snapshot.copies[index] for index in traced_copies(snapshot)]
    views = {(EVERY_LINK, 0, 0): 0}
    table = np.zeros(len(copies), COPY)
    _place(table, "origin", [copy.world_from_object for copy in copies], snapshot.origin)
    table["shadows"] = np.array([copy.shadows for copy in copies], "u8")
    table["mesh"] = [copy.mesh for copy in copies]
    table["slot_count"] = [len(copy.materials) for copy in copies]
    table["first_slot"] = _starts(table["slot_count"])
    table["flags"] = [copy.casts_shadow | copy.bounces_light << 1 | SIDE_FLAGS[copy.side] for copy in copies]
    table["view"] = [views.setdefault(_view_of(copy), len(views)) for copy in copies]
    table["lod_group"] = [copy.lod_group for copy in copies]
    return {
        "copies": table,
        "views": np.array(list(views), VIEW),
        "slot_materials": np.array([material for copy in copies for material in copy.materials], "u4"),
    }


def _lamp_record(lamp: Lamp, is_the_sun: bool, textures: _Textures) -> tuple[Any, ...]:
    flags = lamp.soft_falloff | (not lamp.casts_shadow) << 1 | lamp.bounce_only << 2 | is_the_sun << 3
    return (
        0, 0, textures.record(Channel(lamp.strength, lamp.pattern)),
        lamp.radius, lamp.angle, lamp.blend, lamp.size, lamp.bounce_strength, lamp.range,
        LAMP_KINDS.index(lamp.kind), flags, lamp.light_link, lamp.shadow_link,
    )  # fmt: skip


def _tangents(snapshot: Snapshot, roles: Collection[str]) -> NDArray[Any]:
    framed = {copy.mesh for copy in snapshot.copies if copy.role in roles}
    parts = [
        mesh.tangents if index in framed else np.zeros((len(mesh.triangles), 3, 4), "f4")
        for index, mesh in enumerate(snapshot.meshes if framed else ())
    ]
    return _joined(parts, "f4")


def scene_arrays(snapshot: Snapshot, directional: bool = False) -> Arrays:
    tangents = {"tangents": _tangents(snapshot, ("vertex", "lightmap") if directional else ("vertex",))}
    return _mesh_arrays(snapshot) | tangents | _copy_arrays(snapshot) | light_arrays(snapshot)


def light_arrays(snapshot: Snapshot) -> Arrays:
    """The part of the scene that a solver can change: lamps, sky and materials."""
    textures = _Textures()
    materials = [
        tuple(textures.record(channel) for channel in (m.albedo, m.translucency, m.emission, m.transmit))
        for m in snapshot.materials
    ]
    lamps = np.array(
        [_lamp_record(lamp, k == snapshot.sun, textures) for k, lamp in enumerate(snapshot.lamps)], LAMP
    )
    _place(lamps, "position", [lamp.world_from_lamp for lamp in snapshot.lamps], snapshot.origin)
    return {
        "materials": np.array(materials, MATERIAL),
        "lamps": lamps,
        "texels": _joined(textures.parts, "u2"),
        "sky": np.ascontiguousarray(snapshot.sky, "f4"),
    }


def atlas_arrays(snapshot: Snapshot, layout: Layout) -> Arrays:
    """Each traced triangle's page, and its corners there in texels."""
    uvs: list[NDArray[Any]] = []
    parts: list[NDArray[Any]] = []
    rows = [(NO_PAGE, 0.0, 0.0, 0.0, 0.0)]  # page, scale and offset of each placement
    first_rows = []
    for index in traced_copies(snapshot):
        mesh, placements = snapshot.copies[index].mesh, layout.placements[index]
        laid_out, count = layout.meshes[mesh], len(snapshot.meshes[mesh].triangles)
        uvs.append(laid_out.uvs if laid_out and placements else np.zeros((count, 3, 2), "f4"))
        parts.append(laid_out.parts if laid_out and placements else np.zeros(count, "u4"))
        first_rows.append(len(rows) if placements else 0)
        rows += [(placement.page, *placement.scale, *placement.offset) for placement in placements]

    table = np.array(rows)
    table[1:, 1:] *= np.tile(np.reshape(layout.page_sizes, (-1, 2))[table[1:, 0].astype(int)], 2)
    row_of = _joined(parts, "u4") + np.repeat(np.array(first_rows, "u4"), [len(part) for part in parts])
    # Whole rows of six, as NumPy is slow over a last axis of two.
    scales, offsets = (np.tile(table[:, k : k + 2], 3).astype("f4").take(row_of, 0) for k in (1, 3))
    scales *= _joined(uvs, "f4").reshape(-1, 6)
    offsets += scales
    pages = table[:, 0].astype("u4")[row_of]
    # Patches shrink with texels, so a kept UV far off the page would ask for millions of them.
    reach = STRAY_PAGES * np.max(layout.page_sizes, initial=0)
    if max(offsets.max(initial=0), -offsets.min(initial=0)) > reach:
        is_stray = np.abs(offsets).max(axis=1) > reach
        offsets[is_stray], pages[is_stray] = 0, NO_PAGE
    return {"page_uvs": offsets, "triangle_pages": pages, "texel_size": np.array([layout.texel_size], "f4")}


def page_arrays(layout: Layout) -> Arrays:
    return {"pages": np.array(list(layout.page_sizes), PAGE)}
