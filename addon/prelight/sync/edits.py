"""Notes what the artist edits, and reads only that again."""

from dataclasses import replace

import bpy

from ..core.settings import Settings
from ..core.snapshot import Lamp, Snapshot, choose_sun
from .context import Reading
from .groups import sky_group
from .nodes import reading_trees
from .objects import Walk
from .patterns import apply_trees
from .scene import read_scene
from .scratch import Scratch
from .worlds import read_world

_WITHOUT_LIGHT = {"CAMERA", "SPEAKER"}


class Edits:
    """What has changed since the last reading. Holds no reference into Blender."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.lamps: set[str] = set()
        self.has_sky = False
        self.has_others = False  # such as a material, or an object that was added
        self.has_shapes = False  # which need a new solver
        self._outline = _outline(scene)

    def __bool__(self) -> bool:
        return bool(self.lamps) or self.has_sky or self.has_others or self.has_shapes

    def note(self, scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
        has_world = depsgraph.id_type_updated("WORLD")
        for update in depsgraph.updates:
            edited = update.id.original
            if isinstance(edited, bpy.types.Object):
                is_reshaped = update.is_updated_transform or update.is_updated_geometry
                if has_world and not is_reshaped:  # Blender 4.5 updates every object with the world.
                    continue
                if edited.type == "LIGHT":
                    self.lamps.add(edited.name_full)
                elif edited.type not in _WITHOUT_LIGHT:
                    self.has_others = True
                    self.has_shapes |= is_reshaped
            elif isinstance(edited, bpy.types.World):
                self.has_sky = True
            elif isinstance(edited, bpy.types.Material | bpy.types.Image | bpy.types.Collection):
                self.has_others = True
            elif isinstance(edited, bpy.types.Scene):  # A click that only selects updates it too.
                self.has_others |= _outline(scene) != self._outline


def _outline(scene: bpy.types.Scene) -> tuple[object, ...]:
    layers = [(layer.use, layer.material_override, layer.world_override) for layer in scene.view_layers]
    counts = [len(layer.objects) for layer in scene.view_layers]
    return repr((scene.world, layers)), *counts


def read_edits(scene: bpy.types.Scene, settings: Settings, snapshot: Snapshot, edits: Edits) -> Snapshot:
    """`snapshot`, as the scene is now. An edit of lamps or of the sky reads no mesh and no material."""
    if not (edits.has_others or edits.has_shapes):
        with Scratch() as scratch, reading_trees():
            reading = Reading(scene, settings.thread_count, scratch, "bake")
            edited = _with_lamps(snapshot, edits.lamps, reading)
            if edited and edits.has_sky:
                edited = _with_sky(edited, reading)
        if edited:
            return replace(edited, sun=choose_sun(edited.lamps))
    return read_scene(scene, settings)


def _with_lamps(snapshot: Snapshot, names: set[str], reading: Reading) -> Snapshot | None:
    """None unless each is a plain lamp that was baked, and still is."""
    numbers = {lamp.name: number for number, lamp in enumerate(snapshot.lamps)}
    layer, lamps, walk = bpy.context.view_layer, list(snapshot.lamps), Walk(reading)
    for name in names:
        own = layer.objects.get(name)
        if name not in numbers or own is None or not _is_plain(own, lamps[numbers[name]]):
            return None
        read = apply_trees(walk.lamp_alone(own.evaluated_get(layer.depsgraph)), reading)
        if (
            len(read) != 1
            or read[0].light_link
            or read[0].shadow_link
            or any(f"/{name}" in k for k in numbers)
        ):
            return None
        lamps[numbers[name]] = read[0]
    return replace(snapshot, lamps=tuple(lamps))


def _is_plain(own: bpy.types.Object, before: Lamp) -> bool:
    """Whether the viewport has it as the render does. Linking is also written into the copies."""
    return own.visible_get() and not (own.hide_render or before.light_link or before.shadow_link)


def _with_sky(snapshot: Snapshot, reading: Reading) -> Snapshot | None:
    """A sky's sun disc is a lamp that is named after the world. None if there are more or fewer of them."""
    sky, suns = read_world(reading)
    group, discs = sky_group(reading), {sun.name: sun for sun in suns}
    world = bpy.context.view_layer.world_override or reading.scene.world
    before = {lamp.name for lamp in snapshot.lamps if world and lamp.name.startswith(f"{world.name_full}/")}
    if before != discs.keys():
        return None
    lamps = (
        replace(discs[lamp.name], group=group) if lamp.name in discs else lamp for lamp in snapshot.lamps
    )
    return replace(snapshot, sky=sky, sky_group=group, lamps=tuple(lamps))
