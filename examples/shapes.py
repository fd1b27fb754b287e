"""The courtyard's geometry: boxes, turned profiles, sheets and foliage. None has lightmap UVs."""

from math import pi

import bpy
import numpy as np

TEXTURE_METRES = 2


def place(name, data, location=(0, 0, 0), turn=0.0):
    placed = bpy.data.objects.new(name, data)
    placed.location, placed.rotation_euler.z = location, turn
    bpy.context.scene.collection.objects.link(placed)
    return placed


def solid(name, points, faces, material, smooth=False):
    """Textured by projection along each face's main axis."""
    mesh = bpy.data.meshes.new(name)
    points = np.reshape(points, (-1, 3))
    mesh.from_pydata(points.tolist(), [], np.asarray(faces).tolist(), shade_flat=not smooth)
    if smooth:
        mesh.set_sharp_from_angle(angle=0.7)
    mesh.materials.append(material)
    axes = np.array([(1, 2), (0, 2), (0, 1)])[np.abs([face.normal for face in mesh.polygons]).argmax(axis=1)]
    uvs = np.take_along_axis(points[np.asarray(faces)], axes[:, None], axis=2) / TEXTURE_METRES
    mesh.uv_layers.new().uv.foreach_set("vector", uvs.astype(np.float32).ravel())
    return place(name, mesh)


def box(name, x, y, z, material, bevel=0.0):
    """Between two values on each axis."""
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    made = solid(name, [(a, b, c) for a in x for b in y for c in z], faces, material)
    if bevel:
        made.modifiers.new("Bevel", "BEVEL").width = bevel
    return made


def sheet(name, grid, material, smooth=False):
    """From (rows, columns, 3) points. Seen from the front, columns run right and rows run up."""
    rows, columns, _ = np.shape(grid)
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return solid(name, grid, first + np.array([0, 1, columns + 1, columns]), material, smooth)


def turned(name, profile, material, sides=20):
    """A profile of (radius, height), bottom to top, swept around Z."""
    angles = np.arange(sides) * 2 * pi / sides
    points = [(r * np.cos(a), r * np.sin(a), z) for r, z in profile for a in angles]
    ring = [(k, (k + 1) % sides, (k + 1) % sides + sides, k + sides) for k in range(sides)]
    faces = np.concatenate([np.add(ring, row * sides) for row in range(len(profile) - 1)])
    return solid(name, points, faces, material, smooth=sides > 8)


def foliage(name, clumps, material, leaves, length, seed=0):
    """Leaves scattered over spheres of (x, y, z, radius), roughly facing outward."""
    random = np.random.default_rng(seed)
    clumps = np.array(clumps, float)
    clump = clumps[random.choice(len(clumps), leaves, p=clumps[:, 3] ** 2 / np.sum(clumps[:, 3] ** 2))]
    outward = _unit(random.normal(size=(leaves, 3)))
    centres = clump[:, :3] + outward * clump[:, 3:] * random.uniform(0.6, 1.05, (leaves, 1))
    normals = _unit(outward + random.normal((0, 0, 0.4), 0.45, (leaves, 3)))
    along = _unit(np.cross(normals, random.normal(size=(leaves, 3)))) * length / 2
    across = np.cross(normals, along) * 0.6
    points = centres[:, None] + np.stack([along, across, -along, -across], axis=1)
    return solid(name, points, np.arange(4 * leaves).reshape(-1, 4), material)


def repeat(made, count, step):
    array = made.modifiers.new("Array", "ARRAY")
    array.count, array.use_relative_offset, array.use_constant_offset = count, False, True
    array.constant_offset_displace = step
    return made


def kit(name, parts, places):
    """Gathers `parts` into a collection, and instances it at each (x, y, z, turn)."""
    collection = bpy.data.collections.new(name)
    for part in parts:
        bpy.context.scene.collection.objects.unlink(part)
        collection.objects.link(part)
    for *location, turn in places:
        instance = place(name, None, location, turn)
        instance.empty_display_size = 0.1
        instance.instance_type, instance.instance_collection = "COLLECTION", collection


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
