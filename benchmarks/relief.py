"""MI's speed, its seam, and its error against Cycles on the truly displaced mesh. Needs bpy 5.3."""

import argparse
import os
import tempfile
from math import cos, radians, sin
from pathlib import Path

import bpy
import numpy as np
import prelight
from measuring import timed
from meter import set_up_cycles
from prelight.core.snapshot import digest
from prelight.output.images import read_image
from prelight.output.pages import decode_map, page_source, read_source
from prelight.output.reliefs import read_entries
from prelight.sync import open_image_io
from prelight.sync.resampling import resize
from prelight.viewport.offscreen import render_view
from stone_wall import (
    WAYS,
    add_camera,
    add_lamp,
    add_sky,
    add_sun,
    build_ground,
    build_real_wall,
    build_wall,
    render_with_cycles,
    stones,
)

SIZE, PROBED = 1024, 128  # the error is taken at PROBED x PROBED of the pixels
ALBEDO = 0.5
SECONDS, GROWTH, ERROR_SHARE = 3, 20, 0.5


def lamp(elevation, azimuth, watts=1000):
    """Five metres from the middle of the wall; the angles are from its plane, and from its U axis."""
    up, around = radians(elevation), radians(azimuth)
    add_lamp((1.5 + 5 * cos(up) * cos(around), -5 * sin(up), 1.5 + 5 * cos(up) * sin(around)), watts)


def all_three(azimuth):
    """Each gives the flat wall about a third of its light."""
    add_sky((0.4, 0.4, 0.4))
    lamp(20, azimuth, 650)
    add_sun(4)


# Each with the ground's albedo.
LIGHTINGS = {
    "sky, lamp at 20 from +U, bounce": (0.5, lambda: all_three(10)),
    "sky, lamp at 20 from -U, bounce": (0.5, lambda: all_three(170)),
    "sky": (0.1, lambda: add_sky((1, 1, 1))),
    "bounce": (0.5, lambda: add_sun(4)),
    "lamp at 20 from +U": (0.1, lambda: lamp(20, 10)),
    "lamp at 20 from +V": (0.1, lambda: lamp(20, 90)),
    "lamp at 20 from -U": (0.1, lambda: lamp(20, 170)),
    "lamp at 10 from +U": (0.1, lambda: lamp(10, 10)),
    "lamp at 45 from +U": (0.1, lambda: lamp(45, 10)),
}


def verdict(is_met):
    return "met" if is_met else "MISSED"


def measure_speed(heights, depth, threads, folder):
    seconds = []
    for size in (SIZE, 4 * SIZE):
        path, out = folder / f"{size}.png", folder / str(size)
        levels = resize(heights[::-1, :, None], (size, size), is_smooth=True)
        open_image_io().ImageBuf(np.ascontiguousarray(levels)).write(str(path), "uint16")
        seconds.append(timed(prelight.relief, path, out, kind="height", depth=depth, threads=threads)[0])
    small, large = seconds
    print(f"{SIZE} squared, from file to files: {small:.2f} s; target {SECONDS}: {verdict(small <= SECONDS)}")
    growth = large / small
    print(
        f"{4 * SIZE} squared: {large:.1f} s, {growth:.1f} times; target {GROWTH}: {verdict(growth <= GROWTH)}"
    )


def measure_seam(heights, depth, folder):
    """Traces the image again with its edges moved to the middle, where no edge could be."""
    shift, maps = (SIZE // 2,) * 2, []
    for name, levels in (("whole", heights), ("moved", np.roll(heights, shift, (0, 1)))):
        open_image_io().ImageBuf(levels[::-1, :, None].copy()).write(str(folder / f"{name}.exr"))
        prelight.relief(folder / f"{name}.exr", folder / name, kind="height", depth=depth)
        maps.append(read_image(folder / name / "weights.exr"))
    change = np.abs(np.roll(maps[0], shift, (0, 1)) - maps[1]).max()
    print(f"Largest change of a weight when the edge is moved: {change:.4f}: {verdict(change < 0.002)}")


def with_signed_basis(flat, step):
    """What a lean of 1 would show under the one lamp, if basis lightmaps and weights could be negative."""
    (entry,) = read_entries(bpy.context.scene).values()
    weights, normals = (
        decode_map(read_source(page_source(its)))[::step, ::step] for its in (entry.weights, entry.normals)
    )
    x, z = np.meshgrid(*[1 + (np.arange(0, SIZE, step) + 0.5) / SIZE] * 2)
    lamp_x, lamp_y, lamp_z = bpy.data.objects["Lamp"].location
    over_cosine = np.dstack([lamp_x - x, lamp_z - z]) / -lamp_y
    azimuths = np.radians([0, 120, 240])
    along = np.array([np.cos(azimuths), np.sin(azimuths)])
    basis = 1 + np.sqrt(2) * over_cosine @ along
    moment = 2 / 3 * normals[..., 3:] * normals[..., :2]  # of the direct light, near enough
    gentler = weights[..., 3:] / 3 + 2 / 3 * moment @ along
    return flat * np.maximum((gentler * basis).sum(axis=2), 0)


def measure_error(name, heights, depth, cache):
    """The root mean square of each way's difference from Cycles, over Cycles' mean."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene, (ground, light) = prelight.prepare(), LIGHTINGS[name]
    wall = build_wall(heights, depth, (ALBEDO,) * 3)
    prelight.set_role(build_ground((ground,) * 3), "shadow_only")
    light()
    camera = add_camera((1.5, -3, 1.5))
    camera.data.type, camera.data.ortho_scale = "ORTHO", 1
    prelight.bake(texel_size=0.1, directional=True)
    prelight.trace_materials()
    step = SIZE // PROBED
    shown = [render_view(scene, camera, (SIZE, SIZE), detail=d)[::step, ::step, 1] for d in WAYS.values()]
    if name.startswith("lamp"):
        shown.append(with_signed_basis(shown[0], step))

    path = cache / f"{digest(heights)[:12]} {depth} {name}.exr"
    if not path.exists():
        wall.hide_render = True
        build_real_wall(heights, depth, (ALBEDO,) * 3)
        set_up_cycles(512, bounces=6)
        scene.cycles.filter_width = 0.01  # a point, at the vertex of the same pixel
        camera.data.shift_x = camera.data.shift_y = 0.5 / SIZE - 0.5 / PROBED
        render_with_cycles(path, (PROBED, PROBED), 512)
    reference = read_image(path)[..., 1]
    return [np.sqrt(np.mean((picture - reference) ** 2)) / reference.mean() for picture in shown]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="a height map; by default generated stone")
    parser.add_argument("--depth", type=float, default=0.05, help="black to white, in tile widths")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--only", choices=("speed", "error"))
    parser.add_argument("--cache", type=Path, default=Path("build/relief"), help="for Cycles' renders")
    arguments = parser.parse_args()
    heights = stones(SIZE)
    if arguments.image:
        heights = np.ascontiguousarray(
            resize(read_image(arguments.image)[..., :1], (SIZE, SIZE), True)[..., 0]
        )

    if arguments.only != "error":
        with tempfile.TemporaryDirectory() as folder:
            measure_speed(heights, arguments.depth, arguments.threads, Path(folder))
            measure_seam(heights, arguments.depth, Path(folder))
    for name in LIGHTINGS if arguments.only != "speed" else ():
        flat, directional, mi, *signed = measure_error(
            name, heights, arguments.depth, arguments.cache.absolute()
        )
        is_met = flat > directional > mi and mi <= ERROR_SHARE * flat
        print(
            f"{name:32} flat {flat:.1%}, directional {directional:.1%}, MI {mi:.1%}, "
            f"{mi / flat:.2f} of flat: {verdict(is_met)}",
            *(f"(with a signed basis, {error / flat:.2f})" for error in signed),
            flush=True,
        )


if __name__ == "__main__":
    main()
