"""How long the viewport holds up Blender's main thread, and how many draws it takes. Needs Blender 5.3.

The time that the GPU takes to draw is not counted: without one, it would only measure the software renderer.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import bpy
import gpu
import numpy as np
import prelight
from mathutils import Matrix
from measuring import open_scene, timed
from prelight.export.showing import read_showing
from prelight.output.record import has_bake
from prelight.sync import read_settings
from prelight.sync.cache import CACHE
from prelight.sync.warming import warm
from prelight.viewport.frame import Frame
from prelight.viewport.renderer import Eye
from prelight.viewport.stage import Stage
from prelight.viewport.style import Style
from prelight.viewport.textures import table
from prelight.viewport.view_transform import view_transform_table
from prelight.viewport.window import LONGEST_STEP_SECONDS

LONGEST_FREEZE = 0.25


def loading(renderer):
    steps = []
    while renderer.is_loading:
        steps.append(timed(renderer.load, LONGEST_STEP_SECONDS)[0])
    return steps


def warming(scene):
    steps, start = [0], time.perf_counter()
    for _ in warm(scene, read_settings(scene)):
        steps.append(time.perf_counter() - start)
        start += steps[-1]
    return steps


def measure(scene):
    """Returns whether every step is short enough."""
    CACHE.serve(bpy.data.scenes.new("Another"))
    steps = {"The view transform": [timed(view_transform_table, scene)[0]], "Materials": warming(scene)}
    seconds, showing = timed(read_showing, scene)
    more, stage = timed(Stage, scene, showing, Style())
    steps |= {"Reading the scene": [seconds], "Its objects": [more], "Loading": loading(stage.renderer)}
    light = replace(
        showing.light, pages=[{name: page[name] for name in page} for page in showing.light.pages]
    )
    seconds, _ = timed(stage.take, scene, replace(showing, light=light), ())
    steps["New light"] = [seconds, *loading(stage.renderer)]
    seconds, actors = timed(lambda: table(stage.cast.table(scene, scene.objects)))
    steps["A moved object"] = [seconds]
    for name, times in steps.items():
        print(f"  {name}: longest step {max(times):.3f} s, in all {sum(times):.2f} s")
    # With nothing in sight, what is left is the work of submitting the draws.
    frame, away = Frame((4, 4)), Eye(Matrix.Translation((0, 0, 1e9)), Matrix.Identity(4))
    frames = [timed(stage.renderer.draw, frame, away, actors)[0] for _ in range(5)]
    print(f"  A frame: {stage.renderer.draw_count} draws, {1000 * min(frames):.1f} ms")
    return max(map(max, steps.values())) <= LONGEST_FREEZE


def crowd(count):
    """Separate objects, each with a mesh of its own, in ten materials."""
    import scenes

    scenes.reset()
    scenes.sky()
    materials = [scenes.diffuse(grey) for grey in np.linspace(0.1, 0.9, 10)]
    for k in range(count):
        scenes.box(size=0.5, material=materials[k % 10], location=(k % 100, k // 100, 0))


def scatter(count):
    """Tufts of eight triangles, instanced by Geometry Nodes."""
    import scenes

    scenes.reset()
    scenes.sky()
    tuft = scenes.plane("Tuft", 0.1, cuts=2, into=scenes.collection("Kit", in_scene=False))
    scenes.scatter(scenes.plane("Field", 50, cuts=round(count**0.5) - 1), tuft)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--scene", type=Path)
    what.add_argument("--objects", type=int, default=5000, help="so many separate objects")
    what.add_argument("--tufts", type=int, help="a scatter of so many copies")
    arguments = parser.parse_args()
    if arguments.scene:
        open_scene(arguments.scene)
    elif arguments.tufts:
        scatter(arguments.tufts)
    else:
        crowd(arguments.objects)
    scene = prelight.prepare()
    if not has_bake(scene):
        prelight.bake(quality="draft", bounces=0, texel_size=None if arguments.scene else 0.25)
    gpu.init()
    print(f"{len(scene.objects):,} objects, on {gpu.platform.renderer_get()}")
    print(f"No step over {LONGEST_FREEZE} s: {'reached' if measure(scene) else 'missed'}")


if __name__ == "__main__":
    main()
