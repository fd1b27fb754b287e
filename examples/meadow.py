"""Bakes a meadow that has no lightmap at all, and leaves two pictures and a .blend.

The ground, the tree and the rocks are lit by vertex, and each tuft of grass gets one colour. A prelight-only
lamp lifts the shade under the tree.
"""

import argparse
from math import radians
from pathlib import Path

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import paint
from shapes import foliage, place, sheet, solid, turned


def height(x, y):
    return 0.35 * np.sin(0.5 * x + 1) * np.cos(0.4 * y) + 0.05 * y


def build_ground():
    x, y = np.meshgrid(*[np.linspace(-9, 9, 120)] * 2)
    sheet("Ground", np.dstack([x, y, height(x, y)]), paint("Earth", (0.22, 0.24, 0.08)), smooth=True)


def build_tree():
    trunk = turned(
        "Trunk", [(0.2 + 0.2 * 0.1**z, z) for z in np.linspace(-0.2, 3, 24)], paint("Bark", (0.2, 0.12, 0.07))
    )
    clumps = [(0, 0, 3.7, 1.3), (1.2, 0.2, 3.1, 0.9), (-1.1, 0.4, 3, 1), (0.1, -1, 2.9, 0.8)]
    crown = foliage("Leaves", clumps, paint("Leaf", (0.2, 0.42, 0.06), translucency=0.4), 5000, 0.24)
    trunk.location = crown.location = (-1, 1.5, height(-1, 1.5))


def build_rocks(random):
    """Linked copies of one mesh, each partly in the ground."""
    angles = np.linspace(0.01, np.pi - 0.01, 17)
    rock = turned(
        "Rock", np.column_stack([np.sin(angles), -np.cos(angles)]), paint("Stone", (0.6, 0.56, 0.5)), 32
    )
    for vertex in rock.data.vertices:
        vertex.co *= 1 + 0.12 * np.sin(np.array(vertex.co) @ (4, 3, 2)) + 0.1 * np.sin(5 * vertex.co.y)
    places = [(0.6, 0.6, 0.8), (1.9, -0.4, 0.45), (-2.6, -0.6, 0.6), (3.4, 2.5, 1.0), (-0.7, -2.2, 0.35)]
    for copy, (x, y, size) in zip(
        [rock] + [place("Rock", rock.data) for _ in places[1:]], places, strict=True
    ):
        copy.location, copy.scale = (x, y, height(x, y) + 0.3 * size), (size, size, 0.75 * size)
        copy.rotation_euler.z = random.uniform(0, 6)


def build_grass(random, count):
    """A tuft on each vertex of a mesh without faces."""
    turns = np.exp(2.4j * np.arange(7))[:, None] * [0.02 - 0.012j, 0.02 + 0.012j, 0.09]
    blades = np.dstack([turns.real, turns.imag, random.uniform(0.12, 0.24, (7, 1)) * [0, 0, 1]])
    tuft = solid("Tuft", blades, np.arange(21).reshape(-1, 3), paint("Grass", (0.3, 0.5, 0.08)))
    x, y = random.uniform(-8, 8, (2, count))
    tuft.parent = place("Grass", bpy.data.meshes.new("Grass"))
    tuft.parent.data.from_pydata(np.column_stack([x, y, height(x, y)]), [], [])
    tuft.parent.instance_type = "VERTS"


def set_the_scene(scene):
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.3, 0.48, 0.85, 1)
    sun = place("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.color, sun.data.angle = 5, (1, 0.86, 0.66), radians(3)
    sun.rotation_euler = Vector((-0.6, 0.1, 0.75)).to_track_quat("Z", "Y").to_euler()
    fill = place("Fill", bpy.data.lights.new("Fill", "POINT"), (0.6, -0.8, 1.6))
    fill.data.energy, fill.data.color, fill.data.shadow_soft_size = 25, (1, 0.6, 0.3), 0.4
    fill.prelight.prelight_only = True
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (0.5, -8.2, 3.2))
    scene.camera.rotation_euler.x, scene.camera.data.lens = radians(80), 32
    scene.view_settings.view_transform = "Khronos PBR Neutral"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    parser.add_argument("--tufts", type=int, default=20_000)
    arguments = parser.parse_args()
    out = arguments.out.absolute()

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, random = prelight.prepare(), np.random.default_rng(0)
    build_ground()
    build_tree()
    build_rocks(random)
    build_grass(random, arguments.tufts)
    set_the_scene(scene)
    prelight.set_role(scene.collection, "vertex")
    report = prelight.bake()
    print(*report.problems, report, sep="\n")
    out.mkdir(parents=True, exist_ok=True)
    prelight.render_picture(out / "meadow.jpg")
    prelight.render_picture(out / "meadow-light.jpg", light_only=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "meadow.blend"))
    print(f"Pictures and scene: {out}")


if __name__ == "__main__":
    main()
