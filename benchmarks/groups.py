"""Light groups: the time to bake and to switch them, their memory, and whether they add up.

usage: python benchmarks/groups.py [SCENE] [--role lightmap|vertex] [--groups N] [--texel-size M]

The scene's own lamps and world give way to point lamps on two storeys, each in a group of its own, under a
dim sky. Without SCENE it is a hall of columns. "One group" has the same lamps, all in one.
"""

import argparse
import time
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import numpy as np
import prelight
import scenes
from prelight import api
from prelight.core.groups import Mixer, array_at, linear_places

COLOURS = ((1, 0.6, 0.3), (0.4, 0.6, 1), (1, 1, 1))


def build_hall():
    scenes.reset()
    scenes.box("Hall", 1, inward=True, location=(0, 0, 6), scale=(30, 18, 12))
    scenes.box("Gallery", 1, location=(0, 0, 4), scale=(30, 12, 0.3))
    for x in np.linspace(-12, 12, 9):
        for y in (-5, 0, 5):
            scenes.sphere("Column", 0.5, segments=32, location=(x, y, 6), scale=(1, 1, 12))


def add_lamps(count):
    bpy.data.batch_remove([each for each in bpy.context.scene.objects if each.type == "LIGHT"])
    bpy.context.view_layer.update()
    meshes = [each for each in bpy.context.scene.objects if each.type == "MESH"]
    corners = np.array(
        [np.c_[each.bound_box, np.ones(8)] @ np.transpose(each.matrix_world) for each in meshes]
    )
    low, high = corners.min(axis=(0, 1))[:3], corners.max(axis=(0, 1))[:3]
    scenes.sky(0.02)
    shares = [
        (0.15 + 0.7 * (k // 4 + 0.5) / -(-count // 4), (0.29, 0.69)[k % 2], (0.22, 0.56)[k // 2 % 2])
        for k in range(count)
    ]
    return meshes, [
        scenes.lamp(
            "POINT", low + (high - low) * share, energy=60, shadow_soft_size=0.1, color=COLOURS[k % 3]
        )
        for k, share in enumerate(shares)
    ]


def bake(title, lamps, group_of, **settings):
    for number, lamp in enumerate(lamps):
        lamp.lightgroup = group_of(number)
    start = time.process_time()
    seconds, report = measuring.timed(prelight.bake, **settings)
    spent = time.process_time() - start
    print(f"{title}: {seconds:.1f} s, {spent:.1f} CPU s, {report.rays / 1e6:.0f} million rays", flush=True)
    return api.read_bake(bpy.context.scene, "bake").light


def values(light):
    return np.concatenate([array_at(light, place)[..., :3].ravel() for place in linear_places(light)])


def switching_seconds(light):
    """For each group: until the values are ready, in a mixer that a view has read once."""
    mixer = Mixer(light)
    values(mixer.mix({})[0])
    gains = {}
    for name in light.groups.names:
        gains[name] = 0
        yield measuring.timed(mixer.mix, gains)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", type=Path)
    parser.add_argument("--role", choices=("lightmap", "vertex"), default="lightmap")
    parser.add_argument("--groups", type=int, default=32)
    parser.add_argument("--texel-size", type=float, default=0.1)
    measuring.add_bake_options(parser)
    options = parser.parse_args()
    if options.scene:
        measuring.open_scene(options.scene)
    else:
        build_hall()
    meshes, lamps = add_lamps(options.groups)
    prelight.set_role(meshes, options.role)
    settings = {"quality": options.quality, "threads": options.threads, "texel_size": options.texel_size}

    plain = values(bake("No groups", lamps, lambda _: "", **settings))
    one = bake("One group", lamps, lambda _: "All", lock_layout=True, **settings)
    many = bake(f"{len(lamps)} groups", lamps, lambda k: f"Lamp {k}", lock_layout=True, **settings)

    for title, light in (("One group", one), (f"{len(lamps)} groups", many)):
        total = sum(values(light.alone(name)) for name in ("", *light.groups.names))
        difference = np.abs(total - plain).sum() / plain.sum()
        print(
            f"{title}: {light.groups.nbytes / 1e6:.1f} MB; "
            f"their sum is {total.sum() / plain.sum():.3f} of a plain bake, and differs by {difference:.1%}"
        )
    print(
        f"Memory of the groups: {many.groups.nbytes / one.groups.nbytes:.2f} times one's (target: 4 or less)"
    )
    times = [seconds * 1e3 for seconds in switching_seconds(many)]
    print(f"Switching: {np.median(times):.1f} ms, at worst {max(times):.1f} ms (target: 20 or less)")


if __name__ == "__main__":
    main()
