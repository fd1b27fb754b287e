"""Reads materials ahead of `read_scene`, one a step, so that a window stays alive between the steps."""

from collections.abc import Iterator

import bpy

from ..core.settings import Settings
from .cache import CACHE
from .context import Reading
from .looks import Look
from .materials import read_materials
from .nodes import Picture, reading_trees
from .scratch import Scratch
from .shading import Shadings


def warm(scene: bpy.types.Scene, settings: Settings) -> Iterator[None]:
    """Fills the cache with the materials that are made of plain images. The file may change between steps."""
    scene_uid = scene.session_uid
    slots = (slot for shown in scene.objects if not shown.hide_render for slot in shown.material_slots)
    for uid in dict.fromkeys(slot.material.session_uid for slot in slots if slot.material):
        scene = next((one for one in bpy.data.scenes if one.session_uid == scene_uid), None)
        material = next((one for one in bpy.data.materials if one.session_uid == uid), None)
        if scene and material:
            _read(scene, material, settings)
        yield


def _read(scene: bpy.types.Scene, material: bpy.types.Material, settings: Settings) -> None:
    CACHE.serve(scene)
    with Scratch() as scratch, reading_trees():
        shading = Shadings([]).of(material)
        plain = (
            isinstance(value, Picture) and needs.fits(shading.frame) for value, needs in shading.needs.items()
        )
        if shading.frame and all(plain):
            read_materials(
                [Look(shading, shading.frame)], Reading(scene, settings.thread_count, scratch, "bake")
            )
