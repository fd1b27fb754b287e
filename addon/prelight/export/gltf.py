"""scene.glb. Its geometry is the snapshot's, so it is exactly what was baked."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.errors import PrelightError
from ..core.layout import Placement
from ..core.snapshot import Copy
from .axes import TURN, Doubles, y_up_matrix
from .glb import Glb
from .job import Job
from .lamps import add_lamps
from .materials import Materials, material_names
from .nodes import IDENTITY, Joint, Node, Tree, fits_a_node, moved_only, without_number
from .outline import Outline, Properties
from .pieces import Piece, pieces
from .primitives import Primitive, add_primitives
from .showing import Showing
from .vertex_attributes import VertexAttributes

INSTANCING = "EXT_mesh_gpu_instancing"
MIRROR = np.diag([-1.0, 1, 1, 1])


def add_scene(
    job: Job, glb: Glb, outline: Outline, showing: Showing, materials: Materials, lit: VertexAttributes
) -> None:
    """`glb` holds the materials already."""
    tree = Tree(glb, outline, showing.snapshot, job.options.hierarchy)
    surfaces = _Surfaces(job, glb, tree, showing, lit, materials, outline.mesh_properties)
    instances: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces(showing.snapshot, showing.layout):
        job.progress.check()
        if piece.copy.name == piece.copy.source and piece.name in tree.objects:
            surfaces.add_object(piece)
        else:
            instances[piece.copy.source].append(piece)
    for source, group in instances.items():
        surfaces.add_instances(source, group)
    if "meshes" not in glb.document:
        raise PrelightError("The scene has no surface left to export. Add one, and bake again.")
    tree.add_empties()
    add_lamps(job, glb, tree, showing)
    root: dict[str, Any] = {"nodes": tree.top_level}
    if outline.scene_properties:
        root["extras"] = outline.scene_properties
    glb.document |= {"scene": 0, "scenes": [root]}


def is_flat_list(glb: Glb) -> bool:
    """Whether every node is one mesh at the top level."""
    nodes = glb.document["nodes"]
    return all("mesh" in node and "children" not in node and "extensions" not in node for node in nodes)


@dataclass
class _Surfaces:
    _job: Job
    _glb: Glb
    _tree: Tree
    _showing: Showing
    _lit: VertexAttributes
    _materials: Materials
    _mesh_properties: Mapping[str, Properties]
    _shapes: dict[tuple[Any, ...], dict[int, Primitive]] = field(default_factory=dict)
    _meshes: dict[tuple[Any, ...], int] = field(default_factory=dict)

    def add_object(self, piece: Piece) -> None:
        joint = self._tree.joint(piece.name)
        rest = np.linalg.solve(joint.world_from_node, y_up_matrix(piece.copy.world_from_object))
        assert joint.node is not None
        is_held = np.abs(rest[:3, :3] - np.eye(3)).max() < 1e-6
        self._dress(joint.node, piece, IDENTITY if is_held else rest)

    def add_instances(self, source: str, group: Sequence[Piece]) -> None:
        """Also the further parts of an object, which lie beside its node."""
        scatters: dict[tuple[Any, ...], list[tuple[Piece, Doubles]]] = defaultdict(list)
        for is_part in (True, False):
            chosen = [piece for piece in group if (piece.copy.name == source) == is_part]
            if not chosen:
                continue
            joint = self._tree.above(source) if is_part else self._tree.under(source)
            worlds = y_up_matrix([piece.copy.world_from_object for piece in chosen])
            matrices = np.linalg.inv(joint.world_from_node) @ worlds
            traits = zip(fits_a_node(matrices).tolist(), (np.linalg.det(matrices) < 0).tolist(), strict=True)
            for piece, matrix, (fits, is_mirrored) in zip(chosen, matrices, traits, strict=True):
                self._job.progress.check()
                copy, rows = piece.copy, self._showing.vertex_rows(piece.index)
                if fits and rows and rows[1] is None:
                    kind = without_number(copy.name), copy.mesh, copy.material_names, copy.side, is_mirrored
                    scatters[joint, *kind].append((piece, matrix))
                else:
                    node = self._tree.add(joint, piece.name, matrix if fits else moved_only(matrix))
                    self._dress(node, piece, IDENTITY if fits else matrix)
        counts: dict[str, int] = defaultdict(int)
        for (joint, name, *_, is_mirrored), members in scatters.items():
            self._add_scatter(joint, f"{name}.scatter{counts[name] or ''}", members, is_mirrored)
            counts[name] += 1

    def _add_scatter(
        self, joint: Joint, name: str, members: list[tuple[Piece, Doubles]], is_mirrored: bool
    ) -> None:
        """One draw call has one winding, so mirrored copies get a mirrored mesh."""
        applied, glb = MIRROR if is_mirrored else IDENTITY, self._glb
        matrices = np.array([matrix for _, matrix in members]) @ applied
        scales = np.linalg.norm(matrices[:, :3, :3], axis=1)
        rows = [self._showing.vertex_rows(piece.index) for piece, _ in members]
        values = {
            "TRANSLATION": matrices[:, :3, 3],
            "ROTATION": _quaternions(matrices[:, :3, :3] / scales[:, None]),
            "SCALE": scales,
            **self._lit.of_copies(np.array([first for first, _ in filter(None, rows)])),
        }
        node = self._tree.add(joint, name)
        attributes = {key: glb.add_accessor(column, target=None) for key, column in values.items()}
        node["extensions"] = {INSTANCING: {"attributes": attributes}}
        glb.use(INSTANCING)
        self._dress(node, members[0][0], applied, is_scatter=True)

    def _dress(self, node: Node, piece: Piece, applied: Doubles, is_scatter: bool = False) -> None:
        """Gives a node its mesh and its extras. `applied` is what the node's own matrix lacks."""
        copy, glb = piece.copy, self._glb
        materials = tuple(self._materials[name] for name in material_names(copy))
        reads, linear = tuple(material.reads for material in materials), applied[:3, :3] @ TURN
        rows = self._showing.vertex_rows(piece.index)
        has_rows = rows is not None and rows[1] is not None
        shape = (copy.mesh, piece.part, copy.side == "back", has_rows, linear.tobytes(), reads)
        if shape not in self._shapes:
            self._shapes[shape] = add_primitives(glb, self._showing, piece, linear, reads)
        first_row = rows[0] if rows and not is_scatter else None
        key = shape, tuple(material.index for material in materials), first_row
        if self._shapes[shape] and key not in self._meshes:
            primitives = [
                {
                    "attributes": self._attributes(primitive, first_row),
                    "indices": primitive.indices,
                    "material": materials[slot].index,
                }
                for slot, primitive in self._shapes[shape].items()
            ]
            self._meshes[key] = glb.add("meshes", self._mesh_header(copy) | {"primitives": primitives})
        if key in self._meshes:
            node["mesh"] = self._meshes[key]
            node["extras"] = self._tree.properties(copy.name, copy.source) | self._extras(piece)

    def _attributes(self, primitive: Primitive, first_row: int | None) -> dict[str, int]:
        if first_row is None:
            return primitive.attributes
        values = self._lit.of_vertices(first_row + primitive.rows, primitive.colours)
        return primitive.attributes | {name: self._glb.add_accessor(each) for name, each in values.items()}

    def _mesh_header(self, copy: Copy) -> dict[str, Any]:
        name = self._showing.snapshot.meshes[copy.mesh].name
        properties = self._mesh_properties.get(name)
        return {"name": name, "extras": properties} if properties else {"name": name}

    def _extras(self, piece: Piece) -> dict[str, Any]:
        copy = piece.copy
        extras: dict[str, Any] = (
            {"prelight": _top_down(piece.placement)} if piece.placement else {"prelight_role": copy.role}
        )
        if copy.side == "both":
            extras["prelight_both_sides"] = True
        if copy.lod_group:
            extras["prelight_lod"] = {"group": copy.lod_group, "level": copy.lod_level}
        if group := max(self._showing.snapshot.materials[number].group for number in copy.materials):
            extras["prelight_group"] = group
        return extras


def _top_down(placement: Placement) -> dict[str, Any]:
    (width, height), (x, y) = placement.scale, placement.offset
    return {"page": placement.page, "scale": [width, height], "offset": [x, 1 - height - y]}


def _quaternions(turns: Doubles) -> Doubles:
    """(n, 4) as x, y, z, w. Each row of `products` is the quaternion times one of its own parts."""
    trace = turns.trace(axis1=1, axis2=2)
    products = np.empty((len(turns), 4, 4))
    products[:, :3, :3] = turns + turns.swapaxes(1, 2) + (1 - trace)[:, None, None] * np.eye(3)
    products[:, 3, :3] = products[:, :3, 3] = (turns - turns.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]]
    products[:, 3, 3] = 1 + trace
    surest = products[np.arange(len(turns)), products.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    return np.asarray(surest / np.linalg.norm(surest, axis=1, keepdims=True))
