"""What each material's graph is made of, and what it needs from the surfaces that wear it."""

from dataclasses import dataclass

import bpy

from .closures import NOTHING, Closure, matte, read_closure
from .nodes import Frame, Picture, node_tree, rgb, surface

DEFAULT_GREY = rgb(0.8)


@dataclass(frozen=True, eq=False)
class Shading:
    name: str
    closure: Closure
    frame: Frame | None

    @property
    def uv_layers(self) -> set[str]:
        return {self.frame.layer} if self.frame else set()


class Shadings:
    def __init__(self) -> None:
        self._known: dict[bpy.types.Material | None, Shading] = {}

    def of(self, material: bpy.types.Material | None) -> Shading:
        material = material and material.original
        if material not in self._known:
            if material is None or node_tree(material) is None:
                closure = matte(rgb(material.diffuse_color) if material else DEFAULT_GREY)
            else:
                plug = surface(material)
                closure = read_closure(plug) if plug else NOTHING
            frames = [value.frame for value in closure.all_inputs() if isinstance(value, Picture)]
            name = material.name_full if material else "No material"
            self._known[material] = Shading(name, closure, frames[0] if frames else None)
        return self._known[material]
