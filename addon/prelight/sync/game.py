"""Reads the Game view's settings as plain, finite data."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.boxes import Doubles
from .game_properties import BOX, GROUP, MATERIAL, SCENE
from .properties import stored
from .volumes import box_of

Values = dict[str, Any]
_EFFECTS = ("exposure", "adapts", "tone_curve", "bloom", "star", "blur", "storage")


@dataclass(frozen=True, eq=False)
class ExposureBox:
    name: str
    box: Doubles  # as core/boxes.py lays one out
    stops: float
    blend: float


@dataclass(frozen=True, eq=False)
class Game:
    settings: Values
    materials: dict[str, Values]  # by `name_full`: those that differ from the plain view
    boxes: tuple[ExposureBox, ...]

    @property
    def has_effects(self) -> bool:
        return bool(self.materials or self.boxes or any(self.settings[n] not in (0, "off") for n in _EFFECTS))


def is_game_on(scene: bpy.types.Scene) -> bool:
    return bool((own := stored(scene, GROUP)) and own.is_on)


def is_exposure_box(candidate: bpy.types.Object) -> bool:
    return bool(candidate.type == "EMPTY" and (own := stored(candidate, GROUP)) and own.is_box)


def read_game(scene: bpy.types.Scene) -> Game | None:
    """None if the Game view has never been switched on."""
    own = stored(scene, GROUP)
    if not (own and own.is_property_set("is_on")):
        return None
    looks = {each.name_full: _values(each, MATERIAL) for each in bpy.data.materials if stored(each, GROUP)}
    materials = {
        name: look
        for name, look in looks.items()
        if look["kind"] != "solid" or look["half_lambert"] or look["camera_light"]
    }
    boxes = []
    for empty in filter(is_exposure_box, scene.objects):
        if not empty.hide_render and (box := box_of(empty)) is not None:
            values = _values(empty, BOX)
            boxes.append(ExposureBox(empty.name_full, box, values["stops"], values["blend"]))
    return Game(_values(scene, SCENE), materials, tuple(boxes))


def _values(holder: bpy.types.ID, declared: Values) -> Values:
    """A driver can make a NaN, which gives way to the default."""
    values = {}
    for name, declaration in declared.items():
        value = getattr(getattr(holder, GROUP), name)
        if not isinstance(value, str | int):
            value = np.where(np.isfinite(value), value, declaration.keywords["default"]).tolist()
        values[name] = value
    return values
