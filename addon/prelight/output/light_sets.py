"""Named light sets. The active one's bake is the scene's; the others wait in the property `prelight_sets`."""

import secrets
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import bpy

from ..core.errors import PrelightError
from ..core.layout import Layout
from ..core.settings import Settings
from ..core.snapshot import Snapshot
from . import set_states, store
from .baked import Baked, read_bake
from .digests import lamp_places, scales_digest
from .probes import refit_hemispheres
from .record import (
    KEY,
    SETS_KEY,
    VERSION,
    Record,
    check_version,
    from_property,
    has_bake,
    read_record,
    shelved_records,
)
from .restore import restore_layout
from .vertices import clear_colours, show_colours

FIRST_NAME = "Default"  # for the bake that a scene has before its first set
LONGEST_NAME = 63
LAYOUT_SETTINGS = ("texel_size", "page_size", "fit_pages", "keep_uvs", "mip_levels")


class LightSets:
    """A scene's light sets. Like the scene, it must not be kept across an undo or the loading of a file."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        check_version(scene)
        self._scene = scene

    @property
    def _entries(self) -> Any:
        return self._scene[SETS_KEY]["sets"] if SETS_KEY in self._scene else {}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry["name"] for entry in self._entries.values())

    @property
    def active(self) -> str | None:
        """None while the scene has no sets."""
        return self._entries[self._scene[SETS_KEY]["active"]]["name"] if self._entries else None

    def is_baked(self, name: str) -> bool:
        return has_bake(self._scene) if name == self.active else "bake" in self._entries[self._key(name)]

    def record(self, name: str) -> Record | None:
        if not self.is_baked(name):
            return None
        if name == self.active:
            return read_record(self._scene)
        return from_property(self._entries[self._key(name)]["bake"])

    def add(self, name: str) -> None:
        """A set that starts as the scene is lit now, and has no bake. It becomes the active one."""
        self._check_name(name)
        if not self._entries:
            keeps_bake = has_bake(self._scene) and name != FIRST_NAME
            key = secrets.token_hex(4)
            first = {"name": FIRST_NAME if keeps_bake else name}
            self._scene[SETS_KEY] = {"version": VERSION, "active": key, "sets": {key: first}}
            if not keeps_bake:
                return
        self._shelve()
        key = self._scene[SETS_KEY]["active"] = secrets.token_hex(4)
        self._entries[key] = {"name": name}
        _show(self._scene)

    def switch(self, name: str) -> None:
        """Brings back a set's bake, and its lamps and world as they were when it was left."""
        key = self._key(name)
        if name != self.active:
            self._check_editable()
            self._shelve()
            self._unshelve(key)

    def choose(self, name: str) -> None:
        """Switches to a set, or adds it."""
        (self.switch if name in self.names else self.add)(name)

    def rename(self, name: str, new_name: str) -> None:
        key = self._key(name)
        if new_name != name:
            self._check_name(new_name)
            self._entries[key]["name"] = new_name
            store.name_datablocks(self._scene)

    def remove(self, name: str) -> None:
        """Removes a set and its bake. If it is the active one, another takes its place."""
        key, record, scene = self._key(name), self.record(name), self._scene
        self._check_editable()
        if name == self.active and len(self.names) > 1:
            self.switch(next(other for other in self.names if other != name))
        del self._entries[key]
        if not self._entries:
            scene.pop(KEY, None)
            del scene[SETS_KEY]
            _show(scene)
        # A copy of the scene has the same sets, and may have the same lamps.
        if not any(key in LightSets(other)._entries for other in bpy.data.scenes):
            set_states.forget(key)
        store.remove_unused([record] if record else [])

    def _shelve(self) -> None:
        scene, key = self._scene, self._scene[SETS_KEY]["active"]
        entry = self._entries[key]
        entry["state"] = set_states.remember(scene, key)
        if has_bake(scene):
            entry["bake"] = scene[KEY]
            del scene[KEY]

    def _unshelve(self, key: str) -> None:
        scene, entry = self._scene, self._entries[key]
        scene[SETS_KEY]["active"] = key
        if "bake" in entry:
            scene[KEY] = entry["bake"]
            del entry["bake"]
        set_states.recall(scene, key, entry["state"])
        del entry["state"]
        _show(scene)

    def _key(self, name: str) -> str:
        for key, entry in self._entries.items():
            if entry["name"] == name:
                return str(key)
        known = f"The sets are {', '.join(self.names)}." if self.names else "Add it first."
        raise PrelightError(f'The scene "{self._scene.name}" has no light set "{name}". {known}')

    def _check_editable(self) -> None:
        if not self._scene.is_editable:
            raise PrelightError(
                f'The scene "{self._scene.name}" is linked. Change its light sets in its own file.'
            )

    def _check_name(self, name: str) -> None:
        self._check_editable()
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= LONGEST_NAME):
            raise PrelightError(
                f"A light set's name is 1 to {LONGEST_NAME} characters on one line, not {name!r}."
            )
        if name in self.names:
            raise PrelightError(f'There is a light set "{name}" already. Choose another name.')


def _show(scene: bpy.types.Scene) -> None:
    clear_colours(scene)
    with suppress(PrelightError):  # A set whose files are lost must still be reached, to bake it again.
        refit_hemispheres(scene)
        if has_bake(scene) and any(receiver.role == "vertex" for receiver in read_record(scene).receivers):
            baked = read_bake(scene, "bake")
            show_colours(scene, baked.snapshot, baked.light.vertices)
    store.show_active(scene)


def shared_changes(shelved: Record, active: Record, baked: Baked) -> list[str]:
    """What outdates a set that is not the active one. Its lamps and its sky are meant to differ."""
    snapshot, then = baked.snapshot, shelved.inputs
    boosts = {each.report.settings.get("emission_boost") for each in (shelved, active)}
    materials = (m for m in snapshot.materials if len(boosts) == 1 or not any(m.emission.factor))
    named: tuple[Any, ...] = (*snapshot.copies, *shelved.receivers, *materials, *snapshot.volumes)
    shared = {each.name for each in named}
    moved = [name for name, at in lamp_places(snapshot).items() if then.lamp_places.get(name, at) != at]
    return [name for name in baked.restored.changes if name in shared or name in then.volumes] + moved


def shared_layout(scene: bpy.types.Scene, snapshot: Snapshot, settings: Settings) -> Layout | None:
    """The layout that a bake is to keep: a locked one, or else another set's that suits it."""
    others = shelved_records(scene)
    if settings.lock_layout and (others or has_bake(scene)):
        restored = restore_layout(read_record(scene) if has_bake(scene) else others[0], snapshot)
        return restored.complete(
            "The layout is locked, but no longer fits", "Undo that, or turn off Lock Layout."
        )
    for record in others:
        used = asdict(Settings()) | record.report.settings
        is_alike = all(used[name] == getattr(settings, name) for name in LAYOUT_SETTINGS)
        if is_alike and record.inputs.scales == scales_digest(snapshot):
            restored = restore_layout(record, snapshot)
            placed = sum(map(bool, restored.layout.placements))
            wanted = sum(copy.role == "lightmap" for copy in snapshot.copies)
            if placed and placed == wanted == sum(bool(each.placements) for each in record.receivers):
                return restored.layout
    return None
