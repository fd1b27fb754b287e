"""Compiles shaders/game/ for Blender, once. A program that fails is named, and not tried again."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import gpu

from ..programs import source

_UNIFORM = re.compile(r"^uniform (\w+) (\w+);$", re.MULTILINE)
_PASS_VERTEX = (
    "void main() { place_on_frame = position * 0.5 + 0.5; gl_Position = vec4(position, 0.0, 1.0); }"
)
_PASS_MAIN = "void main() { result = game_pass(place_on_frame); }"

faults: dict[str, str] = {}  # by the effect that is off: what to tell the artist


@dataclass(frozen=True)
class Code:
    """GLSL without its uniforms, which Blender wants declared apart."""

    vertex: str
    fragment: str
    uniforms: tuple[tuple[str, str], ...]  # type and name

    def declare(self, info: gpu.types.GPUShaderCreateInfo, first_slot: int = 0) -> None:
        samplers = [name for kind, name in self.uniforms if kind == "sampler2D"]
        for slot, name in enumerate(samplers, first_slot):
            info.sampler(slot, "DEPTH_2D" if name == "depths" else "FLOAT_2D", name)
        for kind, name in self.uniforms:
            if name not in samplers:
                info.push_constant(kind.upper(), name)

    def feed(self, program: gpu.types.GPUShader, values: Mapping[str, Any]) -> None:
        # Blender 5.3 writes a texture's slot to whichever uniform is first. So textures go before numbers,
        # and a pass with two textures must have a number too.
        for kind, name in sorted(self.uniforms, key=lambda uniform: uniform[0] != "sampler2D"):
            (program.uniform_sampler if kind == "sampler2D" else program.uniform_float)(name, values[name])


def _code(vertex: str, fragment: str) -> Code:
    uniforms = dict.fromkeys(_UNIFORM.findall(vertex + fragment))
    return Code(_UNIFORM.sub("", vertex), _UNIFORM.sub("", fragment), tuple(uniforms))


@cache
def pass_program(name: str) -> tuple[gpu.types.GPUShader, Code]:
    code = _code(_PASS_VERTEX, source("game/library.glsl", f"game/{name}.frag") + _PASS_MAIN)
    info, between = gpu.types.GPUShaderCreateInfo(), gpu.types.GPUStageInterfaceInfo("prelight_pass")
    between.smooth("VEC2", "place_on_frame")
    info.vertex_in(0, "VEC2", "position")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "result")
    code.declare(info)
    info.vertex_source(code.vertex)
    info.fragment_source(code.fragment)
    return gpu.shader.create_from_info(info), code


@cache
def surface_code(kind: str) -> Code:
    """What the view's surface program takes in, to draw one kind of the game's surfaces."""
    lift = source("game/library.glsl", "game/fur.vert") if kind == "fur" else ""
    fragment = source("game/library.glsl", "game/spot.glsl", f"game/{kind}.glsl", "viewport_game.frag")
    return _code(
        f"#define GAME_{kind.upper()}\nuniform float first_copy;\n{lift}",
        f"#define GAME_{kind.upper()}\n{fragment}",
    )


def attempt(effect: str, compile: Callable[[], Any]) -> Any:
    """What `compile` gives, or None if the effect is off."""
    if effect in faults:
        return None
    try:
        return compile()
    except Exception as error:  # Blender raises nothing narrower.
        faults[effect] = f"The Game view's {effect} is off, as its shader does not compile. {error}"
        logging.getLogger(__name__).warning(faults[effect])
        return None


def release() -> None:
    pass_program.cache_clear()
    surface_code.cache_clear()
    faults.clear()
