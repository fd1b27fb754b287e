"""The two GPU programs, declared here and written in shaders/."""

from pathlib import Path

import gpu

from .view_transform import HIGHEST_STOP, LOWEST_STOP


def surface_program() -> gpu.types.GPUShader:
    info = _info("viewport_surface")
    info.vertex_in(1, "VEC2", "lightmap_uv")
    info.vertex_in(2, "VEC2", "material_uv")
    between = gpu.types.GPUStageInterfaceInfo("prelight_surface")
    between.smooth("VEC2", "page_uv")
    between.smooth("VEC2", "texture_uv")
    info.vertex_out(between)
    info.push_constant("VEC4", "placement")
    info.push_constant("INT", "layer")
    info.push_constant("BOOL", "light_only")
    info.push_constant("BOOL", "is_selected")
    for slot, name in enumerate(("page", "albedo", "emission", "transmit")):
        info.sampler(slot, "FLOAT_2D", name)
    return gpu.shader.create_from_info(info)


def display_program() -> gpu.types.GPUShader:
    info = _info("viewport_display")
    info.define("LOWEST_STOP", f"({LOWEST_STOP:.1f})")
    info.define("HIGHEST_STOP", f"({HIGHEST_STOP:.1f})")
    info.push_constant("VEC3", "outline")
    info.push_constant("FLOAT", "exposure")
    info.push_constant("FLOAT", "lead")
    info.sampler(0, "FLOAT_2D", "frame")
    info.sampler(1, "FLOAT_3D", "view_transform")
    info.depth_write("ANY")
    return gpu.shader.create_from_info(info)


def _info(name: str) -> gpu.types.GPUShaderCreateInfo:
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC3", "position")
    info.push_constant("MAT4", "clip_from_object")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_source("lightmap.glsl") + _source(f"{name}.vert"))
    info.fragment_source(_source("lightmap.glsl") + _source(f"{name}.frag"))
    return info


def _source(name: str) -> str:
    return (Path(__file__).parents[1] / "shaders" / name).read_text()
