"""What each material's graph is made of, and what it needs from the surfaces that wear it."""

from dataclasses import dataclass, field
from functools import cached_property

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.vertex_light import ATTRIBUTES
from .cache import Key, closure_key
from .closures import NOTHING, Closure, matte, read_closure
from .meshes import Shape
from .nodes import (
    Frame,
    Graph,
    Picture,
    Plug,
    as_graph,
    feeder,
    image_frame,
    node_tree,
    rgb,
    sees_ray,
    surface,
    upstream,
    uv_layer,
)
from .pixels import missing_images

Varying = Picture | Graph
DEFAULT_GREY = rgb(0.8)
PLACE = "Place"  # the trait of a graph that reads the world's coordinates
_READ_THE_MESH = {"TEX_COORD", "NEW_GEOMETRY", "ATTRIBUTE", "VERTEX_COLOR", "UVMAP", "TANGENT", "NORMAL_MAP"}
_READ_THE_MESH |= {"VECT_TRANSFORM", "AMBIENT_OCCLUSION", "BEVEL", "WIREFRAME", "BUMP", "RAYCAST"}


@dataclass
class Needs:
    """What an input varies with."""

    frames: set[Frame] = field(default_factory=set)
    repeats: bool = True  # from one unit square of its frames to the next
    reads_mesh: bool = False
    reads_baked_light: bool = False
    traits: set[str] = field(default_factory=set)  # of a copy: see `trait`, and PLACE

    def fits(self, frame: Frame | None) -> bool:
        return not self.reads_mesh and self.frames <= {frame}


def _frame(output: Plug) -> Frame | None:
    node = output.socket.node
    return (
        image_frame(output)
        if node.type == "TEX_IMAGE" and node.image and node.image.source != "TILED"
        else None
    )


def _layers(outputs: list[Plug]) -> set[str]:
    framed = {frame.layer for frame in map(_frame, outputs) if frame}
    return framed | {layer for layer in map(uv_layer, outputs) if layer is not None}


def trait(output: Plug) -> str | None:
    """The property of an object that an output gives: an Object Info output, or like OBJECT:wear."""
    node = output.socket.node
    if node.type == "ATTRIBUTE" and node.attribute_type in ("OBJECT", "INSTANCER"):
        return f"{node.attribute_type}:{node.attribute_name}"
    return str(output.socket.name) if node.type == "OBJECT_INFO" else None


def _needs(value: Varying) -> Needs:
    if isinstance(value, Picture) and value.frame:
        return Needs({value.frame}, value.repeats)
    needs = Needs()
    for output in upstream(as_graph(value).plug, is_last=_frame):
        node, name = output.socket.node, output.socket.name
        if frame := _frame(output):
            needs.frames.add(frame)
            needs.repeats &= node.extension == "REPEAT"
        elif (layer := uv_layer(output)) is not None:
            needs.frames.add(Frame(layer))
            needs.repeats = False
        elif its_trait := trait(output):
            needs.traits.add(its_trait)
        elif node.type in _READ_THE_MESH and name not in ("Backfacing", "Incoming"):
            needs.reads_mesh = True
            needs.reads_baked_light |= (
                getattr(node, "attribute_name", getattr(node, "layer_name", "")) in ATTRIBUTES
            )
            is_placed = node.type == "NEW_GEOMETRY" and name in (
                "Position",
                "Normal",
                "True Normal",
                "Tangent",
            )
            if is_placed or node.type == "VECT_TRANSFORM" or (node.type == "TEX_COORD" and node.object):
                needs.traits.add(PLACE)
        elif node.type.startswith("TEX_") and "Vector" in node.inputs:
            is_on_uvs = node.type == "TEX_IMAGE" and node.projection == "FLAT"
            needs.reads_mesh |= not feeder(node.inputs["Vector"]) or (
                node.type == "TEX_IMAGE" and not is_on_uvs
            )
    return needs


@dataclass(eq=False)
class Shading:
    """A material's closure as bounced light meets it, and as a shadow ray does if that differs."""

    name: str
    material: bpy.types.Material | None
    closures: tuple[Closure, ...]
    _tiles: dict[Shape, bool] = field(default_factory=dict)

    @cached_property
    def needs(self) -> dict[Varying, Needs]:
        return {value: _needs(value) for closure in self.closures for value in closure.varying_inputs()}

    @cached_property
    def cutting(self) -> list[Varying]:
        """The inputs that draw patterns in shadows."""
        inputs = (value for closure in self.closures for value in closure.cutting_inputs())
        varying = (value for value in inputs if not isinstance(value, tuple))
        return [value for value in varying if not self.needs[value].fits(None)]

    @cached_property
    def frame(self) -> Frame | None:
        """The one placement on UVs that serves its cut-outs, or without any, all of its inputs."""
        leading = [self.needs[value] for value in self.cutting or self.needs]
        frames = {frame for needs in leading for frame in needs.frames}
        return frames.pop() if len(frames) == 1 and not any(needs.reads_mesh for needs in leading) else None

    @cached_property
    def surface_layer(self) -> str:
        """Its normal map's UV layer, or else the only one it reads. Empty for the one that renders."""
        plug = surface(self.material) if self.material and node_tree(self.material) else None
        outputs = upstream(plug) if plug else []
        for relief in (output for output in outputs if output.socket.node.type in ("NORMAL_MAP", "BUMP")):
            node = relief.socket.node
            if getattr(node, "uv_map", ""):
                return str(node.uv_map)
            if layers := _layers(upstream(relief.input("Height" if node.type == "BUMP" else "Color"))):
                return min(layers)
        layers = _layers(outputs)
        return layers.pop() if len(layers) == 1 else ""

    @cached_property
    def traits(self) -> list[str]:
        return sorted({name for needs in self.needs.values() for name in needs.traits})

    @cached_property
    def key(self) -> Key:
        index = self.material.pass_index if self.material and "Material Index" in self.traits else None
        return index, *map(closure_key, self.closures)

    @property
    def emits(self) -> bool:
        return self.closures[0].emits()

    def frame_on(self, shape: Shape) -> Frame | None:
        """`frame`, unless the graph does not repeat and the shape's UVs leave the unit square."""
        frame = self.frame
        if frame is None or all(needs.repeats for needs in self.needs.values() if needs.fits(frame)):
            return frame
        if shape not in self._tiles:
            placed = place(shape, frame, slice(None))
            self._tiles[shape] = bool(placed.min() > -0.01 and placed.max() < 1.01)
        return frame if self._tiles[shape] else None

    def surface_inputs(self, shape: Shape) -> list[Varying]:
        """Those that Cycles must evaluate on the shape itself."""
        frame = self.frame_on(shape)
        return [value for value, needs in self.needs.items() if not needs.fits(frame)]


def place(shape: Shape, frame: Frame, triangles: slice | NDArray[np.intp]) -> NDArray[np.float32]:
    """Where some of a shape's corners lie in a frame. Without UVs, Cycles reads at 0."""
    uvs = shape.uvs(frame.layer)
    uvs = np.zeros((len(shape.mesh.faces), 3, 2), np.float32)[triangles] if uvs is None else uvs[triangles]
    if frame.image_from_uv == Frame().image_from_uv:
        return uvs
    rows = np.reshape(frame.image_from_uv, (2, 3)).astype(np.float32)
    moved: NDArray[np.float32] = uvs[..., :1] * rows[:, 0] + uvs[..., 1:] * rows[:, 1] + rows[:, 2]
    return moved


class Shadings:
    """Reads each material once."""

    def __init__(self, problems: list[Problem]) -> None:
        self._known: dict[bpy.types.Material | None, Shading] = {}
        self._problems = problems

    def of(self, material: bpy.types.Material | None) -> Shading:
        material = material and material.original
        if material not in self._known:
            name = material.name_full if material else "No material"
            self._known[material] = Shading(name, material, self._closures(material))
            if any(needs.reads_baked_light for needs in self._known[material].needs.values()):
                cause = (
                    "It reads baked vertex light, which a bake sees as missing, so it bounces wrong light."
                )
                remedy = "Mix that shader in by Light Path > Is Camera Ray, over a plain one."
                self._problems.append(Problem(name, cause, remedy))
        return self._known[material]

    def _closures(self, material: bpy.types.Material | None) -> tuple[Closure, ...]:
        if material is None or node_tree(material) is None:
            return (matte(rgb(material.diffuse_color) if material else DEFAULT_GREY),)
        plug = surface(material)
        if plug is None:
            return (NOTHING,)
        if not feeder(plug.socket) and feeder(plug.input("Volume").socket):
            return (Closure("BSDF_TRANSPARENT", {"Color": rgb(1)}),)
        self._problems.extend(missing_images(plug))
        return (read_closure(plug), read_closure(plug, "shadow")) if sees_ray(plug) else (read_closure(plug),)
