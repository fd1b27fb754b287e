"""One stone wall four ways: flat, directional, with MI, and as real stones in Cycles. Needs bpy 5.3."""

import argparse
from math import pi
from pathlib import Path

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import noise, paint
from prelight.viewport.offscreen import render_view
from shapes import place, solid

DEPTH = 0.06  # from black to white, on a tile a metre wide
TILES = 3  # along each side of the wall
STONE = (0.62, 0.53, 0.42)
WAYS = {"flat": "FLAT", "directional": "DIRECTIONAL", "mi": "RELIEF"}


def stones(size, columns=4, rows=6):
    """(size, size) heights from 0 to 1, which tile: the cells round some points, with worn edges."""
    random = np.random.default_rng(7)
    row, column = np.divmod(np.arange(rows * columns), columns)
    centres = (np.column_stack([column + row / 2, row]) + random.uniform(-0.3, 0.3, (len(row), 2))) / (
        columns,
        rows,
    )
    at = np.dstack(np.meshgrid(*[(np.arange(size) + 0.5) / size] * 2))
    at += 0.006 * np.dstack([noise(1.9, seed, size) for seed in (1, 2)])
    nearest, second, face = np.full((3, size, size), 9.0)
    for centre in centres:
        away = (at - centre + 0.5) % 1 - 0.5
        distance = np.linalg.norm(away * (1, columns / rows + 0.8), axis=2)
        face = np.where(distance < nearest, random.uniform(0.6, 1) + away @ random.normal(0, 1.1, 2), face)
        nearest, second = np.minimum(nearest, distance), np.clip(distance, nearest, second)
    inside = np.maximum(second - nearest - 0.012, 0)
    heights = face * (1 - np.exp(-inside / 0.028)) + 0.045 * noise(1.75, 3, size)[..., 0]
    return ((heights - heights.min()) / np.ptp(heights)).astype(np.float32)


def matte(name, colour):
    material = paint(name, colour)
    material.node_tree.nodes["Principled BSDF"].inputs["Specular IOR Level"].default_value = 0
    return material


def build_wall(heights, depth, colour):
    """Facing -Y, as the game has it: one face, and a Bump node."""
    size = len(heights)
    image = bpy.data.images.new("Stones", size, size, float_buffer=True, is_data=True)
    image.pixels.foreach_set(np.dstack([heights] * 3 + [np.ones_like(heights)]).ravel())
    image.pack()
    material = matte("Stone", colour)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, bump = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeBump")
    texture.image, bump.inputs["Distance"].default_value = image, depth
    links.new(texture.outputs["Color"], bump.inputs["Height"])
    links.new(bump.outputs["Normal"], nodes["Principled BSDF"].inputs["Normal"])
    uvs = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * TILES
    wall = solid("Wall", np.insert(uvs, 1, 0, axis=1), [range(4)], material)
    wall.data.uv_layers[0].uv.foreach_set("vector", uvs.ravel())
    return wall


def build_real_wall(heights, depth, colour):
    """The same with a vertex for each pixel. Returns its tiles."""
    size = len(heights)
    column, row = np.meshgrid(*[np.arange(size + 1)] * 2)
    out = (heights[row % size, column % size] - heights.mean()) * depth
    points = np.dstack([(column + 0.5) / size, -out, (row + 0.5) / size])
    number = row * (size + 1) + column
    quads = np.dstack([number[:-1, :-1], number[:-1, 1:], number[1:, 1:], number[1:, :-1]])
    mesh = bpy.data.meshes.new("Stones")
    mesh.from_pydata(points.reshape(-1, 3), [], quads.reshape(-1, 4).tolist(), shade_flat=False)
    mesh.materials.append(matte("Real Stone", colour))
    return [place("Stones", mesh, (x, 0, z)) for x in range(TILES) for z in range(TILES)]


def build_ground(colour):
    corners = [(-4, -6, 0), (7, -6, 0), (7, 1, 0), (-4, 1, 0)]
    return solid("Ground", corners, [range(4)], matte("Ground", colour))


def add_sky(colour):
    world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
    world.node_tree.nodes["Background"].inputs["Color"].default_value = (*colour, 1)


def add_lamp(location, watts, colour=(1, 1, 1)):
    lamp = place("Lamp", bpy.data.lights.new("Lamp", "POINT"), location)
    lamp.data.energy, lamp.data.color, lamp.data.shadow_soft_size = watts, colour, 0.1
    return lamp


def add_sun(strength, colour=(1, 1, 1)):
    """From just behind the wall, which gets its light only off the ground."""
    sun = place("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.color = strength, colour
    sun.rotation_euler = Vector((0.3, 0.25, 1)).to_track_quat("Z", "Y").to_euler()
    return sun


def add_camera(location):
    camera = bpy.context.scene.camera = place("Camera", bpy.data.cameras.new("Camera"), location)
    camera.rotation_euler.x = pi / 2
    return camera


def render_with_cycles(path, size, samples):
    """Scene-linear RGB, rows bottom-up."""
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples = "CYCLES", samples
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.image_settings.file_format, scene.render.filepath = "OPEN_EXR", str(path)
    bpy.ops.render.render(write_still=True)
    image = bpy.data.images.load(str(path))
    pixels = np.array(image.pixels, np.float32).reshape(size[1], size[0], 4)[..., :3]
    bpy.data.images.remove(image)
    return pixels


def save_picture(path, pixels):
    height, width, _ = pixels.shape
    image = bpy.data.images.new("Picture", width, height, float_buffer=True)
    image.pixels.foreach_set(np.dstack([pixels, np.ones((height, width))]).astype(np.float32).ravel())
    bpy.context.scene.render.image_settings.file_format = "JPEG"
    image.save_render(str(path), quality=85)
    bpy.data.images.remove(image)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    out = parser.parse_args().out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, heights, size = prelight.prepare(), stones(512), (640, 400)
    scene.view_settings.view_transform = "Khronos PBR Neutral"
    wall = build_wall(heights, DEPTH, STONE)
    build_ground((0.5, 0.36, 0.24))
    add_sky((0.2, 0.29, 0.46))
    add_lamp((3.3, -1.3, 1.8), 210, (1, 0.66, 0.36))
    add_sun(0.5, (1, 0.85, 0.7))
    add_camera((1.5, -2.5, 1.2))

    print(prelight.bake(texel_size=0.1, directional=True), *prelight.trace_materials(), sep="\n")
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "stone_wall.blend"))
    pictures = []
    for detail in WAYS.values():
        doubled = render_view(scene, scene.camera, (2 * size[0], 2 * size[1]), detail=detail)[..., :3]
        pictures.append(doubled.reshape(size[1], 2, size[0], 2, 3).mean(axis=(1, 3)))

    wall.hide_render = True
    build_real_wall(heights, DEPTH, STONE)
    pictures.append(render_with_cycles(out / "stone_wall_cycles.exr", size, samples=32))
    framed = [np.pad(picture, ((3, 3), (3, 3), (0, 0))) for picture in pictures]
    save_picture(out / "stone_wall.jpg", np.vstack([np.hstack(framed[2:]), np.hstack(framed[:2])]))
    print(f"Picture: {out / 'stone_wall.jpg'}\nScene:   {out / 'stone_wall.blend'}")


if __name__ == "__main__":
    main()
