"""Scenes and measures for the tests and the benchmark of probes."""

import bpy
import numpy as np
import prelight
import scenes
from mathutils import Euler
from prelight.core.boxes import upright_boxes
from prelight.output.probes import add_volume

AXES = np.eye(3).repeat(2, axis=0) * np.tile([1, -1], 3)[:, None]
WALL = 0.1


def bake(probe_spacing=2.0, **settings):
    """Returns the field."""
    prelight.bake(**{"texel_size": 0.4, "probe_spacing": probe_spacing} | settings)
    return prelight.light_field()


def directions(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def volume(low, high, kind="field", **properties):
    made = add_volume(bpy.context.scene, kind, upright_boxes(np.array(low), np.array(high))[0])
    for name, value in properties.items():
        setattr(made.prelight, name, value)
    return made


def outdoors(floor=-4.0):
    scenes.sky(1.0)
    scenes.lamp("SUN", rotation=(0.5, 0.2, 0), energy=3)
    scenes.plane("Ground", size=14, location=(0, 0, floor))


def sealed_room(size=4.0, **placement):
    scenes.box("Outside", size + 2 * WALL, **placement)
    scenes.box("Inside", size, inward=True, **placement)


def on_both_sides(count, rotation=(0, 0, 0), size=4.0, gap=1e-3):
    """Points in a sealed room, of which most lie `gap` from a wall, and points as near to it outside."""
    half, turn = size / 2, np.array(Euler(rotation).to_matrix())
    inside = np.clip(
        np.random.default_rng(0).uniform(-1.4 * half, 1.4 * half, (count, 3)), gap - half, half - gap
    )
    outside = inside / np.abs(inside).max(axis=1, keepdims=True) * (half + WALL + gap)
    return inside @ turn.T, outside @ turn.T


def porch():
    """A roof over half of a floor, and a lamp under it: light that changes both slowly and fast."""
    scenes.sky(1.0)
    scenes.plane("Floor", size=12)
    scenes.box("Roof", 1, location=(3, 0, 3), scale=(6, 12, 0.2))
    scenes.box("Wall", 1, location=(6, 0, 1.5), scale=(0.2, 12, 3))
    scenes.lamp("POINT", (4, 1.5, 2.2), energy=60)


def largest_jump(field, start, end, step=0.01):
    """Between points `step` apart on a line, as a share of the light, less the steady change around them."""
    points = np.linspace(start, end, round(np.linalg.norm(np.subtract(end, start)) / step) + 1)
    light = np.array([field.light(points, np.broadcast_to(axis, points.shape)).mean(axis=1) for axis in AXES])
    steps = np.diff(light)
    before, after = steps[:, :-2], steps[:, 2:]
    expected = np.clip(steps[:, 1:-1], np.minimum(before, after), np.maximum(before, after))
    return (np.abs(steps[:, 1:-1] - expected) / light[:, 1:-2]).max()
