"""Random levels to train the filter on: halls and rooms, with ornament, cloth, plants and clutter."""

from math import pi

import bpy
import numpy as np
import prelight
from mathutils import Vector
from paints import paint
from shapes import box, foliage, place, repeat, sheet, turned


class Level:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.between = self.random.uniform
        self.size = self.between((4, 3, 2.5), (16, 10, 9))

    def chance(self, share):
        return self.random.random() < share

    def paint(self, **more):
        tint = self.between(1 - self.random.choice([0.15, 0.9], p=[0.7, 0.3]), 1, 3)
        return paint("Paint", tint * self.between(0.1, 0.9), **more)

    def box(self, x, y, z, bevel=0.0):
        return box("Box", x, y, z, self.paint(), bevel)

    def somewhere(self, made, is_tilted=False):
        made.location = self.between(0.05, 0.95, 3) * self.size * (1, 1, self.chance(0.3))
        made.rotation_euler = self.between(0, 2 * pi, 3) * (is_tilted, is_tilted, self.chance(0.6))
        return made

    def wall(self, axis, side, has_opening):
        """Four slabs round an opening, or one."""
        across, up = (k for k in range(3) if k != axis)
        spans = [(-0.3, extent + 0.3) for extent in self.size]
        spans[axis] = (self.size[axis], self.size[axis] + 0.3) if side else (-0.3, 0)
        if not has_opening:
            self.box(*spans)
            return
        (a, b), (c, d) = (self.between((0.1, 0.55), (0.45, 0.9)) * self.size[k] for k in (across, up))
        whole_across, whole_up = spans[across], spans[up]
        slabs = [
            ((-0.3, a), whole_up),
            ((b, whole_across[1]), whole_up),
            ((a, b), (-0.3, c)),
            ((a, b), (d, whole_up[1])),
        ]
        for spans[across], spans[up] in slabs:
            self.box(*spans)

    def profile(self, radius, height):
        rings = self.random.integers(4, 16)
        radii = radius * (1 + self.between(0, 0.7, rings) * (self.random.random(rings) < 0.5))
        heights = height * np.sort(self.random.beta(0.5, 0.5, rings))
        return [
            (0.002, 0),
            (radii[0], 0),
            *zip(radii, heights, strict=True),
            (radii[-1], height),
            (0.002, height),
        ]

    def colonnade(self):
        length, width, height = self.size
        bays, storey = self.random.integers(2, 7), height * self.between(0.35, 0.7)
        bay, depth = length / bays, width * self.between(0.15, 0.3)
        angles = np.linspace(pi, 0, 13)
        curve = [(bay / 2 * (1 + 0.85 * np.cos(a)), storey * (0.65 + 0.3 * np.sin(a))) for a in angles]
        shaft = self.profile(self.between(0.1, 0.25), 0.65 * storey)
        for y, aisle in ((depth, (0, depth)), (width - depth, (width - depth, width))):
            repeat(turned("Column", shaft, self.paint()), bays, (bay, 0, 0)).location = (0, y, 0)
            arch = sheet(
                "Arch", [[(x, y, z) for x, z in curve], [(x, y, storey) for x, _ in curve]], self.paint()
            )
            repeat(arch, bays, (bay, 0, 0)).modifiers.new("Depth", "SOLIDIFY").thickness = 0.3
            self.box((0, length), aisle, (storey, storey + 0.2))
            baluster = turned("Baluster", self.profile(0.04, 0.8), self.paint(), sides=10)
            repeat(baluster, int(length / 0.4), (0.4, 0, 0)).location = (0, y, storey + 0.2)

    def cloth(self):
        u, v = np.meshgrid(np.linspace(0, self.between(1, 3), 70), np.linspace(0, self.between(1, 3), 8))
        folds = sum(
            self.between(0, 0.09) * np.sin(self.between(4, 28) * u + self.between(-2, 2) * v)
            for _ in range(2)
        )
        material = self.paint(translucency=0.3 * self.chance(0.3))
        self.somewhere(sheet("Cloth", np.dstack([u, folds, v]), material, smooth=True))

    def rock(self):
        u, v = np.meshgrid(*[np.linspace(0, self.between(1, 4), 32)] * 2)
        waves = self.random.normal(0, 5, (8, 2))
        bumps = sum(0.15 * np.sin(a * u + b * v + a) / (1 + np.hypot(a, b) / 2) for a, b in waves)
        rock = sheet("Rock", np.dstack([u, v, bumps + 0.2]), self.paint(), smooth=self.chance(0.7))
        self.somewhere(rock, self.chance(0.4))

    def furniture(self):
        width, depth, height = self.between((0.3, 0.2, 0.2), (2, 1, 1.5))
        made = self.box(
            (0, width), (0, depth), (self.chance(0.5) * 0.85 * height, height), 0.04 * self.chance(0.5)
        )
        if self.chance(0.3):
            made.modifiers.new("Round", "SUBSURF").render_levels = 2
            made.data.shade_smooth()
        self.somewhere(made)

    def slats(self):
        width, depth, height = self.between((0.02, 0.02, 0.3), (0.2, 0.4, 2.5))
        step = (width * self.between(1.2, 5), 0, 0)
        slat = self.box((0, width), (0, depth), (0, height))
        self.somewhere(repeat(slat, self.random.integers(3, 14), step), self.chance(0.3))

    def vase(self):
        profile = self.profile(self.between(0.05, 0.4), self.between(0.2, 2))
        self.somewhere(
            turned("Vase", profile, self.paint(), self.random.choice([6, 12, 24])), self.chance(0.2)
        )

    def plant(self):
        self.somewhere(foliage("Plant", [(0, 0, 0.8, 0.5)], self.paint(), 150, self.between(0.1, 0.4)))

    def lamp(self):
        kind = self.random.choice(["POINT", "SPOT", "AREA"])
        lamp = place("Lamp", bpy.data.lights.new("Lamp", kind), self.between(0.1, 0.95, 3) * self.size)
        lamp.data.energy, lamp.data.color = self.between(10, 200), self.between(0.6, 1, 3)
        lamp.rotation_euler = self.random.normal(0, 1, 3)

    def daylight(self):
        world = bpy.context.scene.world = bpy.data.worlds.new("Sky")
        world.node_tree.nodes["Background"].inputs["Color"].default_value = (*self.between(0.2, 1, 3), 1)
        if self.chance(0.75):
            sun = place("Sun", bpy.data.lights.new("Sun", "SUN"))
            sun.data.energy = self.between(2, 25)
            sun.rotation_euler = Vector(self.between((-1, -1, 0.4), 1)).to_track_quat("Z", "Y").to_euler()


def build(seed):
    """Replaces the open scene. Returns the area of the room's six sides."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    prelight.prepare()
    level = Level(seed)
    is_day = level.chance(0.8)
    opening = level.random.choice([0, 1, 2, 3, 5, 5, 5]) if is_day else None
    for k in range(6):
        level.wall(k // 2, k % 2, k == opening or (is_day and k < 4 and level.chance(0.15)))
    if level.chance(0.5):
        level.colonnade()
    props = [level.cloth, level.rock, level.furniture, level.slats, level.vase, level.plant]
    for k in level.random.choice(6, level.random.integers(8, 45), p=[0.15, 0.07, 0.33, 0.15, 0.24, 0.06]):
        props[k]()
    for _ in range(level.random.integers(1, 5) * (not is_day or level.chance(0.2))):
        level.lamp()
    if is_day:
        level.daylight()
    return 2 * level.size @ np.roll(level.size, 1)
