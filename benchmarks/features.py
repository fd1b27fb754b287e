"""Every feature through Python, the command line and the panel, as one table of wall seconds.

usage: python benchmarks/features.py [SCENE ...] [--only FEATURE ...]

Without a scene it takes a small room and the example courtyard. The command line's time runs from its start
to its exit, and a bake's includes the export. The panel's runs from the click until the result is stored, in
a window on a virtual screen: set PRELIGHT_BLENDER for that column. Drawing the preview without a GPU takes
cores from the bake.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import measuring  # isort: skip  (it makes the tests' modules importable)
import bpy
import courtyard
import prelight
import scenes
import window


def small_room():
    scenes.reset()
    scenes.box("Room", 4, inward=True)
    scenes.box("Crate", 1, location=(0.5, 0, -1.5))
    scenes.sphere(radius=0.5, location=(-1, 0.5, -1.5))
    scenes.lamp("POINT", (0, 0, 1.5), energy=100)
    prelight.prepare().prelight.texel_size = 0.05


def setting(**values):
    def choose(scene):
        for name, value in values.items():
            setattr(scene.prelight, name, value)

    return choose


def light_vertices(scene):
    prelight.set_role(scene.objects, "vertex")


def group_a_lamp(scene):
    next(each for each in scene.objects if each.type == "LIGHT").lightgroup = "Group"


BAKES = {
    "lightmaps": setting(),
    "directional": setting(directional=True, sun_mask=True),
    "occlusion": setting(occlusion="map"),
    "vertices": light_vertices,
    "probes": setting(probe_spacing=2, reflections=True),
    "groups": group_a_lamp,
}


def time_command(*arguments):
    command = [sys.executable, "-m", "prelight", *map(str, arguments)]
    return measuring.timed(subprocess.run, command, check=True, capture_output=True)[0]


def time_operator(shown, blend, name, **properties):
    def press():
        shown.run(f"bpy.ops.prelight.{name}('INVOKE_DEFAULT', **given); None", given=properties)
        shown.wait(f"not bpy.types.PRELIGHT_OT_{name}.running()", 3600)

    shown.open(blend)
    return measuring.timed(press)[0]


def rows(load, features, folder, shown):
    blend, out = folder / "scene.blend", folder / "export"
    for feature in features:
        load()
        if feature == "export":
            prelight.bake()
            bpy.ops.wm.save_as_mainfile(filepath=str(blend))
            python, command = (
                measuring.timed(prelight.export, out)[0],
                time_command("export", blend, "--out", out),
            )
            panel = shown and time_operator(shown, blend, "write_export", directory=str(out))
        else:
            BAKES[feature](prelight.prepare())
            bpy.ops.wm.save_as_mainfile(filepath=str(blend))
            python, command = (
                measuring.timed(prelight.bake)[0],
                time_command("bake", blend, "--out", tempfile.mkdtemp(dir=folder)),
            )
            panel = shown and time_operator(shown, blend, "bake")
        yield feature, python, command, panel


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path)
    parser.add_argument("--only", nargs="+", choices=[*BAKES, "export"], default=[*BAKES, "export"])
    options = parser.parse_args()
    loads = {path.stem: lambda path=path: measuring.open_scene(path) for path in options.scenes}
    with tempfile.TemporaryDirectory() as folder:
        shown = "PRELIGHT_BLENDER" in os.environ and window.Window(window.install(Path(folder)), (640, 480))
        try:
            for name, load in (loads or {"room": small_room, "courtyard": courtyard.build}).items():
                for feature, *seconds in rows(load, options.only, Path(folder), shown):
                    cells = (f"{each:.2f}" if each else "not run" for each in seconds)
                    print(f"| {name} | {feature} | {' | '.join(cells)} |", flush=True)
        finally:
            if shown:
                shown.close()


if __name__ == "__main__":
    main()
