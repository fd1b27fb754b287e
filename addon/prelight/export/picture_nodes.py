"""The materials of a picture: what the viewport's shaders do with flat light, as Cycles nodes."""

from typing import Any

import bpy
import numpy as np

from ..core.finishes import Print
from ..core.snapshot import BLACK, UV_LAYER, Floats
from ..output.graphs import add_node
from ..output.images import float_image
from ..sync.cycles import connect_surface, fresh_tree
from ..sync.scratch import Scratch
from .pieces import shown_colours
from .showing import Showing

# What the materials read of a mesh and of an object.
MATERIAL_UVS, NORMAL, LIGHT = "Material", "baked_normal", "baked_light"
SCALE, OFFSET, SIDES = "scale", "offset", "sides"
Source = int | str  # of the light: a page's number, or the "GEOMETRY", "OBJECT" or "INSTANCER" with LIGHT
Tree = Any
Socket = Any


class Materials:
    """Makes each material and image once."""

    def __init__(self, scratch: Scratch, showing: Showing, light_only: bool) -> None:
        self._scratch, self.showing, self._light_only = scratch, showing, light_only
        self._materials: dict[tuple[int, Source], bpy.types.Material] = {}
        self.lights = {LIGHT: showing.light}  # by the attribute that carries each on a mesh or an object
        self._pages: dict[tuple[str, int], bpy.types.Image] = {}

    def get(self, number: int, source: Source) -> bpy.types.Material:
        if (number, source) not in self._materials:
            self._materials[number, source] = self._material(number, source)
        return self._materials[number, source]

    def _material(self, number: int, source: Source) -> bpy.types.Material:
        """emission + albedo x light where a ray stops, and the tint of what lies behind."""
        shown, finish = (
            self.showing.snapshot.shown_materials[number],
            self.showing.snapshot.finishes[number],
        )
        material = self._scratch.own(bpy.data.materials.new("Piece"))
        material.cycles.emission_sampling = "NONE"
        tree = fresh_tree(material)
        colours = {}
        for name, values in shown_colours(shown).items():
            wanted = getattr(finish, name)
            colours[name] = _printed(tree, wanted) if wanted else self._colour(tree, values)
        radiance = self._light(tree, source)
        if not self._light_only:
            radiance = vector(tree, "MULTIPLY", colours["albedo"], radiance)
        if shown.transmit.factor != BLACK:
            passing = node(tree, "SeparateColor", colours["transmit"], mode="HSV").outputs[2]
            radiance = vector(tree, "MULTIPLY", radiance, vector(tree, "SUBTRACT", (1, 1, 1), passing))
        if not self._light_only:
            gain = self._gain(tree, shown.group)
            radiance = vector(tree, "MULTIPLY_ADD", colours["emission"], gain, radiance)
        shader = node(tree, "Emission", radiance)
        if shown.transmit.factor != BLACK:
            behind = node(tree, "BsdfTransparent", colours["transmit"])
            shader = node(tree, "AddShader", shader.outputs[0], behind.outputs[0])
        connect_surface(tree, shader)
        return material

    def _gain(self, tree: Tree, group: str) -> Socket:
        return self.showing.gains.get(group, (1, 1, 1))

    def _light(self, tree: Tree, source: Source, name: str = LIGHT) -> Socket:
        """Alpha is the visibility of a sun that the colour lacks. A page's is 1 even if it holds the sun."""
        light = self.lights[name]
        if isinstance(source, str):
            baked = _attribute(tree, name, source)
        else:
            if (name, source) not in self._pages:
                self._pages[name, source] = self._image(light.pages[source]["light"])
            scale, offset = (_attribute(tree, each, "OBJECT")["Vector"] for each in (SCALE, OFFSET))
            on_page = vector(tree, "MULTIPLY_ADD", _uvs(tree, UV_LAYER), scale, offset)
            baked = self._on_page(tree, on_page, self._pages[name, source], source)
        if light.sun is None or not (light.is_sun_apart or isinstance(source, str)):
            return baked["Color"]
        normal = _attribute(tree, NORMAL, "GEOMETRY")["Vector"]
        spaces = {"vector_type": "NORMAL", "convert_from": "OBJECT", "convert_to": "WORLD"}
        normal = node(tree, "VectorTransform", normal, **spaces).outputs[0]
        cosine = vector(tree, "DOT_PRODUCT", normal, light.sun.direction)
        front_and_back = vector(tree, "MAXIMUM", vector(tree, "MULTIPLY", cosine, (1, -1, 0)), BLACK)
        facing = vector(tree, "DOT_PRODUCT", front_and_back, _attribute(tree, SIDES, "OBJECT")["Vector"])
        seen = vector(tree, "MULTIPLY", facing, baked["Alpha"])
        return vector(tree, "MULTIPLY_ADD", seen, light.sun.irradiance_over_pi, baked["Color"])

    def _on_page(self, tree: Tree, place: Socket, image: bpy.types.Image, page: int) -> Any:
        """The sockets "Color" and "Alpha"."""
        return node(tree, "TexImage", place, image=image, extension="EXTEND").outputs

    def _colour(self, tree: Tree, colours: Floats) -> Socket:
        if colours.size == 3:
            return node(tree, "CombineXYZ", *colours.ravel()).outputs[0]
        return node(tree, "TexImage", _uvs(tree, MATERIAL_UVS), image=self._image(colours)).outputs[0]

    def _image(self, colours: Floats) -> bpy.types.Image:
        image = self._scratch.own(float_image("Texture", colours[..., :3]))
        if colours.shape[2] == 4:
            image.alpha_mode = "CHANNEL_PACKED"
            image.pixels.foreach_set(np.ravel(colours))
        return image


def _printed(tree: Tree, wanted: Print) -> Socket:
    image = next(image for image in bpy.data.images if image.name_full == wanted.image)
    smoothing = "Linear" if wanted.is_smooth else "Closest"
    texel = node(tree, "TexImage", _uvs(tree, MATERIAL_UVS), image=image, interpolation=smoothing).outputs
    channels = *node(tree, "SeparateXYZ", texel["Color"]).outputs, texel["Alpha"]
    colour = wanted.offset
    for value, gain in zip(channels, wanted.gains, strict=True):
        if wanted.cutoff is not None:
            value = node(tree, "Math", value, wanted.cutoff, operation="GREATER_THAN").outputs[0]
        colour = vector(tree, "MULTIPLY_ADD", value, gain, colour)
    return colour


def _uvs(tree: Tree, layer: str) -> Socket:
    return node(tree, "UVMap", uv_map=layer).outputs[0]


def _attribute(tree: Tree, name: str, holder: str) -> Any:
    name = f'["{name}"]' if holder == "OBJECT" else name
    return node(tree, "Attribute", attribute_type=holder, attribute_name=name).outputs


def vector(tree: Tree, operation: str, *inputs: Any) -> Socket:
    outputs = node(tree, "VectorMath", *inputs, operation=operation).outputs
    return outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]


def node(tree: Tree, kind: str, *inputs: Any, **options: Any) -> bpy.types.Node:
    return add_node(tree, f"ShaderNode{kind}", *inputs, **options)
