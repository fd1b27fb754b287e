"""The GPU programs, declared here and written in shaders/. Each is compiled once.

They keep within what Vulkan and Metal promise: 128 bytes of push constants, and 16 textures.
"""

from functools import cache
from pathlib import Path
from typing import Protocol

import gpu

from . import geometry
from .actors import ACTOR_TEXELS
from .materials import NORMALS, TEXTURES
from .style import DETAILS, MODES
from .textures import TABLE_WIDTH
from .view_transform import HIGHEST_STOP, LOWEST_STOP

# Opaque surfaces are drawn for their depth, so that each pixel is shaded once, and then lit. Where a surface
# lets light through, it tints what lies behind, adds its own light, and at last gives its depth and marks.
# WHOLE is COVER for a surface that the Game view blends, however opaque its material is.
LAYERS = ("DEPTH", "OPAQUE", "TINT", "ADDED", "COVER", "WHOLE")
LIT_LAYERS = ("OPAQUE", "ADDED")
NOTHING = "NOTHING"
LIGHT_TEXTURES = {"LIGHTMAP": ("page", "map0", "map1", "map2"), "VERTEX": ("vertex_light",)}
_LIBRARY = ("lightmap", "basis", "relief", "sun", "probes", "encodings")
_HARMONICS = ("red_low", "red_high", "green_low", "green_high", "blue_low", "blue_high", "ninth_and_sun")
# What is interpolated between the vertices, by the part of the program that needs it.
_SMOOTH = {
    "": {"world_position": "VEC3", "world_normal": "VEC3", "world_tangent": "VEC4", "texture_uvs": "VEC4"},
    "LIGHTMAP": {"page_uv": "VEC2"},
    "VERTEX": {"corner0": "VEC4", "corner1": "VEC3", "corner2": "VEC3"},
    "PROBES": {"look_up_point": "VEC3"},
    "GAME": {"skin_place": "VEC3", "skin_normal": "VEC3"},
    "field": dict.fromkeys(_HARMONICS, "VEC4"),
}


class GameCode(Protocol):
    """What the Game view adds to a surface's program. It brings its own `main` for fragments."""

    @property
    def vertex(self) -> str: ...
    @property
    def fragment(self) -> str: ...
    def __hash__(self) -> int: ...
    def declare(self, info: gpu.types.GPUShaderCreateInfo, first_slot: int) -> None: ...


@cache
def surface_program(
    lit_by: str, tables: tuple[str, ...], is_see_through: bool, game: GameCode | None = None
) -> gpu.types.GPUShader:
    """`lit_by` is a LitBy, or NOTHING for the layers without light. `tables` are the probes that it reads."""
    info = _info()
    if is_see_through:
        info.define("SEE_THROUGH", "1")
    for name in (f"BY_{lit_by}", *(f"WITH_{table.upper()}" for table in tables)):
        info.define(name, "1")
    for slot, (name, width) in enumerate(geometry.ATTRIBUTES.items()):
        info.vertex_in(slot, f"VEC{width}", name)
    between = gpu.types.GPUStageInterfaceInfo("prelight_surface")
    for part in ("", lit_by, *tables, *["GAME"] * bool(game)):
        for name, kind in _SMOOTH.get(part, {}).items():
            between.smooth(kind, name)
    between.flat("VEC4", "traits")
    info.vertex_out(between)
    info.typedef_source(source("viewport_types.glsl"))
    info.uniform_buf(0, "ViewSetup", "setup")
    info.uniform_buf(1, "SurfaceSetup", "surface")
    info.push_constant("VEC3", "glow")
    info.push_constant("INT", "layer")
    samplers = ("copies", "actors", *TEXTURES, *LIGHT_TEXTURES.get(lit_by, ()), *tables)
    for slot, name in enumerate(samplers):
        info.sampler(slot, "FLOAT_2D", name)
    library = source(*(f"{name}.glsl" for name in _LIBRARY))
    info.vertex_source(library + (game.vertex if game else "") + source("viewport_surface.vert"))
    if game:
        info.define("GAME", "1")
        game.declare(info, len(samplers))
    lit = source("viewport_surface.frag") + (game.fragment if game else source("viewport_plain.frag"))
    main = source("viewport_veil.frag") if lit_by == NOTHING else lit
    info.fragment_source(library + source("viewport_material.glsl") + main)
    return gpu.shader.create_from_info(info)


@cache
def display_program() -> gpu.types.GPUShader:
    info = _info()
    info.define("LOWEST_STOP", f"({LOWEST_STOP:.1f})")
    info.define("HIGHEST_STOP", f"({HIGHEST_STOP:.1f})")
    info.vertex_in(0, "VEC2", "position")
    info.push_constant("VEC3", "outline")
    info.push_constant("FLOAT", "exposure")
    info.push_constant("VEC2", "lead")
    info.push_constant("BOOL", "is_data")
    info.push_constant("BOOL", "marks_outdated")
    info.push_constant("BOOL", "is_toned")
    info.push_constant("BOOL", "covers_sky")
    info.sampler(0, "FLOAT_2D", "frame")
    info.sampler(1, "DEPTH_2D", "depths")
    info.sampler(2, "FLOAT_3D", "view_transform")
    info.sampler(3, "FLOAT_2D", "picture")
    info.depth_write("ANY")
    info.vertex_source(source("viewport_display.vert"))
    info.fragment_source(source("viewport_display.frag"))
    return gpu.shader.create_from_info(info)


def release() -> None:
    surface_program.cache_clear()
    display_program.cache_clear()


def source(*names: str) -> str:
    return "".join((Path(__file__).parents[1] / "shaders" / name).read_text() for name in names)


def _info() -> gpu.types.GPUShaderCreateInfo:
    info = gpu.types.GPUShaderCreateInfo()
    info.fragment_out(0, "VEC4", "result")
    numbers = {"TABLE_WIDTH": TABLE_WIDTH, "COPY_TEXELS": geometry.COPY_TEXELS, "ACTOR_TEXELS": ACTOR_TEXELS}
    numbers |= {name: value for name, value in vars(geometry).items() if name.startswith("MARK_")}
    lists = {
        "MODE": [m[0] for m in MODES],
        "DETAIL": [d[0] for d in DETAILS],
        "LAYER": LAYERS,
        "NORMALS": NORMALS,
    }
    numbers |= {f"{kind}_{name}": k for kind, names in lists.items() for k, name in enumerate(names)}
    for name, number in numbers.items():
        info.define(name, str(number))
    return info
