"""What the settings ask of the solver besides flat, physical light. See native/bake/receivers.h."""

import numpy as np

from .records import Arrays, struct
from .results import BASIS_MAPS
from .settings import Settings
from .snapshot import Snapshot

WISH = struct(flags="u4", occlusion_radius="f4", occlusion_strength="f4", least_ambient="f4")
BASIS, SUN_APART = 1, 2


def is_sun_apart(snapshot: Snapshot, settings: Settings) -> bool:
    return settings.sun_mask and snapshot.sun is not None


def wish_arrays(snapshot: Snapshot, settings: Settings, more_flags: int = 0) -> Arrays:
    flags = BASIS * settings.directional | SUN_APART * is_sun_apart(snapshot, settings) | more_flags
    radius = settings.occlusion_radius * (settings.occlusion != "off")
    strength = settings.occlusion_strength * (settings.occlusion == "multiply")
    return {"wish": np.array([(flags, radius, strength, settings.minimum_ambient)], WISH)}


def wished_maps(snapshot: Snapshot, settings: Settings) -> list[str]:
    """Those of native/image/image.h. The sun's visibility ends up in the alpha of the light."""
    return [
        "light",
        *BASIS_MAPS * settings.directional,
        *["sun_visibility"] * is_sun_apart(snapshot, settings),
        *["occlusion"] * (settings.occlusion == "map"),
        *["direct", "validity"] * settings.diagnostics,
    ]
