"""What the benchmarks share. Importing it also puts tests/ and examples/ on the path, for their scenes."""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "tests"), str(ROOT / "examples")]


def open_scene(path):
    import bpy

    if path.suffix == ".blend":
        bpy.ops.wm.open_mainfile(filepath=str(path))
    else:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        (bpy.ops.wm.obj_import if path.suffix == ".obj" else bpy.ops.import_scene.gltf)(filepath=str(path))


def timed(work, *arguments, **options):
    """The wall seconds that `work` takes, and its result."""
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def add_bake_options(parser):
    parser.add_argument("--quality", choices=("draft", "default", "final"), default="default")
    parser.add_argument("--threads", type=int, default=os.cpu_count())


def describe_stages(report):
    def listed(seconds):
        return ", ".join(f"{stage.lower()} {spent:.2f}" for stage, spent in seconds.items())

    seconds = sum(report.seconds.values())
    return (
        f"  {report.texels:,} texels, {report.rays / 1e6:.1f} million rays, "
        f"{report.rays / seconds / 1e6:.1f} million a second over the whole bake\n"
        f"  seconds: {listed(report.seconds)}\n  of baking texels: {listed(report.solver_seconds)}"
    )


def join_scene():
    """Makes one mesh of every visible surface, and returns its object."""
    import bpy
    from meter import select_only

    def surfaces():
        kinds = ("MESH", "CURVE", "FONT", "SURFACE")
        return [each for each in bpy.context.visible_objects if each.type in kinds and not each.hide_render]

    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.duplicates_make_real()
    select_only(surfaces()[0], set(surfaces()))
    bpy.ops.object.make_single_user(object=True, obdata=True)
    bpy.ops.object.convert(target="MESH")
    bpy.ops.object.parent_clear(type="CLEAR_KEEP_TRANSFORM")
    bpy.ops.object.transform_apply()
    if len(bpy.context.selected_objects) > 1:
        bpy.ops.object.join()
    return bpy.context.view_layer.objects.active
