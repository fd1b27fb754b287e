"""The artist's loop: how soon a bake shows, follows an edit, stops, and redoes one prop.

usage: python benchmarks/loop.py [SCENE] [--only bake stop edit lamps prop]

Without a scene it takes the example courtyard. A scene without a sun gets one, and a sky. This thread stands
in for the window: it does what the add-on's timers do, and its longest pause counts as a freeze. A picture
counts once all of it is ready for the viewport; drawing it is left out.
"""

import argparse
import re
import time
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import numpy as np
import prelight
import scenes
from prelight import api, live, sync

TICK_SECONDS = 0.01


def load(options):
    measuring.open_scene(options.scene) if options.scene else courtyard.build()
    scene = prelight.prepare()
    scene.prelight.quality, scene.prelight.threads = options.quality, options.threads
    if options.role:
        prelight.set_role([each for each in scene.objects if each.type == "MESH"], options.role)
    if not suns(scene):
        scenes.lamp("SUN", rotation=(0.25, 0.3, 0), energy=12, angle=0.01)
        scenes.sky((0.6, 0.8, 1.2), 1.5)
    bpy.context.view_layer.update()
    return scene


def suns(scene):
    return [each for each in scene.objects if each.type == "LIGHT" and each.data.type == "SUN"]


def bounds(scene):
    meshes = (each for each in scene.objects if each.type == "MESH")
    corners = np.array(
        [np.array(each.matrix_world)[:3] @ (*corner, 1) for each in meshes for corner in each.bound_box]
    )
    return corners.min(axis=0), corners.max(axis=0)


def tell(what, figure, target):
    print(f"== {what}: {figure} (target: {target})", flush=True)


def ticks(scene, baking):
    while not baking.is_done:
        baking.advance(scene)
        yield
        time.sleep(TICK_SECONDS)


def bake(options):
    scene = load(options)
    start, processor, first, moments, forecasts = time.perf_counter(), time.process_time(), None, [], []
    baking = api.Baking(scene, sync.read_settings(scene), preview=True)
    for _ in ticks(scene, baking):
        moments.append((time.perf_counter() - start, baking.progress.stage_name))
        if baking.canvas.picture and baking.progress.stage_name != "Sketching" and not first:
            first = moments[-1][0], time.process_time() - processor
        if left := re.search(r"(\d+):(\d+) left", baking.status()):
            forecasts.append((moments[-1][0], 60 * int(left[1]) + int(left[2])))
    report = baking.store(scene)
    end = time.perf_counter() - start
    print(f"{report}\n{measuring.describe_stages(report)}")
    tell(
        "Bake to a first picture",
        "{:.2f} s, and {:.2f} s of processor time".format(*first or (end, 0)),
        "3 s",
    )
    times, stages = zip(*moments, (end, "Storing"), strict=True)
    pauses = np.diff([0, *times])
    tell("Longest freeze", f"{pauses.max():.3f} s, in {stages[pauses.argmax()]}", "0.25 s")
    if forecasts:
        errors = np.abs([moment + left - end for moment, left in forecasts])
        print(
            f"  the time left was off by {errors.mean():.1f} s on average, and {errors.max():.1f} s at worst"
        )
    return report


def stop(options):
    """In the middle of each stage, and near both ends of the longest."""
    seconds = prelight.bake(scene=load(options)).seconds
    longest = max(seconds, key=seconds.get)
    cases = [(name, spent / 2) for name, spent in seconds.items() if name != "Storing"]
    delays = {}
    for name, after in [
        *cases,
        ("Sketching", 0.3),
        *((longest, share * seconds[longest]) for share in (0.04, 0.96)),
    ]:
        scene = load(options)
        baking, since = api.Baking(scene, sync.read_settings(scene), preview=True), None
        for _ in ticks(scene, baking):
            since = since or (baking.progress.stage_name == name and time.perf_counter())
            if since and time.perf_counter() - since >= after:
                delays[f"{name} at {after:.1f} s"] = measuring.timed(baking.stop)[0]
    print("  " + ", ".join(f"{name.lower()} {delay:.3f}" for name, delay in delays.items()))
    tell("Esc to stopped", f"{max(delays.values()):.3f} s at worst", "0.5 s")


def follow(scene, running, what, change, target="1 s"):
    """From the converged picture to the first that shows the change."""
    before, start, processor = running.canvas.picture, time.perf_counter(), time.process_time()
    change()
    bpy.context.view_layer.update()
    while not running.is_due(scene):
        time.sleep(TICK_SECONDS)
    running.refresh(scene)
    while running.progress.stage_name in ("", "Sketching") and not running.is_done:
        time.sleep(TICK_SECONDS)
    shown, processor = time.perf_counter() - start, time.process_time() - processor
    running.wait()
    assert running.is_up_to_date and running.canvas.picture is not before, running.fault
    converged = time.perf_counter() - start
    tell(
        what,
        f"{shown:.2f} s, and {processor:.2f} s of processor time; converged in {converged:.1f} s",
        target,
    )


def go_live(scene):
    running = live.start(scene)
    running.refresh(scene)
    running.wait()
    return running


def edit(options):
    scene = load(options)
    running, sun = go_live(scene), suns(scene)[0]
    follow(scene, running, "Turning the sun", lambda: sun.rotation_euler.rotate_axis("X", 0.2))
    follow(scene, running, "Another sky", lambda: scenes.sky((1, 0.5, 0.2)))
    materials = running.canvas.picture.snapshot.materials
    opaque = (each.name for each in materials if not any((*each.transmit.factor, *each.translucency.factor)))
    material = next(bpy.data.materials[name] for name in opaque if name in bpy.data.materials)

    def paint():
        scenes.shade(material, lambda tree: scenes.node(tree, "BsdfDiffuse", {"Color": (0.8, 0.1, 0.1)}))

    follow(scene, running, "Another material", paint)
    live.stop()


def lamps(options):
    scene = load(options)
    for sun in suns(scene):
        bpy.data.objects.remove(sun)
    scene.world = None
    (low, high), random = bounds(scene), np.random.default_rng(0)
    places = low + (high - low) * random.uniform((0.1, 0.25, 0.15), (0.9, 0.75, 0.6), (200, 3))
    many = [scenes.lamp("POINT", place, energy=10, color=random.uniform(0.3, 1, 3)) for place in places]
    running = go_live(scene)
    follow(scene, running, "Moving one of 200 lamps", lambda: setattr(many[0], "location", places[0] + 0.5))
    follow(scene, running, "Deleting one", lambda: bpy.data.objects.remove(many[1]))
    live.stop()


def prop(options):
    scene = load(options)
    low, high = bounds(scene)
    size = (high - low).max() / 30
    ball = scenes.sphere(
        "Prop", size / 2, scenes.diffuse(), 32, location=low + (high - low) * (0.5, 0.5, 0.15)
    )
    whole = measuring.timed(prelight.bake)[0]
    ball.location.x += size
    seconds, report = measuring.timed(prelight.bake, only=[ball])
    print(measuring.describe_stages(report))
    tell("Rebake of a moved prop", f"{seconds:.2f} s, {seconds / whole:.2f} of the full {whole:.1f} s", "0.2")


def main():
    known = {measure.__name__: measure for measure in (bake, stop, edit, lamps, prop)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", type=Path)
    parser.add_argument("--only", nargs="+", choices=known, default=list(known))
    parser.add_argument("--role", choices=("lightmap", "vertex"), help="for every mesh")
    measuring.add_bake_options(parser)
    options = parser.parse_args()
    for name in options.only:
        known[name](options)


if __name__ == "__main__":
    main()
