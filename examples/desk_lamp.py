"""A study with two light groups. The desk lamp goes out, and its bounce goes with it, with no rebake."""

import argparse
from math import radians
from pathlib import Path

import bpy
import prelight
from paints import paint, plaster, stripes
from shapes import box, place, repeat, turned

# For each picture, the groups that are not as they were baked.
MOODS = {
    "on": {},
    "off": {"Desk Lamp": {"is_on": False}},
    "tinted": {"Desk Lamp": {"strength": 0.3}, "Moon": {"strength": 2.0, "tint": (0.5, 1.0, 0.7)}},
}


def build_room():
    wall, wood = paint("Wall", plaster((0.75, 0.72, 0.65))), paint("Wood", (0.35, 0.18, 0.08))
    box(
        "Floor",
        (-2.2, 2.2),
        (-3.2, 1.7),
        (-0.1, 0),
        paint("Boards", stripes((0.4, 0.25, 0.13), (0.34, 0.2, 0.1), 7)),
    )
    box("Ceiling", (-2.2, 2.2), (-3.2, 1.7), (2.5, 2.6), wall)
    box("Back Wall", (-2.2, 2.2), (1.5, 1.7), (0, 2.5), wall)
    box("Front Wall", (-2.2, 2.2), (-3.2, -3), (0, 2.5), wall)
    box("Right Wall", (2, 2.2), (-3, 1.5), (0, 2.5), wall)
    for y, z in (
        ((-3, -1), (0, 2.5)),
        ((0.4, 1.5), (0, 2.5)),
        ((-1, 0.4), (0, 0.9)),
        ((-1, 0.4), (2.1, 2.5)),
    ):
        box("Left Wall", (-2.2, -2), y, z, wall)
    repeat(box("Window Bars", (-2.12, -2.08), (-0.56, -0.52), (0.9, 2.1), wood), 2, (0, 0.47, 0))
    box("Desk", (-0.9, 0.9), (0.7, 1.5), (0.71, 0.76), wood, bevel=0.01)
    repeat(box("Pedestals", (-0.85, -0.45), (0.75, 1.5), (0, 0.71), wood), 2, (1.3, 0, 0))
    box("Blotter", (-0.6, 0.35), (0.8, 1.4), (0.76, 0.77), paint("Red Felt", (0.85, 0.2, 0.08)))
    box("Shelf", (-0.2, 1.3), (1.27, 1.5), (1.57, 1.63), wood)
    repeat(
        box("Books", (0.5, 0.55), (1.32, 1.5), (1.63, 1.87), paint("Cloth", (0.15, 0.4, 0.35))),
        10,
        (0.07, 0, 0),
    )
    vase = turned(
        "Vase",
        [(0.05, 0), (0.11, 0.1), (0.1, 0.2), (0.04, 0.3), (0.06, 0.36)],
        paint("China", (0.8, 0.8, 0.8)),
    )
    vase.location = (0.62, 1.15, 0.76)
    prelight.set_role(vase, "vertex")


def build_lights(scene):
    brass = paint("Brass", (0.5, 0.35, 0.1))
    turned("Stand", [(0.08, 0), (0.08, 0.02), (0.012, 0.03), (0.012, 0.52)], brass).location = (
        -0.7,
        1.35,
        0.76,
    )
    box("Arm", (-0.7, -0.3), (1.34, 1.36), (1.27, 1.29), brass)
    shade = turned("Shade", [(0.15, 0), (0.06, 0.14), (0.001, 0.15)], paint("Shade", (1, 0.6, 0.25), glow=1))
    shade.location, shade.lightgroup = (-0.3, 1.24, 1.15), "Desk Lamp"
    bulb = place("Bulb", bpy.data.lights.new("Bulb", "SPOT"), (-0.3, 1.24, 1.18))
    bulb.data.energy, bulb.data.color, bulb.data.spot_size = 60, (1, 0.8, 0.55), radians(130)
    bulb.data.spot_blend, bulb.data.shadow_soft_size, bulb.lightgroup = 0.4, 0.02, "Desk Lamp"
    moon = place("Moon", bpy.data.lights.new("Moon", "SUN"))
    moon.data.energy, moon.data.color, moon.lightgroup = 4, (0.4, 0.6, 1), "Moon"
    moon.rotation_euler = (radians(64), 0, radians(-66))
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (-0.6, -2.4, 1.35), radians(-10))
    scene.camera.rotation_euler.x, scene.camera.data.lens = radians(86), 32
    scene.view_settings.view_transform, scene.view_settings.exposure = "Khronos PBR Neutral", 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    parser.add_argument("--quality", choices=("draft", "default", "final"), default="default")
    arguments = parser.parse_args()
    out = arguments.out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = prelight.prepare()
    build_room()
    build_lights(scene)
    report = prelight.bake(quality=arguments.quality, texel_size=0.025)
    print(*report.problems, report, sep="\n")
    for frame, (mood, changes) in enumerate(MOODS.items(), 1):
        for name in ("Desk Lamp", "Moon"):
            group = prelight.light_group(name)
            for setting, value in (
                {"is_on": True, "strength": 1, "tint": (1, 1, 1)} | changes.get(name, {})
            ).items():
                setattr(group, setting, value)
                group.keyframe_insert(setting, frame=frame)
        scene.frame_set(frame)
        prelight.render_picture(out / f"desk-lamp-{mood}.jpg", size=(480, 360))
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "desk-lamp.blend"))
    print(f"Pictures, and desk-lamp.blend with a keyframe for each: {out}")


if __name__ == "__main__":
    main()
