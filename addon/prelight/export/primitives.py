"""A piece's triangles as glTF primitives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats, Mesh
from .axes import Doubles
from .glb import Glb
from .layers import Reads
from .pieces import Piece, triangles_by_slot
from .showing import Showing

# Odd and unrelated, one for each number of a vertex.
HASH_FACTORS = np.random.default_rng(0).integers(2**31, size=32, dtype=np.uint32) * 2 + 1


@dataclass(frozen=True, eq=False)
class Primitive:
    """Geometry that copies share. It has no material and no vertex light yet."""

    attributes: dict[str, int]
    indices: int
    rows: NDArray[np.int64]  # of vertex light, for each vertex, from the copy's first
    colours: Floats | None


def add_primitives(
    glb: Glb, showing: Showing, piece: Piece, applied: Doubles, reads: tuple[Reads, ...]
) -> dict[int, Primitive]:
    """By material slot. `applied` takes the mesh to the node's space."""
    mesh = showing.snapshot.meshes[piece.copy.mesh]
    # Engines light and show the front, so a copy that was lit on its back is turned inside out.
    facing = -1 if piece.copy.side == "back" else 1
    winding = -facing if np.linalg.det(applied) < 0 else facing
    primitives = {}
    for slot, chosen in triangles_by_slot(showing.snapshot, showing.layout, piece).items():
        corners = (3 * chosen[:, None] + np.arange(3)[::winding]).ravel()
        layers = _layers(showing, piece, mesh, reads[slot])
        values = {name: layer.reshape(3 * len(layer), -1)[corners] for name, layer in layers.items()}
        vertex_of_corner = mesh.triangles.ravel()[corners]
        firsts, indices = _weld(list(values.values()), vertex_of_corner)
        values = {name: column[firsts] for name, column in values.items()}
        positions = (mesh.positions[vertex_of_corner[firsts]] @ applied.T).astype(np.float32)
        normals = _unit(facing * values["NORMAL"] @ _normal_matrix(applied))
        attributes = {
            "POSITION": glb.add_accessor(positions, with_bounds=True),
            "NORMAL": glb.add_accessor(normals),
            "TANGENT": glb.add_accessor(_tangents(values["TANGENT"], normals, applied, winding)),
        }
        attributes |= {name: glb.add_accessor(_v_down(uvs)) for name, uvs in values.items() if "TEX" in name}
        if "TEXCOORD_2" in attributes:  # The sets must be numbered without a gap.
            attributes.setdefault("TEXCOORD_1", attributes["TEXCOORD_0"])
        colours = values["COLOR_0"].clip(0, 1) if "COLOR_0" in values else None
        if colours is not None:
            attributes["COLOR_0"] = glb.add_accessor(colours)
        rows = values["row"][:, 0].view(np.uint32) if "row" in values else np.zeros(len(firsts))
        primitives[slot] = Primitive(attributes, glb.add_indices(indices), rows.astype(np.int64), colours)
    return primitives


def _layers(showing: Showing, piece: Piece, mesh: Mesh, reads: Reads) -> dict[str, Floats]:
    """Each (T, 3, ...): all that tells two corners at one vertex apart."""
    laid, rows = showing.layout.meshes[piece.copy.mesh], showing.vertex_rows(piece.index)
    first, *others = (
        np.zeros((len(mesh.faces), 3, 2), np.float32) if uvs is None else uvs
        for uvs in (mesh.surface_uvs, *reads.other_uvs(mesh))
    )
    layers = {
        "NORMAL": mesh.normals,
        "TANGENT": mesh.tangents,
        "TEXCOORD_0": first,
        "TEXCOORD_1": laid.uvs if laid and piece.placement else None,
        **{f"TEXCOORD_{2 + k}": uvs for k, uvs in enumerate(others)},
        "COLOR_0": reads.colours(mesh),
        "row": rows[1].view(np.float32) if rows and rows[1] is not None else None,
    }
    return {name: layer for name, layer in layers.items() if layer is not None}


def _weld(columns: list[Floats], vertex_of_corner: NDArray[np.uint32]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A corner for each distinct vertex, and each corner's vertex.

    Sorting by a hash brings equal corners together; only exact equality merges them.
    """
    bits = np.column_stack([vertex_of_corner, *(column.view(np.uint32) for column in columns)])
    order = np.argsort(
        vertex_of_corner.astype(np.uint64) << np.uint64(32) | bits @ HASH_FACTORS[: bits.shape[1]]
    )
    ordered = bits[order]
    is_new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    indices = np.empty(len(order), np.uint16 if is_new.sum() < 2**16 else np.uint32)
    indices[order] = np.cumsum(is_new) - 1
    return order[is_new], indices


def _normal_matrix(applied: Doubles) -> Doubles:
    """The inverse up to a positive factor, which a matrix that flattens has too."""
    adjugate = np.cross(np.roll(applied.T, -1, axis=0), np.roll(applied.T, -2, axis=0))
    return np.asarray(-adjugate if np.linalg.det(applied) < 0 else adjugate)


def _tangents(tangents: Floats, normals: Floats, applied: Doubles, winding: int) -> Floats:
    """glTF's V runs down, but its bitangent still points up the image, so Blender's sign holds."""
    along = tangents[:, :3] @ applied.T
    along -= normals * np.einsum("ij,ij->i", along, normals)[:, None]
    return np.column_stack([_unit(along), winding * tangents[:, 3]])


def _v_down(uvs: Floats) -> Floats:
    return np.column_stack([uvs[:, 0], 1 - uvs[:, 1]])


def _unit(directions: Doubles) -> Floats:
    """glTF allows no zero direction, which a collapsed face has."""
    directions[~directions.any(axis=1)] = (0, 1, 0)
    unit: Floats = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).astype(np.float32)
    return unit
