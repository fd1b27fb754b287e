"""How the time of a bake grows with objects, lamps, threads, texels and triangles.

usage: python benchmarks/scaling.py [objects] [lamps] [threads] [texels] [triangles] [--scale S]

Each pair of bakes differs in one thing. Times are wall seconds of a whole bake in a fresh file, the least of
several.
"""

import argparse

import measuring  # isort: skip  (it makes the tests' modules importable)
import numpy as np
import prelight
import scenes

AREA_OF_A_PROP = 0.8  # square metres of ground


def build(props, lamps=0, segments=12, is_joined=False):
    """A field of boulders, each a mesh of its own, under a sky. It has lamps, or else a sun."""
    scenes.reset()
    random, stone, side = np.random.default_rng(0), scenes.diffuse(0.6), (props * AREA_OF_A_PROP) ** 0.5
    scenes.sky(0.05 if lamps else 0.5)
    scenes.plane("Ground", side, stone, cuts=8)
    for x, y, *scale in random.uniform(
        (-side / 2, -side / 2, 1, 1, 1), (side / 2, side / 2, 2, 2, 3), (props, 5)
    ):
        scenes.sphere("Boulder", 0.15, stone, segments, location=(x, y, 0.1), scale=scale)
    for place in random.uniform((-side / 2, -side / 2, 1), (side / 2, side / 2, 3), (lamps, 3)):
        scenes.lamp("POINT", place, energy=10 * props / lamps, shadow_soft_size=0.05, color=random.random(3))
    if not lamps:
        scenes.lamp("SUN", rotation=(0.8, 0.3, 0), energy=3)
    if is_joined:
        measuring.join_scene()


def comparisons(scale):
    """By name: the target, then two bakes, each a title, the scene's arguments and the settings."""
    lamps, finer = max(11, round(1000 * scale)), {"texel_size": 0.05 / 10**0.5}
    few = max(2, round(200 * scale))
    return {
        "objects": ("1.5 or less", ("joined", {"is_joined": True}, {}), ("separate", {}, {})),
        "lamps": ("2 or less", ("10 lamps", {"lamps": 10}, {}), (f"{lamps} lamps", {"lamps": lamps}, {})),
        "threads": ("1.8 or more", ("2 threads", {}, {"threads": 2}), ("1 thread", {}, {"threads": 1})),
        "texels": ("10 or less", ("coarse", {"props": few}, {}), ("10 times as many", {"props": few}, finer)),
        "triangles": ("10 or less", ("coarse", {}, {}), ("10 times as many", {"segments": 36}, {})),
    }


def measure(title, scene, settings, options):
    runs = []
    for _ in range(options.repeats):
        build(**{"props": max(2, round(2000 * options.scale))} | scene)
        usual = {"texel_size": 0.05, "quality": options.quality, "threads": options.threads}
        runs.append(measuring.timed(prelight.bake, **usual | settings))
    seconds, report = min(runs, key=lambda run: run[0])
    print(f"{title}: {seconds:.2f} s\n{measuring.describe_stages(report)}", flush=True)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="the comparisons to run; by default all")
    measuring.add_bake_options(parser)
    parser.add_argument("--scale", type=float, default=1, help="1 gives 2,000 objects and 1,000 lamps")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    known = comparisons(options.scale)
    if unknown := set(options.names) - known.keys():
        parser.error(f"there is no comparison {unknown.pop()}; choose from {', '.join(known)}")
    for name in options.names or known:
        target, *bakes = known[name]
        first, second = (measure(f"{name}, {title}", *rest, options) for title, *rest in bakes)
        print(f"== {name}: {second / first:.2f} times the time (target: {target})\n")


if __name__ == "__main__":
    main()
