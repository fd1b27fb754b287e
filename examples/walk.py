"""A figure walks from the sun, past a red wall, into a tunnel, lit by nothing but probes.

usage: python examples/walk.py [--out FOLDER] [--picture]

Open the saved file, turn on the view Lit and play the animation.
"""

import argparse
from math import pi, radians
from pathlib import Path

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import paint
from prelight.viewport.offscreen import render_view
from shapes import box, place, turned
from stone_wall import save_picture

FRAMES = 120
START, END = (-7.0, 0.0, 0.0), (7.5, 0.0, 0.0)
FIGURE = [
    (0.01, 0), (0.3, 0), (0.3, 0.1), (0.2, 0.7), (0.3, 1.15), (0.27, 1.3), (0.09, 1.4),
    *((0.21 * np.sin(a), 1.6 - 0.21 * np.cos(a)) for a in np.linspace(0.6, pi - 0.05, 9)),
]  # fmt: skip


def build_level():
    stone, red = paint("Stone", (0.55, 0.53, 0.5)), paint("Red", (0.75, 0.04, 0.03))
    box("Ground", (-9, 10), (-4, 3), (-0.3, 0), stone)
    box("Red Wall", (-3.5, 2), (0.9, 1.1), (0, 3.2), red)
    box("Tunnel Back", (2, 9), (1.5, 1.6), (0, 2.9), stone)
    box("Tunnel Roof", (2, 9), (-1.6, 1.6), (2.9, 3), stone)
    box("Tunnel End", (9, 9.1), (-1.6, 1.6), (0, 3), stone)
    box("Tunnel Front", (2, 9), (-1.6, -1.5), (0, 2.9), stone)
    box("Jamb", (1.9, 2), (1.1, 1.6), (0, 3.2), stone)
    lamp = place("Lamp", bpy.data.lights.new("Lamp", "POINT"), (8.2, 1, 2.3))
    lamp.data.energy, lamp.data.color, lamp.data.shadow_soft_size = 45, (0.25, 0.6, 1), 0.1


def build_figure():
    figure = turned("Figure", FIGURE, paint("Figure", (0.8, 0.8, 0.8)), sides=32)
    prelight.set_role(figure, "probe_lit")
    figure.prelight.rim_light = 0.5
    for frame, figure.location in ((1, START), (FRAMES, END)):
        figure.keyframe_insert("location", frame=frame)


def build():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = prelight.prepare()
    build_level()
    build_figure()
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.2, 0.3, 0.5, 1)
    sun = place("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.color, sun.data.angle = 3.5, (1, 0.9, 0.75), radians(1)
    sun.rotation_euler = Vector((0.45, -0.55, 0.7)).to_track_quat("Z", "Y").to_euler()
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (-9, -6, 3.5), radians(-58))
    scene.camera.rotation_euler.x, scene.camera.data.lens = radians(78), 32
    scene.view_settings.view_transform, scene.frame_end = "Khronos PBR Neutral", FRAMES
    scene.prelight.texel_size, scene.prelight.probe_spacing, scene.prelight.reflections = 0.08, 1.5, True
    return scene


def follow(scene, frame):
    """The view of a camera that walks behind the figure."""
    scene.frame_set(frame)
    scene.camera.location = bpy.data.objects["Figure"].location + Vector((-2.9, -1.3, 1.5))
    scene.camera.rotation_euler = radians(81), 0, radians(-66)
    doubled = render_view(scene, scene.camera, (640, 800))[..., :3]
    return np.pad(doubled.reshape(400, 2, 320, 2, 3).mean(axis=(1, 3)), ((0, 0), (2, 2), (0, 0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    parser.add_argument("--picture", action="store_true", help="draw four frames too; needs Blender 5.3")
    options = parser.parse_args()
    out = options.out.absolute()

    scene = build()
    report = prelight.bake()
    print(*report.problems, report, sep="\n")
    prelight.place_hemispheres()
    points = np.linspace(START, END, 8) + np.array([0, 0, 0.9])
    print("The light on the side that faces the wall, without the direct sun:")
    for point, light in zip(points, prelight.probe_light(points, [(0, 1, 0)] * len(points)), strict=True):
        print(f"  x = {point[0]:+.1f} m: red {light[0]:.3f}, green {light[1]:.3f}, blue {light[2]:.3f}")
    prelight.export(out / "walk")
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "walk.blend"))
    print(f"Export: {out / 'walk'}\nScene:  {out / 'walk.blend'}")
    if options.picture:
        save_picture(out / "walk.jpg", np.hstack([follow(scene, frame) for frame in (1, 50, 72, 112)]))


if __name__ == "__main__":
    main()
