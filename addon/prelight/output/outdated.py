"""What has changed since the bake, quickly enough for each redraw."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy

from ..core.settings import SCENE_SETTINGS, Settings
from ..sync.properties import read_settings
from .marks import DRESS, Mark, Marker
from .record import KEY, SETS_KEY, Inputs, has_bake, read_inputs, read_report
from .report import Report

# These set the effort of the next bake. The light of the last one is none the worse for a change.
_EFFORT = (
    "quality",
    "texel_size",
    "page_size",
    "fit_pages",
    "keep_uvs",
    "lock_layout",
    "threads",
    "diagnostics",
)
_OF_THE_LIGHT = [declared for declared in SCENE_SETTINGS if declared.name not in _EFFORT]

_marker = Marker()
_answers: dict[int, tuple[str, ...]] = {}  # by scene
# For a bake whose marks this Blender cannot compare: those of the scene when it was first asked about.
_first_seen: dict[str, list[Mark]] = {}


def take_marks(scene: bpy.types.Scene) -> str:
    """For the record, at the moment when a bake reads the scene."""
    return json.dumps(
        {"blender": bpy.app.version[:2], "set": _active_set(scene), "marks": Marker().marks(scene)}
    )


def are_of_active_set(scene: bpy.types.Scene, marks: str) -> bool:
    return bool(json.loads(marks)["set"] == _active_set(scene))


def _active_set(scene: bpy.types.Scene) -> str | None:
    return scene[SETS_KEY]["active"] if SETS_KEY in scene else None


def changes(scene: bpy.types.Scene) -> tuple[str, ...]:
    """The names of what was edited after the bake, as of the last update of the view layer."""
    if not has_bake(scene):
        return ()
    if scene.session_uid not in _answers:
        now, inputs = _marker.marks(scene), read_inputs(scene)
        stored = json.loads(scene[KEY].get("marks") or "{}")
        is_comparable = stored.get("blender") == list(bpy.app.version[:2])
        then = stored["marks"] if is_comparable else _first_seen.setdefault(scene[KEY]["report"], now)
        names = [*_differing(now, then), *changed_settings(scene, inputs, read_report(scene)), *inputs.unseen]
        _answers[scene.session_uid] = tuple(dict.fromkeys(names))
    return _answers[scene.session_uid]


def _differing(now: Sequence[Mark], then: Sequence[Mark]) -> list[str]:
    more, same = Counter(mark for mark, _ in now), {(mark, name) for mark, name in then} & set(now)
    more.subtract(mark for mark, _ in then)
    names = [name for mark, name in (*now, *then) if more[mark] and (mark, name) not in same]
    return [name for name in names if name != DRESS] or names


def changed_settings(scene: bpy.types.Scene, inputs: Inputs, report: Report) -> list[str]:
    """Their labels. One that a script overrode counts once the scene's own value changes."""
    now = read_settings(scene)
    return [
        declared.metadata["about"].label
        for declared in _OF_THE_LIGHT
        if inputs.scene_settings
        and getattr(now, declared.name)
        not in (
            then.get(declared.name, declared.default) for then in (inputs.scene_settings, report.settings)
        )
    ]


def baked_settings(scene: bpy.types.Scene, report: Report) -> Settings:
    """Those with which the scene reads as it did for the bake."""
    used = {each.name: report.settings.get(each.name, each.default) for each in _OF_THE_LIGHT}
    return replace(read_settings(scene), **used)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _note_updates(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    _answers.clear()
    for update in depsgraph.updates:
        _marker.forget(update.id.original.session_uid)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def forget(*_: Any) -> None:
    """After any change that the dependency graph does not tell of."""
    global _marker
    _marker = Marker()
    _answers.clear()


HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _note_updates),
    (bpy.app.handlers.frame_change_post, _note_updates),
    (bpy.app.handlers.undo_post, forget),
    (bpy.app.handlers.redo_post, forget),
    (bpy.app.handlers.load_post, forget),
)
