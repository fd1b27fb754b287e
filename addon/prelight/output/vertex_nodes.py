"""A modifier that gives an object its own light while its mesh stays shared, or is generated.

The light lies in two meshes without faces: one has a point for each row of light, and the other one for
each face corner of each shape, which names its row. The modifier looks both up with Sample Index.
"""

from collections.abc import Mapping
from typing import Any

import bpy
from numpy.typing import NDArray

from ..core.snapshot import Floats
from ..core.vertex_light import MARK
from ..sync.objects import LIGHT_NODES_KEY, shows_light
from .graphs import Geometry, point_table

NAME = "Prelight Vertex Light"
INPUTS = ("First Row", "First Corner", "Corners")


def _table(name: str, kind: str, columns: Mapping[str, NDArray[Any]]) -> bpy.types.Object:
    mesh = point_table(name, {column: (kind, values) for column, values in columns.items()})
    return bpy.data.objects.new(name, mesh)


class _Graph(Geometry):
    def math(self, operation: str, *inputs: Any) -> Any:
        return self.node("FunctionNodeIntegerMath", *inputs, operation=operation)[0]

    def look_up(self, table: bpy.types.Object, kind: str, column: str, index: Any) -> Any:
        geometry = self.node("GeometryNodeObjectInfo", table)[-1]
        values = self.attribute(column, kind)
        return self.node("GeometryNodeSampleIndex", geometry, values, index, data_type=kind)[0]


def make_nodes(
    colours: Mapping[str, Floats], rows: NDArray[Any], vertices: NDArray[Any]
) -> bpy.types.NodeTree:
    """`colours` are RGBA by attribute. `rows` and `vertices` have a number for each face corner."""
    light = _table("Prelight Rows", "FLOAT_COLOR", colours)
    corners = _table("Prelight Corners", "INT", {"row": rows, "vertex": vertices})
    graph = _Graph(f".{NAME}")
    tree = graph.tree
    tree[LIGHT_NODES_KEY] = {"rows": light, "corners": corners}
    for name in INPUTS:
        tree.interface.new_socket(name, socket_type="NodeSocketInt").hide_in_modifier = True

    geometry, first_row, first_corner, count = graph.node("NodeGroupInput")[:4]
    mesh, *rest = graph.node("GeometryNodeSeparateComponents", geometry)
    corner = graph.math("ADD", graph.node("GeometryNodeInputIndex")[0], first_corner)
    row = graph.math("ADD", graph.look_up(corners, "INT", "row", corner), first_row)
    lit = graph.node("GeometryNodeStoreNamedAttribute", mesh, None, MARK, data_type="BOOLEAN", domain="FACE")[
        0
    ]
    for name in colours:
        colour = graph.look_up(light, "FLOAT_COLOR", name, row)
        lit = graph.node(
            "GeometryNodeStoreNamedAttribute",
            lit,
            None,
            name,
            colour,
            data_type="FLOAT_COLOR",
            domain="CORNER",
        )[0]
    # Once the faces are not those that were baked, there is no light rather than a wrong one.
    vertex = graph.look_up(corners, "INT", "vertex", corner)
    strays = graph.math("SUBTRACT", graph.node("GeometryNodeVertexOfCorner")[0], vertex)
    more = graph.math("SUBTRACT", graph.node("GeometryNodeAttributeDomainSize", mesh)[-1], count)
    faults = graph.math("ADD", graph.math("ABSOLUTE", strays), graph.math("ABSOLUTE", more))
    is_edited = graph.node("GeometryNodeAttributeStatistic", mesh, None, faults, domain="CORNER")[2]
    joined = graph.node("GeometryNodeJoinGeometry", [lit, *rest])[0]
    shown = graph.node("GeometryNodeSwitch", is_edited, joined, geometry, input_type="GEOMETRY")[0]
    graph.node("NodeGroupOutput", shown)
    return tree


def add_modifier(holder: bpy.types.Object, tree: bpy.types.NodeTree, *numbers: int) -> None:
    """`numbers` are the INPUTS. The modifier that the artist was working on stays the active one."""
    active = holder.modifiers.active
    modifier = holder.modifiers.new(NAME, "NODES")
    modifier.node_group, modifier.show_expanded, modifier.use_pin_to_last = tree, False, True
    modifier.show_in_editmode = False
    for name, number in zip(INPUTS, numbers, strict=True):
        identifier = tree.interface.items_tree[name].identifier
        if hasattr(modifier, "properties"):
            getattr(modifier.properties.inputs, identifier).value = number
        else:  # as older Blenders keep them
            modifier[identifier] = number
    if active:
        holder.modifiers.active = active


def remove_modifiers(holder: bpy.types.Object) -> None:
    for modifier in list(filter(shows_light, holder.modifiers)):
        holder.modifiers.remove(modifier)


def remove_unused_nodes() -> None:
    unused = [t for t in bpy.data.node_groups if LIGHT_NODES_KEY in t and not t.users and not t.library]
    tables = [table for tree in unused for table in tree[LIGHT_NODES_KEY].values() if table]
    if unused:
        bpy.data.batch_remove([*unused, *tables, *(table.data for table in tables)])
