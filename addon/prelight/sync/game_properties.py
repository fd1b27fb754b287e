"""The Game view's settings, on the scene, its materials and its exposure boxes. No bake reads them.

Each name is also a key in the manifest and a uniform in shaders/game/.
"""

import math
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
)

GROUP = "prelight_game"
_OVERRIDABLE = {"LIBRARY_OVERRIDABLE"}


def _edited(holder: Any, context: Any) -> None:
    """Blender tells the view of a script's edit only if the property has such a function."""


def _declare(kind: Any, label: str, tooltip: str, default: Any, **more: Any) -> Any:
    return kind(
        name=label, description=tooltip, default=default, override=_OVERRIDABLE, update=_edited, **more
    )


def _number(label: str, tooltip: str, default: float, low: float, high: float, **more: Any) -> Any:
    return _declare(FloatProperty, label, tooltip, default, min=low, max=high, **more)


def _share(label: str, tooltip: str, default: float) -> Any:
    return _number(label, tooltip, default, 0, 1, subtype="FACTOR")


def _length(label: str, tooltip: str, default: float, low: float = 0) -> Any:
    return _number(label, tooltip, default, low, 1e4, unit="LENGTH")


def _percent(label: str, tooltip: str, default: float, high: float) -> Any:
    return _number(label, tooltip, default, 0, high, subtype="PERCENTAGE")


def _choice(label: str, tooltip: str, default: str, *items: tuple[str, str, str]) -> Any:
    """Blender saves an item's position, so a list may only grow at the end."""
    return _declare(EnumProperty, label, tooltip, default, items=items)


SCENE = {
    "is_on": _declare(BoolProperty, "Game View", "Show the view Lit as the game's camera will", False),
    "exposure": _number("Exposure", "Stops by which the frame is brightened", 0, -10, 10),
    "adapts": _declare(BoolProperty, "Adapt", "Follow the frame's mean luminance, as an eye does", True),
    "middle_grey": _number("Target", "The mean luminance that the exposure aims for", 0.18, 0.005, 2),
    "adapt_range": _number("Limit", "The most stops by which it adapts, up or down", 2, 0, 10),
    "adapt_seconds": _number("Time", "Seconds in which it goes 63% of the way", 0.7, 0, 30),
    "tone_curve": _choice(
        "Tone Curve",
        "How light is fitted to the screen",
        "filmic",
        ("off", "Off", "Keep the scene's own view transform"),
        ("reinhard", "Reinhard", "Compress the luminance, and keep the hue"),
        ("filmic", "Filmic", "Add contrast, and let bright colours fade to white"),
    ),
    "white": _number("White", "The luminance that Reinhard's curve turns to white", 4, 0.1, 100),
    "bloom": _number("Bloom", "How much of the bright light spreads into a halo", 0.4, 0, 10, soft_max=2),
    "bloom_threshold": _number("Threshold", "The exposed light above which it blooms", 1, 0, 100),
    "bloom_spread": _number("Spread", "The weight of each blur against the next finer one", 1, 0, 2),
    "star": _number("Star", "How much of the brightest light is drawn into streaks", 0, 0, 10, soft_max=2),
    "star_threshold": _number("Threshold", "The exposed light above which it streaks", 6, 0, 1000),
    "star_points": _declare(IntProperty, "Points", "The number of streaks", 6, min=4, max=7),
    "star_length": _percent("Length", "A streak's length, as a share of the frame's height", 15, 40),
    "star_angle": _number("Angle", "Clockwise from straight up", 0.26, -math.tau, math.tau, subtype="ANGLE"),
    "blur": _percent("Blur", "The radius of the blur at infinity, as a share of the frame's height", 0, 3),
    "focus_distance": _length("Focus", "The distance to the middle of the sharp zone", 5),
    "focus_range": _length("Sharp Zone", "The depth of the zone that is wholly sharp", 2),
    "storage": _choice(
        "8-Bit Form",
        "Pass the exposed frame through four bytes a pixel",
        "off",
        ("off", "Off", "Keep floating point"),
        ("rgbm", "RGBM", "Colour times a multiplier in alpha"),
        ("sega", "Sega", "Linear from 0 to 2"),
        ("konami", "Konami", "Colour over a divisor in alpha, up to 64"),
    ),
    "rgbm_range": _number("Range", "The brightest light that RGBM holds", 8, 1, 256),
    "marks_loss": _declare(BoolProperty, "Mark Loss", "Stripe red where it clips, blue where it bands", True),
}
MATERIAL = {
    "kind": _choice(
        "Surface",
        "How the game draws it",
        "solid",
        ("solid", "Ordinary", "As the view Lit does"),
        ("fur", "Fur", "With shells of strands over it"),
        ("water", "Water", "As level water, which mirrors the scene"),
        ("translucent", "Translucent", "Blended over what lies behind, in a blend buffer"),
        ("additive", "Additive", "Added to what lies behind, in a blend buffer"),
    ),
    "half_lambert": _share("Half-Lambert", "Wrap the live sun round to the far side", 0),
    "camera_light": _number("Camera Light", "A light from the eye, which brings out normal maps", 0, 0, 10),
    "fur_layers": _declare(IntProperty, "Layers", "The number of shells", 15, min=1, max=64),
    "fur_length": _length("Length", "From the skin to the tips", 0.05),
    "fur_density": _number("Density", "Strands along one unit of length", 120, 1, 5000),
    "comb": _declare(
        FloatVectorProperty,
        "Comb",
        "The direction in the world in which tips lean, and by how many lengths",
        (0, 0, -0.5),
        min=-4,
        max=4,
        subtype="XYZ",
    ),
    "dark_roots": _share("Dark Roots", "How much darker the skin is than the tips", 0.6),
    "ripples": _share("Ripples", "The steepness of the waves, which add to any normal map", 0.3),
    "ripple_size": _length("Wavelength", "Of the longest wave", 0.8, 0.001),
    "clarity": _length("Clarity", "The way through the water that hides half of the bottom", 1, 0.001),
    "blend_size": _choice(
        "Buffer",
        "How many pixels it is drawn with",
        "full",
        ("full", "Full", "For small and far effects"),
        ("quarter", "Quarter", "For near effects, over those at full size"),
        ("sixteenth", "Sixteenth", "For fog, over all others"),
    ),
    "blend_opacity": _share("Opacity", "A factor on the material's own alpha", 1),
    "softness": _length("Softness", "It fades out over this distance in front of what it meets", 0),
    "edge_fade": _number("Edge Fade", "Fade where it is seen at a slant, so a ball becomes a puff", 0, 0, 16),
}
BOX = {
    "is_box": _declare(BoolProperty, "Exposure Box", "Correct the exposure while the eye is inside", False),
    "stops": _number("Correction", "Stops that are added while the eye is inside", 1, -10, 10),
    "blend": _length("Blend", "How far inside the box the correction is whole", 0.5),
}
_GROUPS = {
    owner: type(f"PrelightGame{owner}", (bpy.types.PropertyGroup,), {"__annotations__": declared})
    for owner, declared in (("Scene", SCENE), ("Material", MATERIAL), ("Object", BOX))
}


def register() -> None:
    for owner, group in _GROUPS.items():
        if not hasattr(getattr(bpy.types, owner), GROUP):
            bpy.utils.register_class(group)
            pointer = PointerProperty(type=group, name="Prelight Game View", override=_OVERRIDABLE)
            setattr(getattr(bpy.types, owner), GROUP, pointer)


def unregister() -> None:
    for owner, group in _GROUPS.items():
        if hasattr(getattr(bpy.types, owner), GROUP):
            delattr(getattr(bpy.types, owner), GROUP)
            bpy.utils.unregister_class(group)
