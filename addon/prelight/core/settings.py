"""Every bake setting, declared once: the panel, the Python API and the command line come from here."""

import math
import numbers
import os
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import PrelightError

MAX_THREADS = 1024
SMALLEST_PAGE = 16
ART = "Art Direction"
QUALITIES = ("draft", "default", "final")  # in the order of native/bake/quality.c


@dataclass(frozen=True)
class About:
    """How a setting is shown and checked."""

    label: str
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # for the choices, where capitalising them is not enough
    is_length: bool = False
    is_in_scene: bool = True
    section: str = "Advanced"  # the label of its panel in the sidebar; "" is the top
    needs: str = ""  # greyed out while the setting of this name is 0, false or "off"


def setting(default: Any, label: str, help: str, **limits: Any) -> Any:
    return field(default=default, metadata={"about": About(label, help, **limits)})


@dataclass(frozen=True)
class Settings:
    quality: str = setting("default", "Quality", "More time for less error", choices=QUALITIES, section="")
    texel_size: float = setting(
        0.0,
        "Texel Size",
        "Width of one texel in the world; 0 picks a size that suits the scene",
        high=1e6,
        is_length=True,
        section="",
    )
    page_size: int = setting(
        2048,
        "Page Size",
        "Largest width of a lightmap, in texels",
        low=SMALLEST_PAGE,
        high=8192,
        section="Lightmaps",
    )
    fit_pages: int = setting(
        0,
        "Fit in Pages",
        "Pick the texel size that fills this many pages; 0 is off",
        high=256,
        section="Lightmaps",
    )
    bounces: int = setting(
        4, "Bounces", "Reflections of the light; 0 is direct light only", high=32, section=""
    )
    mip_levels: int = setting(
        0,
        "Mip Levels",
        "Smaller levels to export for streaming; each one doubles the gaps between charts",
        high=4,
        section="Lightmaps",
    )
    keep_uvs: bool = setting(
        False, "Keep UVs", "Take the UV layer Lightmap as the finished layout of page 0", section="Lightmaps"
    )
    lock_layout: bool = setting(
        False, "Lock Layout", "Reuse the last bake's layout, so that bakes can swap", section="Lightmaps"
    )
    directional: bool = setting(
        False,
        "Directional",
        "Add three lightmaps by direction, so that normal maps show",
        section="Lightmaps",
    )
    sun_mask: bool = setting(
        False,
        "Sun Mask",
        "Bake the sun's shadow and bounces, and leave its direct light to the game",
        section="Lightmaps",
    )
    probe_spacing: float = setting(
        0.0,
        "Spacing",
        "The largest cells of the light field; 0 picks a size, and bakes a field only if something needs one",
        high=1e6,
        is_length=True,
        section="Probes",
    )
    reflections: bool = setting(
        False, "Reflections", "Take a cubemap in each room and open area", section="Probes"
    )
    emission_boost: float = setting(
        1.0, "Emission Boost", "Multiplies the light that emissive materials cast", high=1000, section=ART
    )
    minimum_ambient: float = setting(
        0.0, "Min. Ambient", "The least brightness of sky and bounced light", high=1000, section=ART
    )
    occlusion: str = setting(
        "off",
        "Occlusion",
        "Ambient occlusion: darken sky and bounced light with it, or keep it as a map",
        choices=("off", "multiply", "map"),
        section=ART,
    )
    occlusion_radius: float = setting(
        0.5,
        "Radius",
        "How near a surface must be to occlude",
        high=1e6,
        is_length=True,
        section=ART,
        needs="occlusion",
    )
    occlusion_strength: float = setting(
        1.0, "Strength", "How much of the occlusion is multiplied in", high=1, section=ART, needs="occlusion"
    )
    diagnostics: bool = setting(
        False, "Diagnostics", "Keep the maps for the views Direct, Indirect and Invalid Texels"
    )
    light_groups: bool = setting(
        True, "Keep Apart", "Bake each light group apart, so that it can be switched", section="Light Groups"
    )
    threads: int = setting(0, "Threads", "Threads to bake with; 0 uses every core", high=MAX_THREADS)
    memory_limit: float = setting(
        0.0,
        "",
        "Refuse a bake that needs more gigabytes; 0 allows all that are free",
        high=1e6,
        is_in_scene=False,
    )
    # A library is code, so a scene must not be able to name one.
    embree_library: str = setting(
        "", "", "An Embree 4 library to use in place of Blender's", is_in_scene=False
    )

    def __post_init__(self) -> None:
        check_values(self)

    @property
    def mip_step(self) -> int:
        """The width, in texels, of a texel of the last mip level. No level is smaller than a page may be."""
        return 1 << min(self.mip_levels, int(self.page_size // SMALLEST_PAGE).bit_length() - 1)

    @property
    def thread_count(self) -> int:
        return self.threads or min(os.cpu_count() or 1, MAX_THREADS)


SCENE_SETTINGS = tuple(declared for declared in fields(Settings) if declared.metadata["about"].is_in_scene)


def check_values(values: Any) -> None:
    for declared in fields(values):
        _check(declared.name, getattr(values, declared.name), declared.default, declared.metadata["about"])


def _check(name: str, value: Any, default: Any, about: About) -> None:
    if about.choices:
        valid, wanted = value in about.choices, f"one of {', '.join(about.choices)}"
    elif isinstance(default, bool):
        valid, wanted = value in (True, False), "true or false"
    elif isinstance(default, str):
        valid, wanted = isinstance(value, str), "text"
    else:
        whole = isinstance(default, int)
        is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
        valid = is_number and math.isfinite(value) and about.low <= value <= about.high
        wanted = f"a {'whole ' * whole}number from {about.low:.0f} to {about.high:.0f}"
    if not valid:
        raise PrelightError(f"The setting {name} must be {wanted}, not {value!r}.")
