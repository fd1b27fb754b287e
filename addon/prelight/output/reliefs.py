"""The MI maps that a scene keeps for its materials. They lie apart from the bake, and outlast a new one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import bpy

from ..core.details import Detail, ReliefImages
from ..core.errors import PrelightError, Problem
from ..core.snapshot import Snapshot
from ..sync.details import read_normal_maps, worn_materials
from ..sync.nodes import is_missing
from ..sync.relief_orders import Choice, choose
from .pages import new_page_image, place_files

KEY = "prelight_relief"
VERSION = 1
_MAPS = ("weights", "normals")


@dataclass(frozen=True)
class Entry:
    key: str  # of what was traced: materials with the same one share their images
    stamp: str  # see `Choice.stamp`
    weights: bpy.types.Image
    normals: bpy.types.Image


def read_entries(scene: bpy.types.Scene) -> dict[bpy.types.Material, Entry]:
    """Those whose material and images are still there."""
    return {
        item["material"]: Entry(item["key"], item["stamp"], *(item[name] for name in _MAPS))
        for item in _items(scene)
        if item.get("material") and not any(is_missing(item.get(name)) for name in _MAPS)
    }


def _items(scene: bpy.types.Scene) -> list[Any]:
    if KEY in scene and scene[KEY]["version"] > VERSION:
        raise PrelightError(f'The MI maps of "{scene.name}" are from a newer Prelight. Update it.')
    return list(scene[KEY]["entries"]) if KEY in scene else []


def is_current(entry: Entry, choice: Choice | Problem | None) -> bool:
    try:
        return isinstance(choice, Choice) and choice.stamp() == entry.stamp
    except PrelightError:
        return False


def read_details(scene: bpy.types.Scene, snapshot: Snapshot, problems: list[Problem]) -> dict[str, Detail]:
    """By the `name_full` of each material that has relief. The snapshot is a view's or an export's."""
    details, worn = read_normal_maps(snapshot, problems), worn_materials(snapshot)
    for material, entry in read_entries(scene).items():
        name, choice = material.name_full, choose(material) if material in worn else None
        if isinstance(choice, Choice) and is_current(entry, choice):
            plain = details.get(name) or Detail(choice.frame.layer, choice.frame.image_from_uv, None)
            details[name] = replace(
                plain, relief=ReliefImages(entry.weights.name_full, entry.normals.name_full)
            )
        elif choice:
            cause = "Its relief has changed since it was traced, so its MI maps are left out."
            problems.append(Problem(name, cause, "Trace it again."))
    return details


def store(
    scene: bpy.types.Scene,
    wanted: Mapping[bpy.types.Material, tuple[str, str]],
    files: Mapping[str, tuple[bytes, bytes]],
) -> list[Problem]:
    """`wanted` holds each material's key and stamp, and `files` the EXR files of each key that is new."""
    entries = read_entries(scene)
    images = {entry.key: (entry.weights, entry.normals) for entry in entries.values()}
    paths, problems = place_files([one for pair in files.values() for one in pair])
    for material, (key, stamp) in wanted.items():
        if key in files and key not in images:
            weights, normals = (
                new_page_image(f"MI {name} {material.name}", paths.get(encoded, encoded))
                for name, encoded in zip(_MAPS, files[key], strict=True)
            )
            images[key] = weights, normals
        if key in images:
            entries[material] = Entry(key, stamp, *images[key])
    _write(scene, entries)
    return problems


def clear(scene: bpy.types.Scene, materials: Iterable[bpy.types.Material] | None = None) -> None:
    """By default, the maps of every material."""
    entries = read_entries(scene)
    gone = set(entries if materials is None else materials)
    _write(scene, {material: entry for material, entry in entries.items() if material not in gone})


def _write(scene: bpy.types.Scene, entries: Mapping[bpy.types.Material, Entry]) -> None:
    before = {item.get(name) for item in _items(scene) for name in _MAPS} - {None}
    scene.pop(KEY, None)
    if entries:
        items = [{"material": material, **vars(entry)} for material, entry in entries.items()]
        scene[KEY] = {"version": VERSION, "entries": items}
    bpy.data.batch_remove([image for image in before if not image.users])
