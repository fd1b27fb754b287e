"""Prelight's unwrapper and packer beside xatlas, at the same texel size and padding.

usage: python benchmarks/unwrap.py [SCENE ...] [--pictures FOLDER]

Needs bpy, and xatlas from PyPI. With no scene it builds one. xatlas knows no instances, so both get every
copy as a mesh of its own, in world space. Times are CPU seconds, summed over threads.
"""

import argparse
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from measuring import open_scene
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.unwrap import lay_out

COS_HARD_FOLD = 0.5
# Without a limit, one chart that xatlas fails to flatten can make its whole atlas a long, empty strip.
LARGEST_CHART = 1400


@dataclass
class Atlas:
    texels: np.ndarray  # (T, 3, 2) where each triangle lies on its page
    pages: np.ndarray  # (T,)
    page_sizes: list
    seconds: float


def without_instances(snapshot):
    meshes, copies = [], []
    for copy in (copy for copy in snapshot.copies if copy.role == "lightmap"):
        mesh, linear = snapshot.meshes[copy.mesh], copy.world_from_object[:3, :3]
        positions = mesh.positions @ linear.T + (copy.world_from_object[:3, 3] - snapshot.origin)
        normals = mesh.normals @ np.linalg.pinv(linear)
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-30
        copies.append(replace(copy, mesh=len(meshes), world_from_object=np.eye(4), texel_scale=1.0))
        meshes.append(
            replace(mesh, positions=positions.astype("f4"), normals=normals.astype("f4"), lightmap_uvs=None)
        )
    return replace(snapshot, meshes=tuple(meshes), copies=tuple(copies), origin=np.zeros(3))


def run_prelight(snapshot, settings):
    start = time.process_time()
    layout = lay_out(snapshot, settings, Progress())
    seconds = time.process_time() - start
    texels, pages = [], []
    for copy, placements in zip(snapshot.copies, layout.placements, strict=True):
        if placements:
            mesh = layout.meshes[copy.mesh]
            rows = np.array([(*p.scale, *p.offset, *layout.page_sizes[p.page], p.page) for p in placements])
            rows = rows[mesh.parts, None]
            texels.append((mesh.uvs * rows[..., :2] + rows[..., 2:4]) * rows[..., 4:6])
            pages.append(rows[:, 0, 6].astype(int))
    return Atlas(np.concatenate(texels), np.concatenate(pages), list(layout.page_sizes), seconds), layout


def run_xatlas(snapshot, texel_size):
    import xatlas

    inputs = []
    for mesh in snapshot.meshes:
        corners = np.concatenate([mesh.positions[mesh.triangles], mesh.normals], axis=2).reshape(-1, 6)
        vertices, triangles = np.unique(corners, axis=0, return_inverse=True)
        # Its tolerances are absolute, so it works in texels.
        positions = vertices[:, :3] / np.float32(texel_size)
        inputs.append((positions, triangles.reshape(-1, 3).astype("u4"), vertices[:, 3:].copy()))
    options = xatlas.PackOptions()
    options.texels_per_unit, options.padding, options.bilinear = 1, 0, True
    options.max_chart_size = LARGEST_CHART
    start = time.process_time()
    atlas = xatlas.Atlas()
    for positions, triangles, normals in inputs:
        atlas.add_mesh(positions, triangles, normals)
    atlas.generate(pack_options=options)
    seconds = time.process_time() - start
    size = (atlas.width, atlas.height)
    texels = np.concatenate([uvs[triangles] for _, triangles, uvs in map(atlas.get_mesh, range(len(inputs)))])
    return Atlas(texels.astype(float) * size, np.zeros(len(texels), int), [size], seconds)


def measure(snapshot, atlas, texel_size):
    """Seams are edges that two faces share in the world, but not on the page."""
    corners = np.concatenate([mesh.positions[mesh.triangles] for mesh in snapshot.meshes]).astype(float)
    owners = np.repeat(np.arange(len(snapshot.meshes)), [3 * len(mesh.triangles) for mesh in snapshot.meshes])
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    steps = np.diff(atlas.texels, axis=1)
    uv_areas = np.abs(steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 0, 1] * steps[:, 1, 0]) / 2
    lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
    uv_lengths = np.linalg.norm(np.roll(atlas.texels, -1, axis=1) - atlas.texels, axis=2)

    points = np.column_stack([owners, corners.reshape(-1, 3) + 0.0])
    uvs = np.column_stack([np.repeat(atlas.pages, 3), atlas.texels.reshape(-1, 2)])
    is_real = np.repeat(areas > 0, 3)
    in_world, on_page = twins_of(points, is_real), twins_of(np.column_stack([points, uvs]), is_real)
    units = np.repeat(normals / (2 * areas[:, None] + 1e-300), 3, axis=0)
    twins = np.where(on_page >= 0, on_page, in_world)
    is_hard = (units * units[twins]).sum(axis=1) < COS_HARD_FOLD
    is_seam = (in_world >= 0) & (on_page < 0)
    ratios = np.log((uv_lengths * texel_size + texel_size) / (lengths + texel_size))
    texel_count = sum(width * height for width, height in atlas.page_sizes)
    return {
        "seconds": atlas.seconds,
        "megatexels": texel_count / 1e6,
        "fill": uv_areas.sum() / texel_count,
        "seams": lengths.ravel()[is_seam].sum() / 2,
        "soft seams": lengths.ravel()[is_seam & ~is_hard].sum() / 2,
        "folds uncut": lengths.ravel()[(on_page >= 0) & is_hard].sum() / 2,
        "stretch": np.sqrt(np.average((ratios**2).mean(axis=1), weights=areas)),
    }


def twins_of(corner_keys, is_real):
    """For each edge, one that runs the other way between equal keys, or -1."""
    rows = np.ascontiguousarray(corner_keys).view(f"V{8 * corner_keys.shape[1]}").ravel()
    starts = np.unique(rows, return_inverse=True)[1]
    ends = np.roll(starts.reshape(-1, 3), -1, axis=1).ravel()
    forward, backward = np.where(is_real, starts << 32 | ends, -1), ends << 32 | starts
    order = np.argsort(forward)
    twins = order[np.minimum(np.searchsorted(forward[order], backward), len(order) - 1)]
    return np.where(is_real & (forward[twins] == backward), twins, -1)


def draw(atlas, colours, stem):
    from PIL import Image, ImageDraw

    for page, size in enumerate(atlas.page_sizes):
        picture = Image.new("RGB", size)
        pen = ImageDraw.Draw(picture)
        for index in np.flatnonzero(atlas.pages == page):
            pen.polygon((atlas.texels[index] - 0.5).ravel().tolist(), tuple(colours[index].tolist()))
        picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(f"{stem}_{page}.png")


def compare(name, scene, pictures):
    shared, layout = run_prelight(scene, Settings())
    snapshot, texel_size = without_instances(scene), layout.texel_size
    atlases = {
        "prelight": run_prelight(snapshot, Settings(texel_size=texel_size, page_size=8192))[0],
        "xatlas": run_xatlas(snapshot, texel_size),
    }
    print(f"{name}: {len(atlases['xatlas'].pages):,} triangles, texel size {texel_size:g}")
    print(f"  with instances and default settings: seconds {shared.seconds:.3f}, pages {shared.page_sizes}")
    for tool, atlas in atlases.items():
        figures = measure(snapshot, atlas, texel_size)
        print(f"  {tool:9}", ", ".join(f"{label} {value:.3f}" for label, value in figures.items()))
        if pictures:
            normals = np.concatenate([mesh.normals[:, 0] for mesh in snapshot.meshes])
            draw(atlas, (150 + 100 * normals).astype(int), pictures / f"{name}_{tool}")


def build_scene():
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    rng, add = np.random.default_rng(1), bpy.ops.mesh
    add.primitive_grid_add(x_subdivisions=150, y_subdivisions=150, size=40)
    for vertex in bpy.context.object.data.vertices:
        vertex.co.z = np.sin(vertex.co.x / 2) * np.cos(vertex.co.y / 3)
    shapes = (add.primitive_cube_add, add.primitive_cylinder_add, add.primitive_uv_sphere_add)
    for shape in (*shapes, add.primitive_torus_add, add.primitive_monkey_add) * 12:
        shape(location=rng.uniform(-20, 20, 3), rotation=rng.uniform(0, 6, 3))
        bpy.context.object.scale = rng.uniform(0.4, 1.5, 3)
        bpy.ops.object.shade_smooth_by_angle(angle=1.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scenes", nargs="*", type=Path, help=".blend, glTF or OBJ")
    parser.add_argument(
        "--pictures", type=Path, help="draw each atlas here, coloured by normal; needs Pillow"
    )
    arguments = parser.parse_args()
    import bpy
    from prelight.sync import read_scene

    if arguments.pictures:
        arguments.pictures.mkdir(parents=True, exist_ok=True)
    for path in arguments.scenes or [None]:
        open_scene(path.resolve()) if path else build_scene()
        compare(path.stem if path else "props", read_scene(bpy.context.scene, Settings()), arguments.pictures)


if __name__ == "__main__":
    main()
