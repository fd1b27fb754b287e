"""A lopsided level with every kind of light, and how far an engine's picture of it is from the viewport's."""

import json
from math import pi, radians, tan

import bpy
import numpy as np
import prelight
import scenes
from mathutils import Euler, Matrix, Vector
from prelight.viewport.offscreen import render_view
from views import normal_mapped

SIZE = (160, 120)
GROUP = "</script><b>"
HOSTILE = "../x"
# The objects that show each kind of light.
PARTS = {
    "lightmap": ("Floor", "Wall", HOSTILE),
    "instances": ("Crate", "Mirrored", "Stretched"),
    "directional": ("Tiles", "Mirrored tiles"),
    "vertex": ("Boulder",),
    "scatter": ("Pebbles", "Pebble"),
    "both sides": ("Banner", "Leaf"),
    "probes": ("Hero",),
}
# What a loader must say of each.
FAULTS = {
    "newer": "format version 99",
    "no page": r"lightmap_1\S* is missing",
    "cut short": r"Cannot read \S*lightmap_1",
    "no second UVs": r'"\.\./x" has lost its second UVs',
}


def build(tilt=9):
    """`tilt` is the normal maps', in degrees."""
    scene, grey = bpy.context.scene, scenes.diffuse((0.7, 0.65, 0.6))
    scenes.sky((0.2, 0.25, 0.35))
    scenes.lamp("SUN", rotation=(0.7, 0.3, 0.6), energy=1.2, color=(1, 0.9, 0.7), angle=0.1)
    scenes.lamp("POINT", (2.6, -0.6, 1.3), energy=60, color=(1, 0.5, 0.2)).lightgroup = GROUP
    scenes.plane("Floor", 8, grey)
    scenes.plane("Wall", 1, scenes.diffuse((0.7, 0.3, 0.2))).matrix_world = _upright((0.5, 4, 1.5), 7, 3)
    scenes.plane(HOSTILE, 3, scenes.diffuse((0.3, 0.6, 0.3)), location=(-4, 2, 1.5), rotation=(0, pi / 2, 0))
    crate = scenes.box("Crate", 1, grey, location=(-2.4, 2.2, 0.5), rotation=(0, 0, 0.4))
    scenes.place("Mirrored", crate.data, (0, 2.6, 0.5), (0, 0, -0.3), (-1, 1, 1))
    scenes.place("Stretched", crate.data, (2.6, 2.4, 0.9), (0, 0, 0.9), (0.7, 1.2, 1.8))
    turns = np.arange(4).reshape(2, 2).repeat(8, 0).repeat(8, 1) * pi / 2 + 0.5
    slope = tan(radians(tilt))
    bumpy = normal_mapped(np.stack([slope * np.cos(turns), slope * np.sin(turns), turns * 0 + 1], -1), 0.8)
    tiles = scenes.plane("Tiles", 1.6, bumpy, location=(0.9, -0.4, 0.3), rotation=(0.2, 0.1, 0.7))
    scenes.place("Mirrored tiles", tiles.data, (2.6, -2.3, 0.3), (0.1, -0.2, 2), (-1, 1, 1))
    prelight.set_role(scenes.sphere("Boulder", 0.7, grey, location=(-1.4, 0, 0.75)), "vertex")
    pebble = scenes.sphere("Pebble", 0.3, grey, segments=8, location=(-3.2, 0, 0.35))
    pebbles = scenes.plane("Pebbles", 1.1, grey, location=(-2.3, -2, 0.35))
    scenes.scatter(pebbles, pebble)
    for each in (pebble, pebbles):
        prelight.set_role(each, "vertex")
    pebbles.prelight.vertex_detail = "each_copy"
    for name, role, x in (("Banner", "lightmap", -1.2), ("Leaf", "vertex", 1.3)):
        sheet = scenes.plane(name, 1, grey, cuts=2, location=(x, 2.5, 2.4), rotation=(4.2, 0, 0))
        sheet.prelight.role, sheet.prelight.side = role, "both"
    prelight.set_role(scenes.sphere("Hero", 0.6, grey, location=(0.1, -2.5, 1.1)), "probe_lit")
    scene.camera = scenes.place("Camera", bpy.data.cameras.new("Camera"), (1, -9, 6.5))
    scene.camera.data.lens = 38
    scene.camera.rotation_euler = Vector((1, -9, 6.2)).to_track_quat("Z", "Y").to_euler()
    return scene


def _upright(location, width, height):
    return Matrix.LocRotScale(location, Euler((pi / 2, 0, 0)), (width, height, 1))


def bake(**settings):
    usual = {"texel_size": 0.08, "page_size": 128, "quality": "draft", "bounces": 1, "probe_spacing": 2}
    return prelight.bake(**usual | {"directional": True, "sun_mask": True} | settings)


def viewport(scene):
    return render_view(scene, scene.camera, SIZE)[..., :3]


def masks(scene):
    """For each part, the pixels that show it. Those on an outline are left out."""
    width, height = SIZE
    depsgraph, camera = bpy.context.evaluated_depsgraph_get(), scene.camera
    across = 2 * tan(camera.data.angle / 2) / width
    seen = np.full((height, width), "", object)
    for y, x in np.ndindex(height, width):
        ray = Vector(((x + 0.5 - width / 2) * across, (y + 0.5 - height / 2) * across, -1))
        hit = scene.ray_cast(depsgraph, camera.location, camera.matrix_world.to_3x3() @ ray)[4]
        seen[y, x] = hit.name if hit else ""
    shifted = [np.roll(seen, step, axis) for step in (-1, 1) for axis in (0, 1)]
    inner = np.all([other == seen for other in shifted], axis=0)
    found = {part: inner & np.isin(seen, names) for part, names in PARTS.items()}
    assert all(mask.sum() > 40 for mask in found.values())
    return found


def errors(found, expected, parts):
    """For each part, the relative error that 95% of its pixels stay under, in their worst channel."""
    off = (np.abs(found - expected) / (expected + 0.005)).max(axis=-1)
    return {part: round(float(np.quantile(off[mask], 0.95)), 4) for part, mask in parts.items()}


def assert_alike(found, expected, parts, limit=0.03):
    measured = errors(found, expected, parts)
    print(measured)
    assert max(measured.values()) < limit, measured


def spoil(folder, fault):
    """Gives an export one of FAULTS."""
    if fault == "newer":
        manifest = json.loads((folder / "manifest.json").read_text())
        (folder / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    elif fault == "no page":
        for path in folder.glob("*lightmap_1*"):
            path.unlink()
    elif fault == "cut short":
        for path in folder.glob("*lightmap_1*"):
            path.write_bytes(path.read_bytes()[:200])
    else:
        glb = folder / "scene.glb"
        glb.write_bytes(glb.read_bytes().replace(b'"TEXCOORD_1"', b'"_DROPPED_1"'))
