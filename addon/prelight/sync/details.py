"""Each material's own normal or bump input, as a tangent-space normal map."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import partial

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core import slopes
from ..core.details import Detail, Halves, NormalImage
from ..core.errors import Problem
from ..core.snapshot import Copy, Floats, Snapshot
from ..core.terrain import BadRelief, check_size, normal_colours
from .bumps import Bump, find_bump, missing
from .cache import CACHE, input_key
from .images import Request, reduce_pixels
from .nodes import Frame, reading_trees
from .pixels import decoder, from_memory, is_in_a_file
from .scratch import temporary_folder

SHOWN_SIZES = (2048, 1024, 512, 256)
SHOWN_TEXELS = 1 << 24  # of all normal maps together
_MEASURED_COPIES = 16
_MEASURED_TRIANGLES = 4096


def worn_materials(snapshot: Snapshot) -> dict[bpy.types.Material, list[Copy]]:
    """The copies that wear each material."""
    known = {material.name_full: material for material in bpy.data.materials}
    wearers = defaultdict(list)
    for copy in snapshot.copies:
        for name in dict.fromkeys(copy.material_names):
            if name in known:
                wearers[known[name]].append(copy)
    return wearers


def read_normal_maps(snapshot: Snapshot, problems: list[Problem]) -> dict[str, Detail]:
    """By the `name_full` of each material that has one. The snapshot is a view's or an export's."""
    wearers = worn_materials(snapshot)
    with reading_trees():
        found = {material: find_bump(material) for material in wearers}
    problems.extend(bump for bump in found.values() if isinstance(bump, Problem))
    bumps = {material: bump for material, bump in found.items() if isinstance(bump, Bump)}
    count = sum(not _stands_as_it_is(bump) for bump in bumps.values())
    largest = next((size for size in SHOWN_SIZES if count * size**2 <= SHOWN_TEXELS), SHOWN_SIZES[-1])
    details = {}
    for material, bump in bumps.items():
        normals: NormalImage | Halves = NormalImage(
            bump.picture.image.name_full, bump.strength, bump.is_directx
        )
        try:
            if not _stands_as_it_is(bump):
                normals = _converted(
                    bump, tile_axes(snapshot, material, wearers[material], bump.frame), largest
                )
            details[material.name_full] = Detail(bump.frame.layer, bump.frame.image_from_uv, normals)
        except BadRelief as error:
            problems.append(error.problem)
    return details


def _stands_as_it_is(bump: Bump) -> bool:
    return bump.kind == "normal" and bump.picture.image.colorspace_settings.is_data


def _converted(bump: Bump, tile: NDArray[np.float64], largest: int) -> Halves:
    key = (input_key(bump.picture), bump.kind, bump.strength, bump.distance, bump.is_directx, tile.tobytes())
    normals: Halves | None = CACHE.get((*key, largest))
    if normals is None:
        normals = slopes.as_texture(_normals(bump, _values(bump, largest), tile))
        CACHE.put((*key, largest), normals, normals.nbytes)
    return normals


def _values(bump: Bump, largest: int) -> Floats:
    image = bump.picture.image
    check = partial(check_size, image.name_full)
    with temporary_folder() as folder:
        pixels = decoder(image, folder, check)() if is_in_a_file(image) else from_memory(image)
    if pixels is None:
        raise BadRelief(*astuple(missing(image)))
    if bump.kind == "normal":  # It is data, however it is marked.
        pixels = replace(pixels, is_srgb=False, alpha_mode="NONE")
    height, width = pixels.values.shape[:2]
    step = -(-max(height, width) // largest)
    size = (max(height // step, 1), max(width // step, 1))
    values = reduce_pixels(Request(bump.picture, size, is_exact=True), pixels)
    return normal_colours(image.name_full, values) if bump.kind == "normal" else values


def _normals(bump: Bump, values: Floats, tile: NDArray[np.float64]) -> Floats:
    if bump.kind == "normal":
        return slopes.decode_normals(values, bump.is_directx, bump.strength)
    heights = values[..., 0] * np.float32(bump.distance)
    return slopes.normals_of(heights, tile / heights.shape[::-1], bump.strength)


def tile_axes(
    snapshot: Snapshot, material: bpy.types.Material, wearers: Iterable[Copy], frame: Frame
) -> NDArray[np.float64]:
    """(2, 2): as columns, the lower and the left edge of a height map's tile in the tangent plane.

    A bump's distance is a length in the world, so its slopes depend on how large the image lies there.
    The median over the surface is taken, to three digits, so that a small edit does not change it.
    """
    image_from_uv = np.reshape(frame.image_from_uv, (2, 3))[:, :2]
    if abs(np.linalg.det(image_from_uv)) < 1e-12:
        return np.identity(2)
    lengths, areas = [np.ones((1, 2))], [np.zeros(1)]
    for copy in list(wearers)[:_MEASURED_COPIES]:
        mesh = snapshot.meshes[copy.mesh]
        uvs = mesh.uv_layers.get(frame.layer) if frame.layer else mesh.texture_uvs
        slots = [slot for slot, name in enumerate(copy.material_names) if name == material.name_full]
        chosen = np.flatnonzero(np.isin(mesh.slots, slots))
        chosen = chosen[:: 1 + len(chosen) // _MEASURED_TRIANGLES]
        if uvs is not None:
            corners = mesh.positions[mesh.triangles[chosen]] @ copy.world_from_object[:3, :3].T
            edges, uv_edges = np.diff(corners, axis=1), np.diff(uvs[chosen].astype(np.float64), axis=1)
            is_mapped = np.abs(np.linalg.det(uv_edges)) > 1e-14
            edges = edges[is_mapped]
            lengths.append(np.linalg.norm(np.linalg.solve(uv_edges[is_mapped], edges), axis=2))
            areas.append(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1))
    scales = [_median(along, np.concatenate(areas)) for along in np.concatenate(lengths).T]
    axes: NDArray[np.float64] = np.diag(scales) @ np.linalg.inv(image_from_uv)
    return axes


def _median(values: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    order = values.argsort()
    running = weights[order].cumsum()
    return float(f"{values[order[running.searchsorted(running[-1] / 2)]]:.3g}") or 1.0
