"""A garden pool by day and by night, with every effect of the Game view.

usage: python examples/garden.py [--out FOLDER] [--picture]

Open a saved file and turn on the view Lit, or walk through an export with `prelight view`.
"""

import argparse
from math import pi, radians
from pathlib import Path

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import masonry, paint, plaster
from prelight.viewport.game.offscreen import Film
from shapes import box, foliage, place, sheet, turned
from stone_wall import save_picture

WIDTH, HEIGHT = 1024, 512
COLUMNS = np.arange(-7.5, 8, 2.5)
COLUMN = [(0.3, 0), (0.3, 0.2), (0.2, 0.3), (0.17, 2.3), (0.22, 2.35), (0.3, 2.55), (0.3, 2.6)]
LANTERNS = [
    (-3.75, 7, 2.45),
    (-1.25, 7, 2.45),
    (1.25, 7, 2.45),
    (3.75, 7, 2.45),
    (6.25, 7, 2.45),
    (-6.25, 7, 2.45),
]
PET = Vector((-0.95, -2.0, 0.3))


def styled(material, **options):
    for name, value in options.items():
        setattr(material.prelight_game, name, value)
    return material


def ball(name, location, radii, material, role="probe_lit"):
    made = turned(name, [(np.sin(a) + 1e-4, -np.cos(a)) for a in np.linspace(0, pi, 13)], material, sides=24)
    made.data.transform(np.diag([*np.broadcast_to(radii, 3), 1]).tolist())
    made.location = location
    prelight.set_role(made, role)
    return made


def see_through(material, alpha):
    """The bake's light passes through it too."""
    material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = alpha
    return material


def build_arcade():
    wall, stone = paint("Wall", plaster((0.72, 0.3, 0.14))), paint("Stone", plaster((0.8, 0.66, 0.46)))
    box("Back Wall", (-9, 9), (9.5, 9.8), (0, 5), wall)
    box("Arcade Roof", (-9, 9), (7.2, 9.5), (4, 4.2), wall)
    box("Cornice", (-9, 9), (6.6, 7.4), (4.2, 4.45), stone, bevel=0.05)
    for side in (-1, 1):
        box("Side Wall", sorted((side * 8, side * 8.3)), (-6, 9.5), (0, 3), wall)
    angles, (front, back) = np.linspace(pi, 0, 15), np.array([(0, 6.8, 0), (0, 7.2, 0)])
    for x in COLUMNS:
        turned("Column", COLUMN, stone).location = x, 7, 0.1
    for x in COLUMNS[:-1] + 1.25:
        arch = np.stack([x + 1.05 * np.cos(angles), 0 * angles, 2.7 + 1.05 * np.sin(angles)], axis=1)
        arch = np.vstack([(x - 1.25, 0, 2.7), arch, (x + 1.25, 0, 2.7)])
        top = arch * (1, 1, 0) + (0, 0, 4.2)
        sheet("Arch", [arch + front, top + front], stone)
        sheet("Soffit", [arch + back, arch + front], stone)
        sheet("Arch Back", [top + back, arch + back], stone)
    shade = place("Under the Arcade", None, (0, 8.3, 2))
    shade.empty_display_type, shade.scale = "CUBE", (8, 1.3, 2)
    shade.prelight_game.is_box, shade.prelight_game.stops = True, -0.7


def build_pool():
    paving = paint("Paving", masonry(((0.5, 0.42, 0.33), (0.62, 0.55, 0.45)), 3, 4, (0.2, 0.17, 0.13)))
    tiles = paint("Tiles", masonry(((0.05, 0.35, 0.42), (0.2, 0.6, 0.6)), 10, 10, (0.5, 0.6, 0.55)))
    box("Far Terrace", (-9, 9), (5.6, 9.5), (-0.8, 0.1), paving)
    box("Near Terrace", (-9, 9), (-6, -4.5), (-0.8, 0.1), paving)
    for side in (-1, 1):
        box("Side Terrace", sorted((side * 4.6, side * 9)), (-4.5, 5.6), (-0.8, 0.1), paving)
    box("Pool Floor", (-4.6, 4.6), (-4.5, 5.6), (-0.8, -0.6), tiles)
    water = see_through(paint("Water", (0.02, 0.2, 0.2)), 0.1)
    styled(water, kind="water", ripples=0.22, ripple_size=0.7, clarity=2.0)
    sheet("Water", [[(x, y, -0.05) for x in (-4.6, 4.6)] for y in (-4.5, 5.6)], water)
    rock = [(0.5, -0.6), (0.5, 0.22), (0.58, 0.24), (0.58, 0.3), (0.001, 0.3)]
    turned("Pedestal", rock, bpy.data.materials["Stone"], sides=32).location = PET.x, PET.y, 0
    leaves, clay = paint("Leaves", (0.1, 0.26, 0.04), translucency=0.3), paint("Clay", (0.5, 0.16, 0.07))
    for seed, (x, y) in enumerate([(-5.4, 5), (5.4, 5), (5.4, 1.5), (-5.4, 1.5)]):
        turned("Pot", [(0.25, 0), (0.45, 0.6), (0.5, 0.7), (0.001, 0.65)], clay).location = x, y, 0.1
        clumps = [(x, y, 1.1 + 0.45 * k, 0.55 - 0.08 * k) for k in range(5)]
        prelight.set_role(foliage("Cypress", clumps, leaves, 900, 0.26, seed), "vertex")


def build_pet():
    fur = styled(paint("Fur", (0.85, 0.3, 0.05)), kind="fur", half_lambert=1, camera_light=0.04)
    styled(fur, fur_length=0.075, fur_density=85, fur_layers=20, comb=(0.2, 0, -0.6), dark_roots=0.55)
    white, black = paint("Eye", (0.9, 0.9, 0.85)), paint("Pupil", (0.01, 0.01, 0.01))
    styled(white, half_lambert=1, camera_light=0.1)
    ball("Pet", PET + Vector((0, 0, 0.3)), (0.31, 0.29, 0.29), fur)
    ball("Tail", PET + Vector((-0.38, 0.1, 0.12)), (0.16, 0.07, 0.07), fur)
    for side in (-1, 1):
        ball("Ear", PET + Vector((side * 0.18, 0, 0.65)), (0.045, 0.03, 0.13), fur)
        ball("Eye", PET + Vector((0.08 + side * 0.1, -0.3 + side * 0.025, 0.39)), (0.062, 0.05, 0.075), white)
        ball(
            "Pupil",
            PET + Vector((0.098 + side * 0.095, -0.338 + side * 0.025, 0.385)),
            (0.034, 0.02, 0.044),
            black,
        )


def build_effects():
    """Returns what is there only by night."""
    bubble = styled(see_through(paint("Bubble", (0.5, 0.8, 1)), 0.1), kind="translucent", camera_light=0.4)
    for location, radius in (((0.5, -1.9, 0.45), 0.07), ((0.85, -1.6, 0.7), 0.1), ((1.2, -1.7, 1), 0.05)):
        ball("Bubble", location, radius, bubble)
    mist = see_through(paint("Mist", (0.8, 0.85, 0.9)), 0.13)
    styled(mist, kind="translucent", blend_size="sixteenth", softness=0.8, edge_fade=1.5, half_lambert=1)
    for x, y in ((-3, 4), (0.3, 4.6), (3, 3.6)):
        ball("Mist", (x, y, 0), (2.4, 1.2, 0.6), mist)
    glass, spark = paint("Lantern", (1, 0.55, 0.2), glow=14), paint("Firefly", (0.7, 1, 0.25), glow=60)
    glow = see_through(paint("Glow", (1, 0.4, 0.1), glow=3), 0.02)
    styled(glow, kind="additive", blend_size="quarter", softness=0.4, edge_fade=5)
    iron, night = paint("Iron", (0.03, 0.03, 0.03)), []
    for x, y, z in LANTERNS:
        box("Chain", (x - 0.01, x + 0.01), (y - 0.01, y + 0.01), (z + 0.15, 3.76), iron)
        turned("Cap", [(0.17, 0.1), (0.02, 0.24)], iron).location = x, y, z
        night += [ball("Lantern", (x, y, z), 0.13, glass), ball("Glow", (x, y, z), 0.9, glow)]
        night.append(lamp("POINT", (x, y + 0.1, z - 0.1), 22, (1, 0.58, 0.26)))
    for location in ((0.1, -2.3, 0.75), (1.5, -1.2, 0.4), (-2.2, -1.6, 0.7)):
        night.append(ball("Firefly", location, 0.012, spark))
    return [*night, lamp("POINT", (0.1, -2.7, 0.9), 26, (1, 0.85, 0.5))]


def lamp(kind, location, energy, colour):
    made = place(kind.title(), bpy.data.lights.new(kind.title(), kind), location)
    made.data.energy, made.data.color, made.data.shadow_soft_size = energy, colour, 0.1
    return made


def build():
    """Returns the scene, and a function that makes it day or night."""
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = prelight.prepare()
    build_arcade()
    build_pool()
    build_pet()
    nightly, sun = build_effects(), lamp("SUN", (0, 0, 8), 0, (1, 1, 1))
    sun.rotation_euler = Vector((-0.55, -0.62, 0.52)).to_track_quat("Z", "Y").to_euler()
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (0.5, -5.3, 0.85), radians(9))
    scene.camera.rotation_euler.x, scene.camera.data.lens = radians(89), 27
    scene.view_settings.view_transform = "Standard"
    scene.prelight.texel_size, scene.prelight.probe_spacing, scene.prelight.sun_mask = 0.07, 2, True
    styled(
        scene,
        is_on=True,
        exposure=0.45,
        adapt_range=0.5,
        star=0.35,
        blur=0.5,
        focus_distance=3.6,
        focus_range=2,
    )

    def set_hour(is_night):
        for each in nightly:
            each.hide_render = each.hide_viewport = not is_night
        sun.data.energy, sun.data.color = (0.3, (0.35, 0.55, 1)) if is_night else (5, (1, 0.86, 0.66))
        sky = (0.008, 0.016, 0.05) if is_night else (0.13, 0.3, 0.75)
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (*sky, 1)

    return scene, set_hour


def picture(scene):
    doubled = Film(scene, (2 * WIDTH, 2 * HEIGHT)).shoot(scene.camera)
    return doubled.reshape(HEIGHT, 2, WIDTH, 2, 3).mean(axis=(1, 3))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    parser.add_argument("--picture", action="store_true", help="draw each hour too; needs Blender 5.3")
    options = parser.parse_args()
    out = options.out.absolute()
    scene, set_hour = build()
    for hour in ("day", "night"):
        set_hour(hour == "night")
        report = prelight.bake()
        print(*report.problems, report, sep="\n")
        prelight.export(out / f"garden_{hour}")
        bpy.ops.wm.save_as_mainfile(filepath=str(out / f"garden_{hour}.blend"), copy=True)
        print(f"Export: {out / f'garden_{hour}'}\nScene:  {out / f'garden_{hour}.blend'}")
        if options.picture:
            save_picture(out / f"garden_{hour}.jpg", picture(scene))


if __name__ == "__main__":
    main()
