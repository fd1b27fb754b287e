"""A generated town, and its bake through the command.

usage: python benchmarks/town.py [--size S] [--save FILE.blend] [--only-save] [further flags of prelight bake]

At size 1 it has 500 blocks, each with a house of its own shape, 18 props and a street lamp: 5 million
triangles, 10,000 objects, 500 lamps and about 100 million texels. All four grow with the size.
Targets at size 1, on two cores: 30 minutes and 6 GB.
"""

import argparse
import math
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import numpy as np
import scenes
from prelight.output.report import Report

BLOCKS, BLOCK_METRES = 500, 16
TEXEL_SIZE = 0.07
# How many of each stand in a block, their sides and rings, and their profile as heights and radii.
PROPS = {
    "Tree": (4, 24, 16, [(0, 0.2), (1.8, 0.15), (2.1, 0.9), (3, 1.1), (4, 0.6), (4.4, 0)]),
    "Barrel": (6, 20, 8, [(0, 0.3), (0.45, 0.38), (0.9, 0.3), (0.91, 0)]),
    "Bollard": (8, 16, 10, [(0, 0.12), (0.7, 0.08), (0.8, 0.13), (0.95, 0)]),
}


def grid_faces(rows, columns):
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return first + np.array([0, 1, columns + 1, columns])


def mesh_of(name, grids, material, is_smooth=False):
    """From grids of (rows, columns, 3) points. Seen from the front, columns run right and rows run up."""
    starts = np.cumsum([0, *(grid.size // 3 for grid in grids)])
    faces = np.concatenate([grid_faces(*grid.shape[:2]) + starts[k] for k, grid in enumerate(grids)])
    points = np.concatenate([grid.reshape(-1, 3) for grid in grids])
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(points.tolist(), [], faces.tolist(), shade_flat=not is_smooth)
    mesh.materials.append(material)
    return mesh


def prop_mesh(name, sides, rings, profile, material):
    steps = np.linspace(0, len(profile) - 1, rings + 1)
    heights, radii = (np.interp(steps, range(len(profile)), each)[:, None] for each in np.transpose(profile))
    angles = 2 * math.pi * (np.arange(sides + 1) % sides) / sides
    grid = np.stack(np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights), axis=-1)
    return mesh_of(name, [grid], material, is_smooth=True)


def wall(half_width, height, bays, floors):
    """In the plane y = 0, facing -y, with a recessed window in each bay of each floor."""

    def cuts(count, start, end):
        steps = np.append(np.add.outer(range(count), [0, 0.25, 0.27, 0.73, 0.75]), count)
        return start + (end - start) * steps / count, np.isin(np.arange(len(steps)) % 5, (2, 3))

    (x, in_bay), (z, in_floor) = cuts(bays, -half_width, half_width), cuts(floors, 0, height)
    return np.stack(np.broadcast_arrays(x, 0.2 * np.outer(in_floor, in_bay), z[:, None]), axis=-1)


def house_mesh(random, material):
    halves, floors = random.uniform(4, 5, 2), int(random.integers(3, 5))
    height, grids = floors * random.uniform(2.7, 3.1), []
    for side in range(4):
        cos, sin = np.round([math.cos(side * math.pi / 2), math.sin(side * math.pi / 2)])
        half_width, half_depth = halves[side % 2], halves[1 - side % 2]
        facade = wall(half_width, height, 5, floors) - (0, half_depth, 0)
        roof = np.linspace(facade[-1], (0, 0, height + 2.5) + (facade[-1] - (0, 0, height)) * 0.001, 3)
        grids += [each @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) for each in (facade, roof)]
    return mesh_of("House", grids, material)


def build(size):
    scenes.reset()
    random, blocks = np.random.default_rng(0), max(1, round(BLOCKS * size))
    paints = [scenes.diffuse(tuple(colour)) for colour in random.uniform(0.25, 0.75, (12, 3))]
    props = {name: prop_mesh(name, *shape, paints[k]) for k, (name, (_, *shape)) in enumerate(PROPS.items())}
    kinds = [name for name, (count, *_) in PROPS.items() for _ in range(count)]
    edge = np.linspace(-BLOCK_METRES / 2, BLOCK_METRES / 2, 5)
    paving = mesh_of("Paving", [np.stack(np.broadcast_arrays(edge, edge[:, None], 0), axis=-1)], paints[3])
    scenes.sky((0.2, 0.3, 0.5), 0.3)
    scenes.lamp("SUN", rotation=(1.2, 0, 0.6), energy=1.5, color=(1, 0.8, 0.6))
    for block in range(blocks):
        centre = BLOCK_METRES * np.array([*divmod(block, math.ceil(blocks**0.5)), 0])
        scenes.place(f"Paving {block}", paving, centre)
        scenes.place(f"House {block}", house_mesh(random, paints[4 + block % 8]), centre)
        for number, name in enumerate(random.permutation(kinds)):
            angle = 2 * math.pi * (number + random.uniform(-0.2, 0.2)) / len(kinds)
            along = np.array([math.cos(angle), math.sin(angle), 0])
            place = centre + 6.6 * along / abs(along).max()
            scenes.place(f"{name} {block} {number}", props[name], place, (0, 0, angle))
        lamp = {"energy": 300, "shadow_soft_size": 0.1, "color": (1, random.uniform(0.6, 0.9), 0.5)}
        scenes.lamp("POINT", np.add(centre, (7.8, 7.8, 5)), **lamp)


def describe_scene():
    placed = [each.data for each in bpy.data.objects if each.type == "MESH"]
    triangles = {mesh: 2 * len(mesh.polygons) for mesh in set(placed)}
    return (
        f"{sum(map(triangles.get, placed)):,} triangles ({sum(triangles.values()):,} unique), "
        f"{len(placed):,} objects, {len(bpy.data.lights):,} lamps"
    )


def bake(scene, out, *flags):
    """The command's wall seconds, and its report."""
    command = [sys.executable, "-m", "prelight", "bake", scene, "--out", out, "--force"]
    seconds, _ = measuring.timed(
        subprocess.run, [*command, "--texel-size", str(TEXEL_SIZE), *flags], check=True
    )
    return seconds, Report.from_json(Path(out, "report.json").read_text())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--size", type=float, default=1)
    parser.add_argument("--save", type=Path, help="keep the town in this file")
    parser.add_argument("--only-save", action="store_true", help="and do not bake it")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        scene = (options.save or Path(folder, "town.blend")).absolute()
        build(options.size)
        print(describe_scene(), flush=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(scene))
        scenes.reset()
        if not options.only_save:
            seconds, report = bake(scene, Path(folder, "export"), *flags)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
            pixels = sum(map(math.prod, report.pages))
            print(f"{seconds:.1f} s from start to exit, {peak / 1e9:.2f} GB, {pixels:,} pixels")
            print(measuring.describe_stages(report))


if __name__ == "__main__":
    main()
