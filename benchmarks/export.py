"""The time, memory and error of an export in each encoding.

usage: python benchmarks/export.py [BAKED.blend] [--encodings ...]

Without a file it bakes the example courtyard, with two mip levels. Each encoding is exported by a process of
its own, whose memory is counted over the loaded scene (on Linux). The error is that of bilinear look-ups at
random points of the surface, against the EXR's, as a share of their brightness; points beyond the encoding's
range are left out.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import numpy as np
import prelight
from exports import Export
from meter import BRIGHTNESS
from prelight.export.maps import ENCODINGS

POINTS = 200_000
TARGETS = "3 s, or 10 s with BC6H; 1,000 MB; an error of 2%; a first frame after 10% of the maps"


def megabytes(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def export_once(scene, folder, encoding):
    measuring.open_scene(scene)
    prelight.prepare()
    before = megabytes("VmRSS")
    seconds, _ = measuring.timed(prelight.export, folder, encoding=encoding)
    (folder.parent / "cost.json").write_text(json.dumps([seconds, megabytes("VmHWM") - before]))


def random_places(exported):
    """The page and the UV of each point."""
    lit = [surface for surface in exported.surfaces if "prelight" in surface.node["extras"]]
    places = [surface.node["extras"]["prelight"] for surface in lit]
    pairs = list(zip(lit, places, strict=True))
    uvs = np.concatenate(
        [s.attributes["TEXCOORD_1"] * place["scale"] + place["offset"] for s, place in pairs]
    )
    pages = np.concatenate([np.full(len(s.corners), place["page"]) for s, place in pairs])
    edges = np.diff(np.concatenate([surface.corners for surface in lit]), axis=1)
    areas, random = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1), np.random.default_rng(0)
    chosen = random.choice(len(areas), POINTS, p=areas / areas.sum())
    return pages[chosen], np.einsum("nk,nkj->nj", random.dirichlet((1, 1, 1), POINTS), uvs[chosen])


def light_at(exported, pages, uvs):
    found = np.zeros((len(uvs), 3))
    for number, page in enumerate(exported.manifest["pages"]):
        pixels, size = exported.pixels(page["maps"]["light"]), np.array([page["width"], page["height"]])
        at = uvs[pages == number] * size - 0.5
        for corner in ((0, 0), (0, 1), (1, 0), (1, 1)):
            texel = np.floor(at).astype(int) + corner
            x, y = texel.clip(0, size - 1).T
            found[pages == number] += (1 - np.abs(at - texel)).prod(axis=1, keepdims=True) * pixels[y, x]
    return found


def errors(values, truth):
    """Floored, so that near-black does not dominate."""
    brightness = truth @ BRIGHTNESS
    floor = 0.1 * np.median(brightness[brightness > 1e-4 * brightness.mean()])
    return np.abs(values - truth) @ BRIGHTNESS / (brightness + floor)


def map_bytes(exported):
    """Of the last level of every map, and of all levels."""
    maps = [entry for page in exported.manifest["pages"] for entry in page["maps"].values()]
    sizes = [
        [(exported.folder / name).stat().st_size for name in (m["file"], *m.get("mips", ()))] for m in maps
    ]
    return sum(levels[-1] for levels in sizes), sum(map(sum, sizes))


def measure(scene, encodings, scratch):
    print(f"Targets: {TARGETS}\nencoding  seconds     MB   error  in range  MB of maps  last level")
    for encoding in dict.fromkeys(("exr", *encodings)):
        folder = scratch / encoding
        command = [sys.executable, __file__, scene, "--encodings", encoding, "--into", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (seconds, memory), exported = json.loads((scratch / "cost.json").read_text()), Export(folder)
        if encoding == "exr":
            places = random_places(exported)
            truth = light_at(exported, *places)
        limit = min((entry["limit"] for entry in exported.manifest["clipped"]), default=np.inf)
        is_held = truth.max(axis=1) <= limit
        error, (last, whole) = errors(light_at(exported, *places), truth)[is_held].mean(), map_bytes(exported)
        print(
            f"{encoding:8} {seconds:8.2f} {memory:6.0f} {error:7.2%} {is_held.mean():9.1%} "
            f"{whole / 1e6:11.2f} {last / whole:11.1%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", type=Path, help="a .blend with a bake")
    parser.add_argument("--encodings", nargs="+", choices=ENCODINGS, default=list(ENCODINGS))
    parser.add_argument("--into", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.into:
        export_once(options.scene, options.into, options.encodings[0])
        return
    with tempfile.TemporaryDirectory() as scratch:
        scene = options.scene.resolve() if options.scene else Path(scratch, "courtyard.blend")
        if not options.scene:
            courtyard.build()
            prelight.bake(mip_levels=2)
            bpy.ops.wm.save_as_mainfile(filepath=str(scene))
        measure(scene, options.encodings, Path(scratch))


if __name__ == "__main__":
    main()
