"""scene.glb. Its geometry is the snapshot's, so it is exactly what was baked."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.layout import Layout, Placement
from ..core.progress import Progress
from ..core.snapshot import Copy, Floats, Snapshot
from .glb import Glb
from .layers import Reads, reads_by_material
from .materials import add_materials
from .pieces import Piece, pieces, triangles_by_slot

Y_UP_FROM_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]], np.float64)
MAX_SHEAR = 1e-5
# The columns of a vertex.
POSITION, NORMAL, TEXTURE_UV, LIGHTMAP_UV, COLOUR = np.s_[:3, 3:6, 6:8, 8:10, 10:13]
COLUMNS = COLOUR.stop
# Odd and unrelated, one for each column.
HASH_FACTORS = np.random.default_rng(0).integers(2**31, size=COLUMNS, dtype=np.uint32) * 2 + 1

Primitives = dict[int, dict[str, Any]]  # by material slot, as yet without a material


def write_scene(path: Path, snapshot: Snapshot, layout: Layout, generator: str, progress: Progress) -> None:
    glb = Glb({"asset": {"version": "2.0", "generator": generator}})
    materials = add_materials(glb, (name for copy in snapshot.copies for name in _material_names(copy)))
    by_material = reads_by_material()
    shapes: dict[tuple[Any, ...], Primitives] = {}
    meshes: dict[tuple[Any, ...], int] = {}
    for piece in pieces(snapshot, layout):
        progress.check()
        copy, names = piece.copy, _material_names(piece.copy)
        matrix, applied = _split_transform(copy.world_from_object)
        reads = tuple(by_material.get(name, Reads()) for name in names)
        shape = (copy.mesh, piece.part, copy.side == "back", applied.tobytes(), reads)
        if shape not in shapes:
            shapes[shape] = _add_primitives(glb, snapshot, layout, piece, applied, reads)
        if not shapes[shape]:
            continue
        if (shape, names) not in meshes:
            primitives = [{**p, "material": materials[names[slot]]} for slot, p in shapes[shape].items()]
            mesh = {"name": snapshot.meshes[copy.mesh].name, "primitives": primitives}
            meshes[shape, names] = glb.add("meshes", mesh)
        extras = {"prelight": _top_down(piece.placement)} if piece.placement else {"prelight_role": copy.role}
        node = {"name": piece.name, "mesh": meshes[shape, names], "extras": extras}
        glb.add(
            "nodes", node if (matrix == np.eye(4)).all() else {**node, "matrix": matrix.T.ravel().tolist()}
        )
    if not meshes:
        raise PrelightError("The scene has no surface left to export. Add one, and bake again.")
    glb.document |= {"scene": 0, "scenes": [{"nodes": list(range(len(glb.document["nodes"])))}]}
    glb.write(path)


def _material_names(copy: Copy) -> tuple[str | None, ...]:
    return copy.material_names or (None,) * len(copy.materials)


def _top_down(placement: Placement) -> dict[str, Any]:
    (width, height), (x, y) = placement.scale, placement.offset
    return {"page": placement.page, "scale": [width, height], "offset": [x, 1 - height - y]}


def _split_transform(
    world_from_object: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The node's matrix, and the 3 x 3 to apply to its vertices: a node holds no shear and no zero scale."""
    linear = Y_UP_FROM_Z_UP @ world_from_object[:3, :3]
    matrix = np.eye(4)
    matrix[:3, 3] = Y_UP_FROM_Z_UP @ world_from_object[:3, 3]
    products = linear.T @ linear
    lengths = np.sqrt(products.diagonal())
    if not lengths.all() or np.abs(products / np.outer(lengths, lengths) - np.eye(3)).max() > MAX_SHEAR:
        return matrix, linear
    matrix[:3, :3] = linear @ Y_UP_FROM_Z_UP.T
    return matrix, Y_UP_FROM_Z_UP


def _add_primitives(
    glb: Glb,
    snapshot: Snapshot,
    layout: Layout,
    piece: Piece,
    applied: NDArray[np.float64],
    reads: tuple[Reads, ...],
) -> Primitives:
    mesh, laid = snapshot.meshes[piece.copy.mesh], layout.meshes[piece.copy.mesh]
    # Engines light and show the front, so a copy that was lit on its back is turned inside out.
    facing = -1 if piece.copy.side == "back" else 1
    winding = -facing if np.linalg.det(applied) < 0 else facing
    turn_normals = facing * np.linalg.pinv(applied)
    primitives = {}
    for slot, chosen in triangles_by_slot(snapshot, layout, piece).items():
        colours = reads[slot].colours(mesh)
        corners = np.zeros((len(chosen), 3, COLUMNS), np.float32)
        corners[..., POSITION] = mesh.positions[mesh.triangles[chosen]]
        for columns, values in (
            (NORMAL, mesh.normals),
            (TEXTURE_UV, reads[slot].uvs(mesh)),
            (LIGHTMAP_UV, laid.uvs if laid and piece.placement else None),
            (COLOUR, colours),
        ):
            if values is not None:
                corners[..., columns] = values[chosen]
        vertices, indices = _weld(
            corners[:, ::winding].reshape(-1, COLUMNS), mesh.triangles[chosen, ::winding].ravel()
        )
        positions = (vertices[:, POSITION] @ applied.T).astype(np.float32)
        attributes = {
            "POSITION": glb.add_accessor(positions, with_bounds=True),
            "NORMAL": glb.add_accessor(_unit(vertices[:, NORMAL] @ turn_normals)),
            "TEXCOORD_0": glb.add_accessor(_v_down(vertices[:, TEXTURE_UV])),
        }
        if piece.placement:
            attributes["TEXCOORD_1"] = glb.add_accessor(_v_down(vertices[:, LIGHTMAP_UV]))
        if colours is not None:
            attributes["COLOR_0"] = glb.add_accessor(vertices[:, COLOUR].clip(0, 1))
        primitives[slot] = {"attributes": attributes, "indices": glb.add_accessor(indices)}
    return primitives


def _weld(corners: Floats, vertex_of_corner: NDArray[np.uint32]) -> tuple[Floats, NDArray[Any]]:
    """Merges equal corners. Sorting by a hash brings them together; only exact equality merges them."""
    hashes = corners.view(np.uint32) @ HASH_FACTORS
    order = np.argsort(vertex_of_corner.astype(np.uint64) << np.uint64(32) | hashes)
    ordered = corners[order]
    is_new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    indices = np.empty(len(order), np.uint16 if is_new.sum() < 2**16 else np.uint32)
    indices[order] = np.cumsum(is_new) - 1
    return ordered[is_new], indices


def _v_down(uvs: Floats) -> Floats:
    return np.column_stack([uvs[:, 0], 1 - uvs[:, 1]])


def _unit(normals: NDArray[np.float64]) -> Floats:
    """glTF allows no zero normal, which a collapsed face has."""
    normals[~normals.any(axis=1)] = (0, 1, 0)
    unit: Floats = (normals / np.linalg.norm(normals, axis=1, keepdims=True)).astype(np.float32)
    return unit
