"""Node trees, written as expressions."""

from typing import Any

import bpy


def add_node(tree: bpy.types.NodeTree, kind: str, *inputs: Any, **properties: Any) -> bpy.types.Node:
    """`inputs` feed its sockets in order. Each is a socket, a value, None, or a list of sockets."""
    made = tree.nodes.new(kind)
    made.location.x = 200 * len(tree.nodes)
    for name, value in properties.items():
        setattr(made, name, value)
    for socket, value in zip((each for each in made.inputs if each.enabled), inputs, strict=False):
        for one in value if isinstance(value, list) else [value]:
            if isinstance(one, bpy.types.NodeSocket):
                tree.links.new(one, socket)
            elif one is not None:
                socket.default_value = one
    return made


class Geometry:
    """A new tree of Geometry Nodes, from one geometry to one."""

    def __init__(self, name: str) -> None:
        self.tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")

    def node(self, kind: str, *inputs: Any, **properties: Any) -> Any:
        """Returns its outputs."""
        return [each for each in add_node(self.tree, kind, *inputs, **properties).outputs if each.enabled]

    def attribute(self, name: str, kind: str) -> Any:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=kind)[0]


def point_table(name: str, columns: dict[str, tuple[str, Any]]) -> bpy.types.Mesh:
    """A mesh without faces. Each column is an attribute's type, and an array with a row for each point."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(next(iter(columns.values()))[1]))
    for column, (kind, values) in columns.items():
        layer = mesh.attributes.new(column, kind, "POINT")
        layer.data.foreach_set("color" if kind == "FLOAT_COLOR" else "value", values.ravel())
    return mesh
