"""The nodes of scene.glb: one for each object, under its parent's, with its custom properties."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Snapshot
from .axes import Doubles, y_up_matrix
from .glb import Glb
from .outline import Outline

Node = dict[str, Any]
MAX_SHEAR = 1e-5
IDENTITY = np.eye(4)


@dataclass(frozen=True, eq=False)
class Joint:
    """What nodes hang from. Its transform can always be inverted."""

    node: Node | None  # None for the top level
    world_from_node: Doubles


TOP = Joint(None, IDENTITY)


def fits_a_node(matrices: Doubles) -> NDArray[np.bool_]:
    """For (..., 4, 4): a node holds no shear and no zero scale."""
    axes = matrices[..., :3, :3]
    products = axes.swapaxes(-1, -2) @ axes
    lengths = np.sqrt(products.diagonal(axis1=-2, axis2=-1))
    allowed = MAX_SHEAR * lengths[..., None] * lengths[..., None, :]
    is_square = (np.abs(products) * (1 - np.eye(3)) <= allowed).all(axis=(-2, -1))
    return np.asarray(is_square & (lengths.min(axis=-1) > 1e-12))


def moved_only(matrix: Doubles) -> Doubles:
    return np.column_stack([IDENTITY[:, :3], matrix[:, 3]])


def without_number(name: str) -> str:
    """Takes off what makes an instance's name unique."""
    return re.sub(r"#\d+$", "", name)


class Tree:
    """Makes an object's node when it is first needed, so that the file holds no more than is used."""

    def __init__(self, glb: Glb, outline: Outline, snapshot: Snapshot, is_nested: bool) -> None:
        self._glb, self._is_nested, self._empties = glb, is_nested, outline.empties
        self.objects = outline.members
        self.parents = {member.parent for member in self.objects.values()}
        self._placed = {c.name: c.world_from_object for c in snapshot.copies if c.name == c.source}
        self._joints: dict[str, Joint] = {}
        self.top_level: list[int] = []

    def add(self, parent: Joint, name: str, matrix: Doubles = IDENTITY) -> Node:
        node: Node = {"name": name}
        if np.abs(matrix - IDENTITY).max() > 1e-12:
            node["matrix"] = [*matrix.T.ravel()[:15].tolist(), 1]
            node["matrix"][3:12:4] = 0, 0, 0
        siblings = self.top_level if parent.node is None else parent.node.setdefault("children", [])
        siblings.append(self._glb.add("nodes", node))
        return node

    def add_empties(self) -> None:
        """Levels mark spawn points and triggers with them."""
        for name in self._empties:
            self.under(name)

    def above(self, name: str) -> Joint:
        """What an object's node hangs from."""
        member = self.objects.get(name)
        return self.under(member.parent) if member and member.parent else TOP

    def under(self, name: str) -> Joint:
        """What an object's children and instances hang from."""
        return self.joint(name) if self._is_nested and name in self.objects else TOP

    def joint(self, name: str) -> Joint:
        """An object's own node."""
        waiting = [name]  # A rope's links may lie deeper than Python recurses.
        while self._is_nested and (parent := self.objects[waiting[-1]].parent):
            if parent in self._joints:
                break
            waiting.append(parent)
        for link in reversed(waiting):
            if link not in self._joints:
                self._joints[link] = self._new_joint(link)
        return self._joints[name]

    def _new_joint(self, name: str) -> Joint:
        above = self.above(name)
        world = self._placed.get(name, self.objects[name].world_from_object)
        local = np.linalg.solve(above.world_from_node, y_up_matrix(np.nan_to_num(world, posinf=0, neginf=0)))
        local = local if fits_a_node(local) else moved_only(local)
        node = self.add(above, name, local)
        if properties := self.properties(name):
            node["extras"] = dict(properties)
        return Joint(node, above.world_from_node @ local)

    def properties(self, name: str, source: str = "") -> dict[str, Any]:
        """Those of an object, or of the object that `source` instances under that name."""
        if source and name != source:
            name = without_number(name).removeprefix(f"{source}/")
        return self.objects[name].properties if name in self.objects else {}
