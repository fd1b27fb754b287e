"""Prelight beside Cycles at equal error, both timed in this run.

usage: python benchmarks/race.py [SCENE ...] [--quality Q] [--threads N] [--size N] [--keep-uvs]

With no scene it builds the example courtyard. Both bakers get one joined mesh without bump maps, and the same
finished layout. Prelight's time is a whole cold bake. Cycles pays for neither its margin nor its denoiser,
and is scored by the best of its raw page and two ways of denoising it. The truth is converged Cycles, on
a sample of the texels that lie in the open.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import cycles_pages
import meter
import numpy as np
import prelight
import scenes
from layouts import placed_triangles
from lightmaps import Lightmap
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.snapshot import UV_LAYER
from prelight.core.unwrap import lay_out
from prelight.output.report import peak_memory
from prelight.sync import read_scene

BOUNCES = 4
SPOTS = 32  # in each texel of the truth


def prepare_level(size, keeps_uvs):
    """Returns the name of the joined mesh."""
    level = measuring.join_scene()
    level.data.materials.append(None)
    for slot in level.material_slots:
        slot.material = slot.material or scenes.diffuse(0.8)
        # A lightmap holds the light on the smooth surface, but Cycles would bake the bumps into it.
        tree = scenes.tree_of(slot.material)
        for link in [link for link in tree.links if link.to_socket.name in ("Normal", "Displacement")]:
            tree.links.remove(link)
    if not keeps_uvs:
        settings = Settings(fit_pages=1, page_size=size)
        snapshot = read_scene(bpy.context.scene, settings)
        texels = placed_triangles(snapshot, lay_out(snapshot, settings, Progress()), 0)[3]
        uvs = np.zeros((len(level.data.loops), 2), np.float32)
        uvs[snapshot.meshes[0].corners] = texels / size
        layers = level.data.uv_layers
        (layers.get(UV_LAYER) or layers.new(name=UV_LAYER)).uv.foreach_set("vector", uvs.ravel())
    return level.name


def is_in_the_open(level, point, normal, random):
    """Inside a wall or under a crate, most rays meet back faces."""
    turns = random.normal(size=(16, 3))
    directions = normal + turns / np.linalg.norm(turns, axis=1, keepdims=True)
    hits = [level.ray_cast(point + 1e-3 * normal, direction)[2].dot(direction) for direction in directions]
    return sum(cosine > 0 for cosine in hits) <= 2


def sample_texels(level, lightmap, is_diffuse, count):
    """Open texels, each with spots on the triangle under its centre: the part of it that Cycles samples."""
    random = np.random.default_rng(0)
    normals = lightmap.snapshot.meshes[0].normals
    areas = np.abs(np.linalg.det(np.diff(lightmap.texels, axis=1)))
    offsets = np.column_stack([np.arange(SPOTS) + 0.5, np.arange(SPOTS) * 13 % SPOTS + 0.5]) / SPOTS - 0.5
    found = {}
    for triangle in random.choice(len(areas), 50 * count, p=areas / areas.sum()):
        corners = lightmap.texels[triangle]
        x, y = (random.dirichlet((1, 1, 1)) @ corners).astype(int)
        places = np.column_stack([np.vstack([(0, 0), offsets]) + np.add((x, y), 0.5), np.ones(SPOTS + 1)])
        weights = places @ np.linalg.inv(np.column_stack([corners, np.ones(3)]))
        is_inside = weights.min(axis=1) > 0
        if is_inside[0] and is_diffuse[y, x]:
            weights = np.resize(weights[1:] if is_inside.all() else weights[is_inside], (SPOTS, 3))
            spots = weights @ lightmap.corners[triangle], weights @ normals[triangle]
            if all(is_in_the_open(level, spots[0][k], spots[1][k], random) for k in (0, SPOTS // 2, -1)):
                found[y, x] = spots
        if len(found) == count:
            break
    return tuple(np.transpose(list(found))), *(
        np.concatenate(each) for each in zip(*found.values(), strict=True)
    )


@dataclass
class Truth:
    texels: tuple  # rows and columns
    halves: np.ndarray  # (2, n, 3) from independent samples

    def _deviation(self, differences):
        """The mean, as a share of each texel's brightness. Texels in the dark count as dim ones."""
        brightness = self.halves.mean(axis=0) @ meter.BRIGHTNESS
        return (
            np.abs(differences) @ meter.BRIGHTNESS / np.maximum(brightness, 0.1 * brightness.mean())
        ).mean()

    @property
    def noise(self):
        return self._deviation(self.halves[0] - self.halves[1]) / 2

    def error(self, page):
        """Less the truth's own noise, as far as it can be told apart from that."""
        apparent = self._deviation(page[self.texels] - self.halves.mean(axis=0))
        return max(apparent**2 - self.noise**2, (self.noise / 2) ** 2) ** 0.5

    def bias(self, page):
        return page[self.texels].mean() / self.halves.mean() - 1


def find_truth(level, lightmap, options):
    meter.set_up_cycles(1, BOUNCES)
    # Cycles bakes no light where a surface has no diffuse colour, as on metal.
    colours = cycles_pages.bake_page(level, options.size, type="DIFFUSE", pass_filter={"COLOR"})[1]
    texels, points, normals = sample_texels(level, lightmap, colours[..., :3].min(axis=2) > 0, options.texels)
    samples = options.truth_samples // (2 * SPOTS)
    halves = [meter.read(points, normals, samples, BOUNCES, lift=2e-4, seed=seed) for seed in (1, 2)]
    return Truth(texels, np.reshape(halves, (2, -1, SPOTS, 3)).mean(axis=2))


def run_cycles(level, truth, goal, options):
    """Seconds and error, with ever more samples until the error is `goal` or less."""
    meter.set_up_cycles(1, BOUNCES)
    normals = cycles_pages.bake_page(level, options.size, type="NORMAL", normal_space="OBJECT")[1]
    normals = 2 * cycles_pages.with_margin(normals) - 1
    runs, samples = [], 1
    while samples <= options.most_samples and (not runs or runs[-1][1] > goal):
        meter.set_up_cycles(samples, BOUNCES)
        seconds, pixels = cycles_pages.bake_page(level, options.size)
        raw = cycles_pages.with_margin(pixels)
        best = min(raw, cycles_pages.denoised(raw), cycles_pages.denoised(raw, normals), key=truth.error)
        runs.append((seconds, truth.error(best)))
        print(
            f"  Cycles, {samples} samples: {seconds:.1f} s, error {truth.error(best):.2%} "
            f"(raw {truth.error(raw):.2%}), bias {truth.bias(best):+.1%}",
            flush=True,
        )
        samples *= 4
    return runs


def verdict(runs, seconds, error):
    last_seconds, last_error = runs[-1]
    if last_error > error:
        # As if the error went on falling with the root of the time.
        estimate = last_seconds * (last_error / error) ** 2
        return f"over {last_seconds / seconds:.1f}x; about {estimate / seconds:.1f}x, extrapolated"
    if len(runs) == 1:
        return f"{last_seconds / seconds:.1f}x; Cycles needs only one sample"
    times, errors = np.log(runs[:-3:-1]).T
    return f"{np.exp(np.interp(np.log(error), errors, times)) / seconds:.1f}x"


def race(title, options):
    name = prepare_level(options.size, options.keep_uvs)
    with tempfile.TemporaryDirectory() as folder:
        # Loading a file drops Prelight's caches.
        bpy.ops.wm.save_as_mainfile(filepath=str(Path(folder, "level.blend")))
        measuring.open_scene(Path(folder, "level.blend"))
        peak_before = peak_memory()
        settings = {"quality": options.quality, "threads": options.threads, "page_size": options.size}
        seconds, report = measuring.timed(prelight.bake, keep_uvs=True, bounces=BOUNCES, **settings)
        level, lightmap = bpy.data.objects[name], Lightmap()
        print(f"{title}: {len(lightmap.corners):,} triangles\n{measuring.describe_stages(report)}")
        if peak_before:
            print(f"  peak memory: {report.peak_memory / 1e6:.0f} MB, from {peak_before / 1e6:.0f}")
        render = bpy.context.scene.render
        render.threads_mode, render.threads = "FIXED", options.threads
        truth = find_truth(level, lightmap, options)
        error, bias = truth.error(lightmap.pages[0]), truth.bias(lightmap.pages[0])
        print(f"  truth: {len(truth.texels[0])} texels, noise {truth.noise:.2%}")
        print(
            f"  Prelight, {options.quality}: {seconds:.1f} s, error {error:.2%}, bias {bias:+.1%}", flush=True
        )
        print(f"  at equal error: {verdict(run_cycles(level, truth, error, options), seconds, error)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, help=".blend, glTF or OBJ, with its own light")
    measuring.add_bake_options(parser)
    parser.add_argument("--size", type=int, default=1024, help="of the page, in texels")
    parser.add_argument("--keep-uvs", action="store_true", help=f"use the scene's UV layer {UV_LAYER}")
    parser.add_argument("--texels", type=int, default=800, help="how many the truth is found for")
    parser.add_argument("--truth-samples", type=int, default=16384, help="for each of those")
    parser.add_argument("--most-samples", type=int, default=256, help="that Cycles' page may take")
    options = parser.parse_args()
    for path in options.scenes or [None]:
        measuring.open_scene(path.resolve()) if path else courtyard.build()
        race(path.stem if path else "courtyard", options)


if __name__ == "__main__":
    main()
