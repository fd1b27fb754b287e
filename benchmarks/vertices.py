"""Vertex light beside Cycles' bake to a colour attribute, and the time that a field of grass takes.

usage: python benchmarks/vertices.py [SCENE ...] [--inside] [--points N] [--quality Q] [--threads N]
       python benchmarks/vertices.py --tufts 50000

With no scene it builds the example courtyard. Both bakers get one joined mesh without bump maps. Light is
interpolated to points on the open surface, by area, or with --inside to those seen from within the scene.

Error is against converged Cycles at those points. One sample at each vertex keeps an error however long it
runs, so speed is compared at equal noise: each baker against a second run of its own. Cycles' noise is
measured at the points' vertices alone, with all the corners that share one. Its time is that of a few samples
on the whole mesh, scaled up.
"""

import argparse
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import meter
import numpy as np
import prelight
import race
import scenes
from mathutils.bvhtree import BVHTree
from vertex_lights import VertexLit, tuft

BOUNCES = race.BOUNCES
TIMED_SAMPLES = (1, 4)


def points_by_area(level, corners, normals, count):
    """Triangles, and the weights of their corners."""
    random = np.random.default_rng(0)
    areas = np.linalg.norm(np.cross(*np.diff(corners, axis=1).swapaxes(0, 1)), axis=1)
    found = []
    for triangle in random.choice(len(areas), 20 * count, p=areas / areas.sum()):
        weights = random.dirichlet((1, 1, 1))
        if len(found) < count and race.is_in_the_open(
            level, weights @ corners[triangle], weights @ normals[triangle], random
        ):
            found.append((triangle, weights))
    return map(np.array, zip(*found, strict=True))


def points_in_view(corners, count):
    """The same, for fronts that are seen from the middle of the scene's lower half."""
    random = np.random.default_rng(0)
    tree = BVHTree.FromPolygons(
        corners.reshape(-1, 3).tolist(), np.arange(corners.size // 3).reshape(-1, 3).tolist()
    )
    low, size = corners.min(axis=(0, 1)), np.ptp(corners, axis=(0, 1))
    found = []
    for _ in range(50 * count):
        eye, way = low + size * random.uniform((0.25, 0.25, 0.15), (0.75, 0.75, 0.5)), random.normal(size=3)
        point, normal, triangle, _ = tree.ray_cast(eye, way)
        if len(found) < count and point is not None and normal.dot(way) < 0:
            first, *others = corners[triangle]
            weights = np.linalg.lstsq((others - first).T, np.array(point) - first, rcond=None)[0]
            found.append((triangle, (1 - weights.sum(), *weights)))
    return map(np.array, zip(*found, strict=True))


def errors(values, truth):
    """As a share of each point's brightness. Points in the dark count as dim ones."""
    brightness = truth @ meter.BRIGHTNESS
    floor = 0.1 * np.median(brightness[brightness > 1e-4 * brightness.mean()])
    return np.abs(values - truth) @ meter.BRIGHTNESS / (brightness + floor)


def noise(first, second):
    """Of one run, from two."""
    return 2**0.5 * errors(first, (first + second) / 2).mean()


def bake(options):
    settings = {"quality": options.quality, "threads": options.threads, "bounces": BOUNCES}
    seconds, report = measuring.timed(prelight.bake, **settings)
    stages = ", ".join(f"{stage.lower()} {spent:.2f}" for stage, spent in report.seconds.items())
    return seconds, f"{seconds:.1f} s, {report.rays / 1e6:.0f} million rays ({stages})"


def bake_again(name, options):
    """A speck that comes before the level renumbers its triangles, and so gives them other random numbers."""
    speck = scenes.plane("!", 1e-4, location=bpy.data.objects[name].data.vertices[0].co)
    prelight.set_role(speck, "shadow_only")
    bake(options)
    return VertexLit().flat(name)


def time_cycles(level, threads):
    """Seconds before the first sample, and for each."""
    render, layers = bpy.context.scene.render, level.data.color_attributes
    render.threads_mode, render.threads = "FIXED", threads
    layers.active_color = layers.new("Cycles", "FLOAT_COLOR", "POINT")
    meter.select_only(level)
    seconds = []
    for samples in TIMED_SAMPLES:
        meter.set_up_cycles(samples, BOUNCES)
        seconds.append(measuring.timed(bpy.ops.object.bake, target="VERTEX_COLORS", **meter.LIGHT_PASS)[0])
    return np.polyfit(TIMED_SAMPLES, seconds, 1)[::-1]


def cycles_at_vertices(corners, normals, sharing, samples, seed):
    """Each corner gets the samples of all the corners that share its vertex."""
    owners = np.repeat(np.arange(sharing.size), sharing.ravel())
    spots = (each.reshape(-1, 3)[owners] for each in (corners, normals))
    sums = np.zeros((sharing.size, 3))
    np.add.at(sums, owners, meter.read(*spots, samples, BOUNCES, seed=seed))
    return sums.reshape(-1, 3, 3) / sharing[..., None]


def compare(title, options):
    name = race.prepare_level(0, keeps_uvs=True)
    level = bpy.data.objects[name]
    prelight.set_role(level, "vertex")
    seconds, described = bake(options)
    lit = VertexLit()
    corners, normals, vertices = lit.corners(name), lit.normals(name), lit.mesh(name).triangles
    print(f"{title}: {len(corners):,} triangles, {len(lit.light.values):,} rows\n  Prelight: {described}")
    triangles, weights = (
        points_in_view(corners, options.points)
        if options.inside
        else points_by_area(level, corners, normals, options.points)
    )

    def at_points(values):
        return np.einsum("nc,ncx->nx", weights, values)

    ours = [at_points(flat[triangles]) for flat in (lit.flat(name), bake_again(name, options))]
    prelight.clear()
    corners, normals, sharing = (
        corners[triangles],
        normals[triangles],
        np.bincount(vertices.ravel())[vertices[triangles]],
    )
    truth = meter.read(at_points(corners), at_points(normals), options.truth_samples, BOUNCES)
    one_sample = meter.read(
        corners.reshape(-1, 3), normals.reshape(-1, 3), options.truth_samples // 2, BOUNCES
    )
    fitted, sampled = (errors(values, truth) for values in (ours[0], at_points(one_sample.reshape(-1, 3, 3))))
    for label, measure in (
        ("mean", np.mean),
        ("mean, each up to 1", lambda e: e.clip(0, 1).mean()),
        ("median", np.median),
    ):
        print(
            f"  error, {label}: {measure(fitted):.1%}, or {measure(fitted) / measure(sampled):.2f} of the "
            f"{measure(sampled):.1%} of one converged sample at each vertex"
        )
    print(f"  bias: {ours[0].mean() / truth.mean() - 1:+.1%}", flush=True)

    theirs = [
        at_points(cycles_at_vertices(corners, normals, sharing, options.samples, seed)) for seed in (1, 2)
    ]
    needed = options.samples * (noise(*theirs) / noise(*ours)) ** 2
    start, each = time_cycles(level, options.threads)
    print(
        f"  noise: {noise(*ours):.2%}; Cycles has {noise(*theirs):.2%} at {options.samples} samples, "
        f"and takes {start:.1f} s and {each:.2f} s a sample\n  at equal noise: {needed:.0f} samples, "
        f"{(start + each * needed) / seconds:.0f}x, extrapolated"
    )


def bake_a_field(options):
    scenes.reset()
    scenes.sky(1)
    scenes.lamp("SUN", rotation=(0.8, 0, 0.5), energy=4)
    side = round(options.tufts**0.5)
    scenes.plane("Ground", side / 5)
    scenes.scatter(scenes.plane("Field", side / 5, cuts=side - 1), tuft(blades=12))
    print(f"{side**2:,} tufts of 12 blades on lightmapped ground: {bake(options)[1]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, help=".blend, glTF or OBJ, with its own light")
    measuring.add_bake_options(parser)
    parser.add_argument("--inside", action="store_true", help="judge what is seen from within the scene")
    parser.add_argument("--points", type=int, default=600, help="how many the truth is found for")
    parser.add_argument("--truth-samples", type=int, default=3072, help="for each of those")
    parser.add_argument("--samples", type=int, default=192, help="at which Cycles' noise is measured")
    parser.add_argument("--tufts", type=int, help="time a field of so many instead")
    options = parser.parse_args()
    if options.tufts:
        return bake_a_field(options)
    for path in options.scenes or [None]:
        measuring.open_scene(path.resolve()) if path else courtyard.build()
        compare(path.stem if path else "courtyard", options)


if __name__ == "__main__":
    main()
