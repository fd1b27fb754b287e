"""The light field: its time, its error beside Cycles, leaks, jumps, look-ups and the overlay.

usage: python benchmarks/probes.py [SCENE] [--spacing M] [--only PART ...] [--keep-uvs]

With no scene it builds the example courtyard. Light is judged without the direct sun, at random points in the
open with random normals. The truth is converged Cycles.
"""

import argparse
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import fields
import meter
import numpy as np
import prelight
import scenes
from prelight import sync
from prelight.core import stages
from prelight.core.field_bake import light_field, place_field, trace_probes
from prelight.core.field_plan import plan_field
from prelight.core.light_field import CORNERS, CUBE, TRACED, LightField
from prelight.core.progress import Progress
from prelight.core.results import Light
from prelight.core.solver import Solver

PARTS = ("field", "error", "cycles", "eevee", "look-ups", "overlay", "walls")
RANDOM = np.random.default_rng(0)


class Level:
    """The open scene, with its patches lit as a lightmap bake leaves them."""

    def __init__(self, options):
        self.options, scene = options, prelight.prepare()
        given = {"quality": options.quality, "threads": options.threads, "keep_uvs": options.keep_uvs}
        settings = sync.read_settings(scene, **given, page_size=options.size)
        snapshot = sync.read_scene(scene, settings)
        self.solver = solver = Solver(snapshot, settings, Progress())
        self.patch_seconds = measuring.timed(stages.place, solver, replace(stages.lay(solver), field=None))[0]
        self.plan = plan_field(snapshot, replace(settings, probe_spacing=options.spacing))
        self.seconds, self.field = measuring.timed(
            lambda: light_field(solver, place_field(solver, self.plan))
        )
        centre, halves = self.plan.boxes[0, 0, :3], self.plan.boxes[0, 1:, 3]
        self.low, self.high = centre - halves, centre + halves - (0, 0, 0.8 * options.spacing)
        scene.render.threads_mode, scene.render.threads = "FIXED", options.threads

    def trace(self, points):
        return trace_probes(self.solver, np.ascontiguousarray(points - self.solver.snapshot.origin, "f4"))

    @cached_property
    def spots(self):
        points = RANDOM.uniform(self.low, self.high, (5 * self.options.points, 3))
        probes = self.trace(points)
        is_open = (probes["back_share"] < 0.125) & (probes["values"][:, 0].sum(axis=1) > 1e-4)
        return points[is_open][: self.options.points], fields.directions(
            min(is_open.sum(), self.options.points)
        )

    def cycles(self, points, normals, samples, seed=0):
        """Seconds and light, less the direct sun, for which Cycles is not charged."""
        seconds, light = measuring.timed(meter.read, points, normals, samples, seed=seed)
        if (sun := self.solver.snapshot.sun) is None:
            return seconds, light
        name = self.solver.snapshot.lamps[sun].name
        # Without bounces, turning the sun off leaves just the direct light of the sky and the emitters.
        direct = meter.read(points, normals, samples, bounces=0, seed=seed)
        bpy.data.objects[name].hide_render = True
        rest = meter.read(points, normals, samples, bounces=0, seed=seed)
        bpy.data.objects[name].hide_render = False
        return seconds, light - direct + rest

    @cached_property
    def truth(self):
        return self.cycles(*self.spots, self.options.truth_samples)[1]


def errors(light, truth):
    """As shares of the true brightness, in which the darkest count as dim."""
    brightness = truth @ meter.BRIGHTNESS
    return np.abs(light - truth) @ meter.BRIGHTNESS / (brightness + 0.1 * np.median(brightness))


def summary(shares):
    return f"median {np.median(shares):.1%}, mean {shares.mean():.1%}"


def time_field(level):
    layout = level.field.layout
    print(
        f"Field: {level.seconds:.2f} s, after {level.patch_seconds:.2f} s for the patches; "
        f"{layout.traced_count:,} traced probes of {len(layout.positions):,}, {len(layout.cells):,} cells"
    )


def regular_grid(level, count, points, normals):
    """Trilinear between probes of the same quality, less those that are buried."""
    size = level.high - level.low
    steps = np.maximum(np.round(size / np.cbrt(size.prod() / count)), 2).astype(int)
    probes = level.trace(level.low + np.indices(steps).reshape(3, -1).T / (steps - 1) * size)
    alone = replace(level.field.layout, nodes=np.array([[-2, 0]], "i4"), corners=np.zeros((1, 8), "u4"))
    packed = LightField(alone, probes["values"], probes["sun_visibility"]).packed
    at = (points - level.low) / size * (steps - 1)
    corners = np.floor(at).astype(int)[:, None] + CORNERS
    numbers = np.ravel_multi_index(tuple(corners.T), steps).T
    weights = np.prod(1 - np.abs(at[:, None] - corners), axis=2) * (
        (probes["back_share"][numbers] < 0.25) + 1e-6
    )
    blends = np.einsum("pk,pk...->p...", weights / weights.sum(axis=1, keepdims=True), packed[numbers])
    rows = zip(blends.astype("f4"), normals.astype("f4"), strict=True)
    return np.vstack([alone.look_up([(0, 0, 0)], blend[None], normal[None]) for blend, normal in rows])


def measure_error(level):
    print(
        f"Error at {len(level.truth)} points: {summary(errors(level.field.light(*level.spots), level.truth))}"
    )
    for times in (1, 2, 4):
        light = regular_grid(level, times * level.field.layout.traced_count, *level.spots)
        print(f"  a regular grid of {times}x the traced probes: {summary(errors(light, level.truth))}")


def race_cycles(level):
    """Cycles measures the six faces of each probe's ambient cube, in one bake."""
    layout, field = level.field.layout, level.field
    is_lit = field.values[:, CUBE].mean(axis=(1, 2)) > 1e-4
    chosen = RANDOM.choice(np.flatnonzero((layout.states == TRACED) & is_lit), level.options.points // 6)

    def faces(probes):
        return (layout.low + layout.positions[probes]).repeat(6, axis=0), np.tile(
            fields.AXES, (len(probes), 1)
        )

    truth = level.cycles(*faces(chosen), level.options.truth_samples)[1]
    own = errors(field.values[chosen, CUBE].reshape(-1, 3), truth).mean()
    counts = (192, 768)
    theirs = [errors(level.cycles(*faces(chosen), samples, seed=1)[1], truth).mean() for samples in counts]
    samples = np.mean([count * (error / own) ** 2 for count, error in zip(counts, theirs, strict=True)])
    every = faces(np.arange(layout.traced_count))
    few, many = (measuring.timed(meter.read, *every, count)[0] for count in (3, 27))
    seconds = few + (many - few) * (samples - 3) / 24
    print(f"At the probes: mean error {own:.1%}")
    print(f"  Cycles, {counts[0]} and {counts[1]} samples a face: {theirs[0]:.1%} and {theirs[1]:.1%}")
    print(f"  equal, extrapolated: {samples:.0f} samples, {seconds:.0f} s, {seconds / level.seconds:.0f}x")


def time_eevee(level):
    import gpu

    gpu.init()
    bpy.context.scene.render.engine = "BLENDER_EEVEE"
    size = level.high - level.low
    volume = scenes.place(
        "Volume", bpy.data.lightprobes.new("Volume", "VOLUME"), level.low + size / 2, scale=size / 2
    )
    steps = np.round(size / np.cbrt(size.prod() / level.field.layout.traced_count)).astype(int).tolist()
    volume.data.resolution_x, volume.data.resolution_y, volume.data.resolution_z = steps
    seconds = measuring.timed(bpy.ops.object.lightprobe_cache_bake, subset="ALL")[0]
    print(f"EEVEE's volume of {steps} probes: {seconds:.1f} s on {gpu.platform.renderer_get()}")


def time_look_ups(level):
    points, normals = RANDOM.uniform(level.low, level.high, (2_000_000, 3)), fields.directions(2_000_000)
    seconds = min(measuring.timed(level.field.light, points, normals)[0] for _ in range(3))
    print(f"Look-ups at random points: {len(points) / seconds / 1e6:.1f} million a second")


def time_overlay(level):
    """The balls are out of range. Without a GPU their vertices are CPU time too, so a few are timed too."""
    for count in (100, 100_000):
        time_balls(level, count)


def time_balls(level, count):
    import views
    from prelight.viewport.frame import Frame
    from prelight.viewport.probes import Overlay, ProbePainter

    picks = RANDOM.integers(level.field.layout.traced_count, size=count)
    layout = replace(
        level.field.layout, positions=level.field.layout.positions[picks], states=np.zeros(count, "u1")
    )
    light = Light((), probes=LightField(layout, level.field.values[picks], level.field.sun_visibility[picks]))
    painter, frame, spent = ProbePainter(), Frame((64, 64)), []
    for _ in range(8):
        start = time.thread_time()
        painter.draw(frame, views.ABOVE, light, Overlay(balls="FIELD", range=1e-6))
        spent.append(1e3 * (time.thread_time() - start))
    print(f"Overlay of {count:,} probes: {spent[0]:.0f} ms at first, then {np.median(spent):.2f} ms a redraw")


def measure_walls(options):
    leaks = []
    for rotation in RANDOM.uniform(0, 3, (12, 3)):
        scenes.reset()
        fields.outdoors()
        fields.sealed_room(rotation=rotation)
        field = fields.bake(options.spacing, quality=options.quality)
        inside, outside = fields.on_both_sides(200_000, rotation)
        leaks.append(field.light(inside, inside).max() / field.light(outside, outside).mean())
    scenes.reset()
    fields.porch()
    field = fields.bake(options.spacing, quality=options.quality)
    lines = RANDOM.uniform((-5.5, -5.5, 0.05), (5.8, 5.5, 2.8), (200, 2, 3))
    jump = max(fields.largest_jump(field, *ends) for ends in lines)
    print(f"In 12 sealed rooms at random angles, up to 1 mm from the walls: {max(leaks):.3%} leaks")
    print(f"On 200 lines, in steps of 1 cm: jumps of at most {jump:.3%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", type=Path, help=".blend, glTF or OBJ, with its own light")
    measuring.add_bake_options(parser)
    parser.add_argument("--spacing", type=float, default=2.0)
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=[part for part in PARTS if part != "eevee"]
    )
    parser.add_argument("--size", type=int, default=1024, help="of a lightmap page, in texels")
    parser.add_argument("--keep-uvs", action="store_true", help="use the scene's UV layer Lightmap")
    parser.add_argument("--points", type=int, default=400, help="how many the truth is found for")
    parser.add_argument("--truth-samples", type=int, default=16384, help="for each of those")
    options = parser.parse_args()
    on_level = (time_field, measure_error, race_cycles, time_eevee, time_look_ups, time_overlay)
    if chosen := [run for part, run in zip(PARTS, on_level, strict=False) if part in options.only]:
        measuring.open_scene(options.scene.resolve()) if options.scene else courtyard.build()
        level = Level(options)
        for run in chosen:
            run(level)
    if "walls" in options.only:
        measure_walls(options)


if __name__ == "__main__":
    main()
