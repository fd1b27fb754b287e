"""The stages of reading a scene."""

from dataclasses import replace

import bpy
import numpy as np

from ..core.errors import PrelightError, Problem
from ..core.settings import Settings
from ..core.snapshot import Copy, Material, Snapshot, choose_sun
from . import properties
from .cache import CACHE
from .context import Purpose, Reading
from .finishes import read_finish
from .groups import part_emitters, sky_group
from .looks import plan
from .materials import read_materials
from .meshes import FARTHEST
from .nodes import reading_trees, rgb
from .objects import Stage, Walk, fit_slots, unique_names
from .panoramas import Doubles
from .patterns import apply_trees
from .roles import group_levels
from .scatters import find_scatters
from .scratch import Scratch, with_render_depsgraph
from .volumes import read_volumes
from .worlds import read_world


def read_scene(scene: bpy.types.Scene, settings: Settings, purpose: Purpose = "bake") -> Snapshot:
    """The scene as its final render sees it. Call it on the main thread; the file is left as it was."""
    properties.register()
    if "cycles" not in bpy.context.preferences.addons:
        raise PrelightError("Prelight reads lamps and materials as Cycles does. Enable the Cycles add-on.")
    CACHE.serve(scene)
    with Scratch() as scratch, reading_trees():
        reading = Reading(scene, settings.thread_count, scratch, purpose)
        reading.problems.extend(_missing_libraries())
        walk = Walk(reading)
        stage = with_render_depsgraph(scene, walk, walk.twins.guests)
        _put_in_order(stage, reading.problems)
        fit_slots(stage)
        wardrobe = plan(stage)
        groups = part_emitters(stage, wardrobe)
        materials = _in_groups(read_materials(wardrobe.looks, reading), groups)
        finishes = tuple(read_finish(*pair, reading) for pair in zip(wardrobe.looks, materials, strict=True))
        sky, suns = read_world(reading)
        lamps = [
            *apply_trees(stage.lamps, reading),
            *(replace(sun, group=sky_group(reading)) for sun in suns),
        ]
        live_lamps = apply_trees(sorted(stage.live_lamps, key=lambda pair: pair[0].name), reading)
    names = unique_names([lamp.name for lamp in lamps])
    centres, radii = _bounds(stage)
    find_scatters(scene, stage, radii)
    volumes = read_volumes(scene, reading.problems)
    return Snapshot(
        meshes=tuple(wardrobe.meshes),
        copies=_copies(stage, wardrobe.outfits, centres),
        materials=tuple(_boosted(material, settings.emission_boost) for material in materials),
        lamps=tuple(replace(lamp, name=name) for lamp, name in zip(lamps, names, strict=True)),
        sky=sky,
        origin=_origin(stage, centres, radii),
        problems=tuple(dict.fromkeys(reading.problems)),
        shown_materials=tuple(materials),
        finishes=finishes,
        sun=choose_sun(lamps),
        sky_group=sky_group(reading),
        volumes=volumes,
        live_lamps=tuple(lamp for lamp in live_lamps if not lamp.is_prelight_only),
    )


def _in_groups(materials: list[Material], groups: list[str]) -> list[Material]:
    return [replace(one, group=groups[k]) if groups[k] else one for k, one in enumerate(materials)]


def _boosted(material: Material, boost: float) -> Material:
    emission = replace(material.emission, factor=rgb(np.multiply(material.emission.factor, boost)))
    return material if boost == 1 else replace(material, emission=emission)


def _missing_libraries() -> list[Problem]:
    cause = "The library cannot be found, so nothing that is linked from it is baked."
    remedy = "Restore it with File > External Data > Find Missing Files, and reopen the file."
    return [Problem(library.name, cause, remedy) for library in bpy.data.libraries if library.is_missing]


def _put_in_order(stage: Stage, problems: list[Problem]) -> None:
    """Sorts by name, since Blender's order depends on the file's history, and drops what has no place."""
    is_finite = (np.abs(stage.matrices) < FARTHEST).all(axis=(1, 2))
    axes = np.where(is_finite[:, None, None], stage.matrices[:, :3, :3], 0)
    # One flat axis leaves a surface. Any two of the three axes span an area.
    has_area = np.abs(np.cross(axes, np.roll(axes, 1, axis=2), axis=1)).max(axis=(1, 2), initial=0) > 1e-24
    for index in np.flatnonzero(~has_area):
        prop = stage.props[index]
        # Scaling instances to nothing is how scatter tools thin them out.
        if not (is_finite[index] and prop.settings["is_instance"]):
            fault = "Its scale is zero" if is_finite[index] else "Its transform is not finite"
            cause, remedy = f"{fault}, so it is left out.", "Clear its transform, or delete it."
            problems.append(Problem(prop.source.name_full, cause, remedy))
    order = sorted(np.flatnonzero(has_area).tolist(), key=lambda index: stage.props[index].name)
    stage.props = [stage.props[index] for index in order]
    stage.random_ids = [stage.random_ids[index] for index in order]
    stage.matrices = stage.matrices[order]
    stage.lamps.sort(key=lambda pair: pair[0].name)


def _bounds(stage: Stage) -> tuple[Doubles, Doubles]:
    """The centre and the radius of each placement in the world."""
    boxes = {}
    for shape in {prop.shape for prop in stage.props}:
        # A thousand vertices place a shape well enough.
        sample = shape.mesh.positions[:: 1 + len(shape.mesh.positions) // 1000]
        boxes[shape] = (*sample.min(axis=0).tolist(), *sample.max(axis=0).tolist())
    low, high = np.array([boxes[prop.shape] for prop in stage.props]).reshape(-1, 2, 3).swapaxes(0, 1)
    axes = stage.matrices[:, :3, :3]
    centres = np.einsum("nij,nj->ni", axes, (low + high) / 2) + stage.matrices[:, :3, 3]
    return centres, np.linalg.norm(np.einsum("nij,nj->ni", np.abs(axes), (high - low) / 2), axis=1)


def _origin(stage: Stage, centres: Doubles, radii: Doubles) -> Doubles:
    """A point amid most of the scene's detail. A median, so that a stray prop cannot drag it away."""
    detail = [len(prop.shape.mesh.faces) * (prop.settings["role"] != "ignored") for prop in stage.props]
    weights = radii * np.sqrt(detail)
    if not weights.any():
        return np.zeros(3)

    def median(values: Doubles) -> float:
        order = values.argsort()
        running = weights[order].cumsum()
        return float(values[order[running.searchsorted(running[-1] / 2)]])

    middle = np.array([median(axis) for axis in centres.T])
    # On a grid as coarse as the scene is wide, it stays put when a prop moves, and is 0 for most scenes.
    step = 2 ** np.ceil(np.log2(2 * median(np.linalg.norm(centres - middle, axis=1) + radii)))
    origin: Doubles = np.round(middle / step) * step + 0.0
    return origin


def _copies(stage: Stage, outfits: list[tuple[int, tuple[int, ...]]], centres: Doubles) -> tuple[Copy, ...]:
    names = unique_names([prop.name for prop in stage.props])
    levels = group_levels([prop.level for prop in stage.props], centres)
    for prop in set(stage.props):
        prop.settings["lit_by"] = stage.light_links.bits(prop.member, prop.source)
        prop.settings["shadows"] = stage.shadow_links.bits(prop.member, prop.source)
    copies = []
    for index, (prop, matrix) in enumerate(zip(stage.props, stage.matrices, strict=True)):
        (mesh, materials), (group, level) = outfits[index], levels.get(index, (0, 0))
        copies.append(
            Copy(names[index], mesh, matrix, materials, lod_group=group, lod_level=level, **prop.settings)
        )
    return tuple(copies)
