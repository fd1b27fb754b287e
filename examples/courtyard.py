"""Builds a courtyard from nothing but code, bakes it, and leaves a picture, an export and a .blend."""

import argparse
from math import pi, radians
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import diamonds, masonry, paint, plaster, stripes
from shapes import box, foliage, kit, place, repeat, sheet, solid, turned

BAY, SPRING, STOREY = 2.5, 2.25, 3.75  # the arcade: an arch's width, where it starts, and the floor above
FACING_WEST = -pi / 2  # kits are built facing -Y


def make_paints():
    cream = (0.82, 0.76, 0.62)
    return SimpleNamespace(
        paving=paint("Paving", masonry([(0.62, 0.52, 0.39), (0.48, 0.36, 0.25)], 3, 4, (0.24, 0.18, 0.13))),
        stone=paint("Stone", plaster((0.74, 0.66, 0.53))),
        white=paint("Limewash", plaster((0.82, 0.77, 0.68))),
        ochre=paint("Ochre", plaster((0.8, 0.47, 0.13))),
        red=paint("Red Earth", plaster((0.6, 0.17, 0.08))),
        blue=paint("Cobalt", plaster((0.08, 0.22, 0.62))),
        tiles=paint("Tiles", diamonds(cream, (0.02, 0.2, 0.36), (0.7, 0.35, 0.05), 8)),
        clay=paint("Clay", (0.52, 0.19, 0.08)),
        teal=paint("Teal Wood", (0.03, 0.27, 0.27)),
        wood=paint("Wood", (0.16, 0.08, 0.04)),
        iron=paint("Iron", (0.03, 0.025, 0.02)),
        water=paint("Water", plaster((0.08, 0.42, 0.48))),
        cloth=paint("Cloth", stripes(cream, (0.03, 0.33, 0.4), 5), translucency=0.45),
        leaf=paint("Leaf", (0.13, 0.27, 0.04), translucency=0.25),
        blossom=paint("Blossom", (0.8, 0.06, 0.3), translucency=0.25),
        flame=paint("Lantern Glass", (1.0, 0.42, 0.08), glow=3),
    )


def build_walls(p):
    box("Paving", (-5.5, 5.5), (-7.5, 7.5), (-0.2, 0), p.paving)
    box("East Wall", (5, 5.5), (-7.5, 7.5), (0, 6.2), p.red)
    box("East Tiles", (4.97, 5), (-7, 4.6), (0, 0.75), p.tiles)
    box("East Cornice", (4.8, 5.6), (-7.5, 4.8), (6.2, 6.36), p.stone, bevel=0.03)
    box("West Wall", (-5.5, -5), (-7.5, 7.5), (0, 3.3), p.white)
    repeat(box("Merlons", (-5.5, -5), (-7.5, -7), (3.3, 3.9), p.white), 13, (0, 0.95, 0))
    box("South Wall", (-5, 5), (-7.5, -7), (0, 3.2), p.ochre)
    box("Gallery Wall", (-5, 5), (7, 7.5), (0, STOREY), p.blue)
    box("Gallery Step", (-5, 5), (4.45, 7), (0, 0.12), p.stone, bevel=0.02)
    box("Upper Storey", (-5.5, 5), (4.82, 7.5), (STOREY, 6.9), p.ochre)
    repeat(box("Beams", (-4.8, -4.66), (5.2, 7), (STOREY - 0.16, STOREY), p.wood), 16, (0.625, 0, 0))
    box("String Course", (-5, 5), (4.6, 4.85), (STOREY, STOREY + 0.14), p.stone, bevel=0.025)
    repeat(box("Dentils", (-4.95, -4.8), (4.68, 4.8), (STOREY - 0.14, STOREY), p.stone), 32, (0.3125, 0, 0))
    repeat(box("Rafters", (-5.3, -5.18), (4.35, 4.85), (6.74, 6.9), p.wood), 21, (0.5, 0, 0))
    x, y = np.meshgrid(np.arange(-5.7, 5.3, 0.045), [4.2, 7.6])
    ridges = 6.92 + 0.3 * (y - 4.2) + 0.07 * np.abs(np.sin(x * pi / 0.27))
    sheet("Roof", np.dstack([x, y, ridges]), p.clay, smooth=True).modifiers.new(
        "Depth", "SOLIDIFY"
    ).thickness = 0.04


def build_arcade(p):
    angles = np.linspace(pi, 0, 21)
    radius = BAY / 2 - 0.2
    under = [(-BAY / 2, SPRING), *zip(radius * np.cos(angles), SPRING + radius * np.sin(angles), strict=True)]
    under.append((BAY / 2, SPRING))
    grid = [[(x, 0, z) for x, z in under], [(x, 0, STOREY) for x, _ in under]]
    arches = repeat(sheet("Arches", grid, p.white), 4, (BAY, 0, 0))
    arches.modifiers["Array"].use_merge_vertices = True
    arches.modifiers.new("Depth", "SOLIDIFY").thickness = 0.4
    arches.location = (-1.5 * BAY, 4.8, 0)

    shaft = [(0.23, 0.3), (0.23, 0.36), (0.16, 0.42), (0.14, 1.8), (0.18, 1.84), (0.14, 1.88), (0.26, 2.12)]
    column = [
        turned("Shaft", shaft, p.stone),
        box("Plinth", (-0.26, 0.26), (-0.26, 0.26), (0.12, 0.3), p.stone, bevel=0.015),
        box("Abacus", (-0.28, 0.28), (-0.28, 0.28), (2.12, SPRING), p.stone, bevel=0.015),
    ]
    kit("Column", column, [(k * BAY, 5, 0, 0) for k in range(-2, 3)])

    reach, around = np.meshgrid(np.linspace(1, 0.001, 16), np.linspace(0, 2 * pi, 81), indexing="ij")
    petals = np.abs(np.cos(5 * around)) * np.sin(pi * np.clip((reach - 0.2) / 0.6, 0, 1))
    rim, boss = np.exp(-(((reach - 0.9) / 0.06) ** 2)), np.exp(-((reach / 0.17) ** 2))
    depth = 0.05 * petals + 0.06 * rim + 0.09 * boss
    grid = np.dstack([0.36 * reach * np.cos(around), -depth, 0.36 * reach * np.sin(around)])
    rosette = sheet("Rosette", grid, p.stone, smooth=True)
    rosette.prelight.texel_scale = 3
    kit("Rosette", [rosette], [(k * BAY, 4.8, 3.17, 0) for k in (-1, 0, 1)] + [(5, 1.05, 2.1, FACING_WEST)])


def build_openings(p):
    window = [
        box("Pane", (-0.42, 0.42), (-0.02, 0), (0, 1.45), p.iron),
        box("Mullion", (-0.025, 0.025), (-0.05, 0), (0, 1.45), p.white),
        repeat(box("Bars", (-0.42, 0.42), (-0.04, 0), (0.46, 0.5), p.white), 2, (0, 0, 0.48)),
        repeat(box("Shutters", (-0.86, -0.42), (-0.06, 0), (0, 1.45), p.teal), 2, (1.28, 0, 0)),
        repeat(box("Sill and Lintel", (-0.6, 0.6), (-0.2, 0), (-0.12, 0), p.stone, 0.02), 2, (0, 0, 1.57)),
    ]
    for x in (-0.81, 0.47):
        window.append(
            repeat(box("Slats", (x, x + 0.34), (-0.09, 0), (0.08, 0.14), p.teal), 11, (0, 0, 0.122))
        )
    places = [(k * BAY, 4.82, 4.7, 0) for k in (-1.5, -0.5, 0.5, 1.5)]
    kit("Window", window, places + [(5, y, 4.1, FACING_WEST) for y in (2.8, -0.7, -4.2)])

    door = [
        repeat(box("Planks", (-0.6, -0.41), (-0.07, 0), (0, 2.2), p.teal, 0.012), 6, (0.202, 0, 0)),
        repeat(box("Straps", (-0.6, 0.6), (-0.085, 0), (0.45, 0.51), p.iron), 2, (0, 0, 1.25)),
        box("Lintel", (-0.9, 0.9), (-0.16, 0), (2.2, 2.48), p.stone, 0.02),
    ]
    for x in (-0.84, 0.6):
        door.append(repeat(box("Jamb", (x, x + 0.24), (-0.14, 0), (0, 0.44), p.stone, 0.02), 5, (0, 0, 0.44)))
    east = [(5, y, 0, FACING_WEST) for y in (2.8, -0.7)]
    kit("Door", door, [*east, (-BAY / 2, 7, 0.12, 0)])

    out, x = np.meshgrid(np.r_[1, np.linspace(1, 0, 9)], np.linspace(-1.2, 1.2, 49), indexing="ij")
    z = 3.3 - 0.65 * out - 0.1 * np.sin(pi * out) * np.cos(x)
    z[0] -= 0.12 + 0.09 * np.abs(np.sin(x[0] * pi / 0.2))
    cloth = sheet("Cloth", np.dstack([x, -1.45 * out, z]), p.cloth, smooth=True)
    cloth.prelight.side = "both"
    poles = repeat(box("Poles", (-1.2, -1.17), (-1.45, 0), (2.6, 2.63), p.iron), 2, (2.37, 0, 0))
    kit("Awning", [cloth, poles], east)


def build_furniture(p):
    rim = [(1.3, 0.42), (1.38, 0.42), (1.38, 0.52), (1.12, 0.52), (1.12, 0.3)]
    stem = [(0.3, 0.3), (0.14, 0.55), (0.1, 0.9), (0.2, 1.0), (0.52, 1.15), (0.58, 1.26), (0.52, 1.26)]
    top = [(0.1, 1.2), (0.06, 1.45), (0.13, 1.56), (0.1, 1.66), (0.005, 1.8)]
    fountain = [
        turned("Fountain Step", [(1.7, 0), (1.7, 0.08), (1.2, 0.08)], p.stone, sides=8),
        turned("Basin", [(1.3, 0.08), (1.3, 0.42)], p.tiles, sides=8),
        turned("Basin Rim", rim, p.stone, sides=8),
        turned("Water", [(1.15, 0.42), (0.1, 0.42)], p.water, sides=8),
        turned("Bowl", stem + top, p.stone, sides=28),
    ]
    for part in fountain:
        part.location = (0.6, 0.9, 0)

    glass = turned("Glass", [(0.005, 0), (0.07, 0), (0.12, 0.28)], p.flame, sides=6)
    cap = [(0.005, 0.28), (0.16, 0.28), (0.03, 0.42), (0.008, 0.44), (0.008, 1.4)]
    foot = turned("Foot", [(0.005, -0.07), (0.085, 0), (0.08, 0.02)], p.iron, sides=6)
    glass.visible_shadow = False
    bulb = place("Flame", bpy.data.lights.new("Flame", "POINT"), (0, 0, 0.1))
    bulb.data.energy, bulb.data.color, bulb.data.shadow_soft_size = 45, (1, 0.5, 0.18), 0.05
    lantern = [glass, turned("Cap", cap, p.iron, sides=6), foot, bulb]
    kit("Lantern", lantern, [(k * BAY, 6.1, 2.35, k) for k in (-1.5, -0.5, 0.5, 1.5)])

    seat = box("Seat", (-0.9, 0.9), (-0.45, 0), (0.4, 0.48), p.stone, 0.02)
    legs = repeat(box("Legs", (-0.75, -0.58), (-0.4, -0.05), (0, 0.4), p.stone, 0.02), 2, (1.33, 0, 0))
    kit("Bench", [seat, legs], [(BAY / 2, 6.95, 0.12, 0), (-4.95, 1.8, 0, pi / 2)])


def build_plants(p):
    def pot(size):
        profile = [
            (0.55, 0),
            (0.95, 0.8),
            (0.9, 1.3),
            (1, 1.35),
            (1, 1.5),
            (0.85, 1.5),
            (0.8, 1.3),
            (0.01, 1.3),
        ]
        return turned("Pot", np.multiply(profile, size), p.clay)

    trunk = turned("Trunk", [(0.05, 0.4), (0.035, 1.0), (0.025, 1.9)], p.wood, sides=7)
    crown = [(0, 0, 2, 0.5), (0.35, 0.1, 1.75, 0.35), (-0.3, -0.15, 1.7, 0.35), (0.05, 0, 2.35, 0.3)]
    tree = [pot(0.36), trunk, foliage("Crown", crown, p.leaf, 1500, 0.15)]
    kit("Tree", tree, [(-3.5, 3.4, 0, 0), (4.1, 4.1, 0, 2), (-4.35, 0.2, 0, 4)])

    bush = [(0, 0, 0.52, 0.26)]
    flowers = [pot(0.22), foliage("Leaves", bush, p.leaf, 240, 0.11)]
    flowers.append(foliage("Flowers", [(0, 0, 0.58, 0.27)], p.blossom, 90, 0.07, seed=1))
    places = [(4.55, 1.45), (4.5, 0.7), (4.5, -2.1), (2.45, 4.1), (-2.65, 3.7), (-1.75, 1.3), (0.1, 4.15)]
    kit("Flowerpot", flowers, [(x, y, 0, x * y) for x, y in places])

    random = np.random.default_rng(4)
    along = np.linspace(0, 1, 22)
    vine = np.c_[
        -4.9 + 3.2 * along**2, np.full(22, 4.55), 1.2 + 2.9 * np.sin(along * 1.75), 0.5 - 0.28 * along
    ]
    vine[:, :3] += random.normal(0, 0.1, (22, 3))
    foliage("Vine", vine, p.leaf, 1800, 0.15)
    foliage("Vine Blossom", np.add(vine[4:], (0, -0.08, 0.03, 0.02)), p.blossom, 1700, 0.12, seed=2)


def build_bunting(p):
    along = np.linspace(0, 1, 49)[:, None]
    line = (1 - along) * (-5, 0.3, 3.85) + along * (5, 0.9, 5.6) - (0, 0, 2.6) * along * (1 - along)
    cord = bpy.data.curves.new("Cord", "CURVE")
    cord.dimensions, cord.bevel_depth, cord.bevel_resolution = "3D", 0.008, 0
    spline = cord.splines.new("POLY")
    spline.points.add(len(line) - 1)
    spline.points.foreach_set("co", np.c_[line, np.ones(len(line))].ravel())
    cord.materials.append(p.iron)
    place("Cord", cord)
    flags = np.stack([line[1::2], np.add(line[1::2], (0.1, 0.03, -0.3)), line[2::2]], axis=1)
    for k, material in enumerate((p.white, p.blossom, p.water)):
        solid("Flags", flags[k::3], np.arange(len(flags)).reshape(-1, 3), material)


def set_the_scene(scene):
    scene.world = bpy.data.worlds.new("Sky")
    if scene.world.node_tree is None:
        scene.world.use_nodes = True
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0.27, 0.48, 0.9, 1)
    sun = place("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.color, sun.data.angle = 5.5, (1, 0.83, 0.62), radians(1)
    sun.rotation_euler = Vector((-0.74, -0.3, 0.64)).to_track_quat("Z", "Y").to_euler()
    scene.camera = place("Camera", bpy.data.cameras.new("Camera"), (-2.7, -5.6, 1.6), radians(-19))
    scene.camera.rotation_euler.x = pi / 2
    scene.camera.data.lens, scene.camera.data.shift_y = 24, 0.085
    scene.view_settings.view_transform = "Khronos PBR Neutral"
    scene.prelight.texel_size = 0.04


def build():
    bpy.ops.wm.read_factory_settings(use_empty=True)
    prelight.prepare()  # for the objects' `prelight` properties
    paints = make_paints()
    for part in (build_walls, build_arcade, build_openings, build_furniture, build_plants, build_bunting):
        part(paints)
    set_the_scene(bpy.context.scene)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out"), help="the folder for the results")
    parser.add_argument("--quality", choices=("draft", "default", "final"), default="default")
    arguments = parser.parse_args()
    out = arguments.out.absolute()

    build()
    print("Baking the courtyard")
    report = prelight.bake(quality=arguments.quality)
    print(*report.problems, report, sep="\n")
    prelight.export(out / "courtyard")
    prelight.render_picture(out / "courtyard.jpg", size=(1280, 720))
    bpy.ops.wm.save_as_mainfile(filepath=str(out / "courtyard.blend"))
    print(
        f"Picture: {out / 'courtyard.jpg'}\nExport:  {out / 'courtyard'}\nScene:   {out / 'courtyard.blend'}"
    )


if __name__ == "__main__":
    main()
