"""The switch, dimmer and tint of each light group: properties of the scene, so that they take keyframes."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, FloatVectorProperty

from ..core.errors import PrelightError
from ..core.snapshot import Rgb
from .nodes import rgb

NAME = "prelight_groups"
STRONGEST = 1e4
WHITE: Rgb = (1.0, 1.0, 1.0)


class PrelightGroup(bpy.types.PropertyGroup):  # type: ignore[misc]
    __annotations__ = {
        "is_on": BoolProperty(name="On", description="Switch the group's light", default=True),
        "strength": FloatProperty(
            name="Strength",
            description="Multiplies the group's light; 1 is as it was baked",
            default=1.0,
            min=0,
            max=STRONGEST,
            soft_max=2,
        ),
        "tint": FloatVectorProperty(
            name="Tint",
            description="Multiplies the colour of the group's light",
            subtype="COLOR",
            default=WHITE,
            min=0,
            max=STRONGEST,
            soft_max=1,
        ),
    }


def register() -> None:
    if not PrelightGroup.is_registered:
        bpy.utils.register_class(PrelightGroup)
        setattr(bpy.types.Scene, NAME, CollectionProperty(type=PrelightGroup, name="Light Groups"))


def unregister() -> None:
    if PrelightGroup.is_registered:
        delattr(bpy.types.Scene, NAME)
        bpy.utils.unregister_class(PrelightGroup)


def controls(scene: bpy.types.Scene) -> Any:
    return getattr(scene, NAME)


def control_of(scene: bpy.types.Scene, name: str, baked: Sequence[str]) -> Any:
    if name not in baked:
        known = f"Its groups are {', '.join(baked)}." if baked else "It has none."
        raise PrelightError(
            f'The bake of "{scene.name}" has no light group "{name}". {known} '
            "Put a lamp that is on into the group, and bake again."
        )
    if name not in controls(scene):
        fit_controls(scene, baked)
    return controls(scene)[name]


def read_gains(scene: bpy.types.Scene) -> tuple[tuple[str, Rgb], ...]:
    """At the current frame, for each group that is not as it was baked."""
    gains = ((c.name, rgb([c.is_on * c.strength * tint for tint in c.tint])) for c in controls(scene))
    return tuple((name, gain) for name, gain in gains if gain != WHITE)


def fit_controls(scene: bpy.types.Scene, names: Iterable[str]) -> None:
    """Each name gets controls. Those of other names go, unless the artist has set or animated them."""
    wanted, existing = list(names), controls(scene)
    # Keyframes find a control by its place in the list, so nothing may move up in an animated one.
    is_animated = bool(existing and animated_groups(scene))
    for index in reversed(range(len(existing))):
        control = existing[index]
        is_untouched = control.is_on and control.strength == 1 and tuple(control.tint) == WHITE
        if control.name not in wanted and is_untouched and not is_animated:
            existing.remove(index)
    for name in wanted:
        if name not in existing:
            existing.add().name = name
    if not existing:
        scene.property_unset(NAME)


def animated_groups(scene: bpy.types.Scene) -> list[str]:
    """Those with a keyframe or a driver."""
    if (animation := scene.animation_data) is None:
        return []
    actions = {animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)}
    strips = (strip for action in actions - {None} for layer in action.layers for strip in layer.strips)
    curves = [curve for strip in strips for bag in strip.channelbags for curve in bag.fcurves]
    owners = {curve.data_path.rpartition(".")[0] for curve in (*curves, *animation.drivers)}
    return [
        control.name
        for index, control in enumerate(controls(scene))
        if {f"{NAME}[{index}]", f'{NAME}["{bpy.utils.escape_identifier(control.name)}"]'} & owners
    ]
