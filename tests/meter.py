"""Converged Cycles at any point and normal, as irradiance / pi. It needs no layout and no image."""

import bpy
import numpy as np
import scenes

BRIGHTNESS = np.array([0.2126, 0.7152, 0.0722])
LIGHT_PASS = {"type": "DIFFUSE", "pass_filter": {"DIRECT", "INDIRECT"}}


def set_up_cycles(samples, bounces, seed=0):
    """Turns off all that trades bias for speed. `bounces` counts as it does in Prelight."""
    scene = bpy.context.scene
    scene.render.engine = "CYCLES"
    unbiased = ("use_adaptive_sampling", "use_denoising", "use_fast_gi", "light_sampling_threshold")
    values = dict.fromkeys((*unbiased, "sample_clamp_direct", "sample_clamp_indirect"), 0)
    values |= dict.fromkeys(("max_bounces", "diffuse_bounces", "glossy_bounces"), bounces)
    for name, value in (values | {"samples": samples, "seed": seed, "transparent_max_bounces": 64}).items():
        setattr(scene.cycles, name, value)


def select_only(active, others=()):
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each == active or each in others)
    bpy.context.view_layer.objects.active = active


def _specks(points, normals, size):
    """A tiny triangle at each point, which receives light and which no ray meets."""
    across = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    corners = points[:, None] + size * np.stack([0 * across, across, np.cross(normals, across)], axis=1)
    mesh = bpy.data.meshes.new("Meter")
    mesh.from_pydata(corners.reshape(-1, 3), [], np.arange(3 * len(points)).reshape(-1, 3).tolist())
    mesh.materials.append(scenes.diffuse())
    mesh.color_attributes.active_color = mesh.color_attributes.new("Light", "FLOAT_COLOR", "CORNER")
    specks = scenes.place("Meter", mesh)
    specks.visible_diffuse = specks.visible_glossy = specks.visible_shadow = False
    specks.visible_transmission = False
    return specks


def read(points, normals=(0, 0, 1), samples=4096, bounces=4, lift=1e-3, seed=0):
    """(n, 3) light, `lift` above each point."""
    points = np.reshape(points, (-1, 3)).astype(float)
    normals = np.broadcast_to(normals / np.linalg.norm(normals, axis=-1, keepdims=True), points.shape)
    specks = _specks(points + lift * normals, normals, lift)
    set_up_cycles(-(-samples // 3), bounces, seed)
    select_only(specks)
    bpy.ops.object.bake(target="VERTEX_COLORS", **LIGHT_PASS)
    colours = np.empty((len(points), 3, 4), np.float32)
    specks.data.color_attributes["Light"].data.foreach_get("color", colours.ravel())
    bpy.data.batch_remove([specks, specks.data, specks.data.materials[0]])
    return colours[..., :3].mean(axis=1)
