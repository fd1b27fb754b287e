"""What makes an empty a probe volume, a hemisphere light or a reflection probe."""

from typing import Any

from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty

# Blender saves an item's position, so this list may only grow at the end.
KINDS = (
    ("none", "None", "An ordinary empty"),
    ("field", "Probe Volume", "Confine the light field to such boxes, and set its spacing there"),
    ("hemisphere", "Hemisphere Light", "Light what moves in this box with two colours along an axis"),
    ("reflection", "Reflection Probe", "Take a cubemap here, and fit it to this box"),
)
# They have a panel of their own.
_OWN = {"options": {"HIDDEN"}, "override": {"LIBRARY_OVERRIDABLE"}}


def _colour(name: str, tooltip: str, default: tuple[float, float, float]) -> Any:
    return FloatVectorProperty(
        name=name, description=tooltip, default=default, min=0, max=1e9, soft_max=1, subtype="COLOR", **_OWN
    )


def _length(name: str, tooltip: str, default: float) -> Any:
    return FloatProperty(
        name=name, description=tooltip, default=default, min=0, max=1e6, unit="LENGTH", **_OWN
    )


VOLUME_PROPERTIES = {
    "volume_kind": EnumProperty(name="Kind", description="What this box does", items=KINDS, **_OWN),
    "volume_spacing": _length("Spacing", "The largest cells within the box; 0 takes the scene's spacing", 0),
    "sky_colour": _colour("Sky", "The light on a surface that faces along the axis", (0.5, 0.6, 0.8)),
    "ground_colour": _colour("Ground", "The light on a surface that faces the other way", (0.2, 0.15, 0.1)),
    "sky_axis": FloatVectorProperty(
        name="Axis",
        description="Towards the sky's colour; it turns with the box",
        default=(0, 0, 1),
        subtype="DIRECTION",
        **_OWN,
    ),
    "volume_blend": _length("Blend", "How far inside the box the light reaches its full strength", 0.5),
    "eye_offset": FloatVectorProperty(
        name="Eye",
        description="Where the cubemap is taken, from the centre of the box and along its axes",
        subtype="TRANSLATION",
        unit="LENGTH",
        **_OWN,
    ),
    "fitted": FloatVectorProperty(
        name="Fitted", description="The colours and the axis as the last fit left them", size=9, **_OWN
    ),
}
