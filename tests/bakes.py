"""A quick bake whose light is known everywhere, and a picture of the whole file to compare with."""

from math import pi

import bpy
import numpy as np
import prelight
import scenes
from exports import Export

LAMP, WATTS = np.array([0.7, -0.4, 2.5]), 200


def add_lamp():
    """Off every axis of symmetry, so that a flipped or swapped lightmap shows."""
    return scenes.lamp("POINT", LAMP, energy=WATTS, shadow_soft_size=0)


def lamp_light(point, normal=(0, 0, 1)):
    towards = LAMP - point
    return WATTS * (towards @ normal) / np.linalg.norm(towards) ** 3 / (4 * pi * pi)


def bake(**settings):
    return prelight.bake(**{"texel_size": 0.1, "bounces": 0, "quality": "draft", **settings})


def export(folder, **options):
    prelight.export(folder, **options)
    return Export(folder)


def assert_lit(exported, *centres, normal=(0, 0, 1)):
    """Around each centre of a level surface at least 1.4 wide."""
    for point in np.add(np.array(centres)[:, None], [(0.6, 0.3, 0), (-0.5, 0.6, 0), (0.2, -0.6, 0)]).reshape(
        -1, 3
    ):
        np.testing.assert_allclose(exported.light_at(point, normal), lamp_light(point, normal), rtol=0.04)


def uvs(mesh, layer="Lightmap"):
    return [tuple(item.vector) for item in mesh.uv_layers[layer].uv]


def file_state():
    """Every datablock with its custom properties, and every mesh's layers."""
    kinds = [p.identifier for p in bpy.data.bl_rna.properties if p.type == "COLLECTION"]
    state = {
        (kind, item.name): (item.users, sorted(set(item.keys()) - {"prelight", "cycles"}))
        for kind in kinds
        if kind != "all_ids"
        for item in getattr(bpy.data, kind)
    }
    for mesh in bpy.data.meshes:
        layers = [(a.name, a.active, a.active_render, uvs(mesh, a.name)) for a in mesh.uv_layers]
        state["layers", mesh.name] = sorted(mesh.attributes.keys()), layers
    return state
