"""Lamps that only a bake sees. Blender's own ray visibility hides them, so it holds without the add-on."""

from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty

RAYS = ("camera", "diffuse", "glossy", "transmission", "volume_scatter")
_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def _hide_or_show(own: Any, context: bpy.types.Context) -> None:
    """Turning it off shows the lamp to just the rays that turning it on hid it from."""
    lamp = own.id_data
    for bit, ray in enumerate(RAYS if lamp.type == "LIGHT" else ()):
        if own.prelight_only and getattr(lamp, f"visible_{ray}"):
            own.hidden_rays |= 1 << bit
            setattr(lamp, f"visible_{ray}", False)
        elif not own.prelight_only and own.hidden_rays >> bit & 1:
            own.hidden_rays &= ~(1 << bit)
            setattr(lamp, f"visible_{ray}", True)


PROPERTIES = {
    "prelight_only": BoolProperty(
        name="Prelight Only",
        description="Let the lamp shape the bake, and keep it out of renders and of the game's live lamps",
        update=_hide_or_show,
        override=_OVERRIDABLE,
        options={"HIDDEN"},
    ),
    "hidden_rays": IntProperty(override=_OVERRIDABLE, options={"HIDDEN"}),
}
