"""The command's own costs, and how a farm scales.

usage: python benchmarks/batch.py [start] [farm] [--size S] [--page-size N] [--quality Q]

start: a small scene from start to exit (target: 1 s over Blender's own start), and skipping it (target: 2 s).
farm:  the town on one and on two workers of one thread (target: 1.7 times as fast), what each worker
       repeats, and what crosses the network.
"""

import argparse
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import batches
import prelight
import scenes
import town
from clusters import Cluster
from prelight import sync
from prelight.core import stages
from prelight.core.level import LevelPainter, level_of
from prelight.core.progress import Progress
from prelight.core.solver import Solver


def least_seconds(*command):
    return min(measuring.timed(subprocess.run, command, check=True, capture_output=True)[0] for _ in range(3))


def measure_start(_):
    scenes.reset()
    scenes.sky()
    scenes.plane()
    scenes.box(size=0.5)
    bake = *batches.COMMAND, batches.save("small.blend"), "--texel-size", "0.05"
    print(f"Blender's start: {least_seconds(sys.executable, '-c', 'import bpy'):.2f} s")
    print(f"A small scene: {least_seconds(*bake, '--force'):.2f} s")
    print(f"Skipping it: {least_seconds(*bake):.2f} s")


def measure_parts(options):
    scene = prelight.prepare()
    given = {"texel_size": town.TEXEL_SIZE, "page_size": options.page_size, "quality": options.quality}
    settings = sync.read_settings(scene, **given)
    solver = Solver(sync.read_scene(scene, settings), settings, Progress())
    level = level_of(solver, stages.lay(solver).lightmaps.layout)
    building, painter = measuring.timed(LevelPainter, level, 1, "")
    repeated = building + measuring.timed(painter.light, "")[0]
    seconds, painted = measuring.timed(painter.paint, "", 0)
    pixels = painted.maps["light"].size // 4
    print(f"To each worker: {len(pickle.dumps(level)) / 1e6:.1f} MB. Each repeats {repeated:.2f} s.")
    print(
        f"A page of {pixels:,} pixels: {seconds:.2f} s, {len(pickle.dumps(painted)) / pixels:.1f} bytes each"
    )


def measure_farm(options):
    town.build(options.size)
    scene = batches.save("town.blend")
    flags = "--page-size", str(options.page_size), "--quality", options.quality
    measure_parts(options)
    times = []
    with Cluster(Path.cwd()) as cluster:
        for count in (1, 2):
            cluster.add_workers(1)
            seconds, report = town.bake(scene, f"on{count}", *flags, "--scheduler", cluster.address)
            times.append(seconds)
            print(f"On {count}: {seconds:.1f} s\n{measuring.describe_stages(report)}", flush=True)
    is_same = batches.lightmaps("on1") == batches.lightmaps("on2")
    print(f"== {times[0] / times[1]:.2f} times as fast, with {'the same' if is_same else 'OTHER'} pixels")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    known = {"start": measure_start, "farm": measure_farm}
    parser.add_argument("names", nargs="*", help="by default all")
    parser.add_argument("--size", type=float, default=0.01, help="of the town")
    parser.add_argument("--page-size", type=int, default=256)
    parser.add_argument("--quality", default="default")
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(prelight.__file__).absolute().parents[1])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.names or known:
            known[name](options)


if __name__ == "__main__":
    main()
