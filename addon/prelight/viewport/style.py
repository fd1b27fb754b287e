"""The ways of looking at a bake, and what each needs of it. Each list is ready for an EnumProperty."""

from dataclasses import dataclass

from ..core.errors import PrelightError
from ..core.results import BASIS_MAPS
from ..export.showing import Showing

MODES = (
    ("LIT", "Lit", "The baked light on the materials' colours"),
    ("LIGHT", "Light Only", "The baked light on white"),
    ("DIRECT", "Direct", "Only the light that comes straight from the lamps"),
    ("INDIRECT", "Indirect", "All other light: bounces, the sky and emissive surfaces"),
    ("BASIS0", "Basis 1", "The directional light from the side to which U grows"),
    ("BASIS1", "Basis 2", "The directional light from the upper left of the texture"),
    ("BASIS2", "Basis 3", "The directional light from the lower left of the texture"),
    ("SUN", "Sun Mask", "White where the sun is seen, black in its shadow"),
    ("OCCLUSION", "Occlusion", "The ambient occlusion map"),
    ("CHECKER", "Texel Checker", "One square for each texel, and a tint for each eight"),
    (
        "MIPS",
        "Mip Levels",
        "Red where the full lightmap is needed, green for half its size, and blue for less",
    ),
    ("INVALID", "Invalid Texels", "Red where a texel is buried, or was filled from its neighbours"),
)
DETAILS = (
    ("FLAT", "Flat", "Leave out normal and bump maps"),
    ("DIRECTIONAL", "Directional", "Shade normal and bump maps with the directional light"),
    ("RELIEF", "With MI", "As Directional, and with the relief's own shadows where a material has MI maps"),
)
PROBES = (
    ("HARMONICS", "Harmonics", "Light moving objects from the light field's harmonics"),
    ("CUBES", "Ambient Cubes", "Light moving objects from the regular grid of ambient cubes"),
    ("HEMISPHERES", "Hemispheres", "Light moving objects from the hemisphere lights"),
)
_TURN_ON = "This bake has no {}. Turn on {}, and bake again."
# The maps that a mode reads besides "light", and what to say if they are lacking.
_NEEDS = {
    **dict.fromkeys(
        ("DIRECT", "INDIRECT"), (("direct",), _TURN_ON.format("direct light map", "Diagnostics"))
    ),
    **dict.fromkeys(
        ("BASIS0", "BASIS1", "BASIS2"), (BASIS_MAPS, _TURN_ON.format("directional lightmaps", "Directional"))
    ),
    "OCCLUSION": (("occlusion",), "This bake has no occlusion map. Set Occlusion to Map, and bake again."),
    "INVALID": (("validity",), _TURN_ON.format("map of invalid texels", "Diagnostics")),
}


@dataclass(frozen=True)
class Style:
    mode: str = "LIT"
    detail: str = "RELIEF"  # as much of it as the bake and the material have
    probes: str = "HARMONICS"
    highlight: bool = True  # of the sun, where it is kept apart, and of the reflection probes
    marks_outdated: bool = True

    def __post_init__(self) -> None:
        for what, choices in (("mode", MODES), ("detail", DETAILS), ("probes", PROBES)):
            value, names = getattr(self, what), [name for name, _, _ in choices]
            if value not in names:
                raise PrelightError(f"The view's {what} must be one of {', '.join(names)}, not {value!r}.")

    @property
    def is_data(self) -> bool:
        """Whether it shows something other than light, to which exposure does not apply."""
        return self.mode in ("SUN", "OCCLUSION", "CHECKER", "MIPS", "INVALID")

    def maps(self, showing: Showing) -> tuple[str, ...]:
        """Those that it reads besides "light", if the bake has them."""
        is_detailed = self.mode in ("LIT", "LIGHT") and self.detail != "FLAT"
        wanted = BASIS_MAPS if is_detailed else _NEEDS.get(self.mode, ((), ""))[0]
        return wanted if all(name in page for page in showing.light.pages for name in wanted) else ()

    def tables(self, showing: Showing) -> tuple[str, ...]:
        """The kinds of probes that it reads, of those that there are."""
        light = showing.light
        wanted = {
            "field": light.probes,
            "cubes": light.probes and self.probes == "CUBES",
            "hemispheres": light.hemispheres and (self.probes == "HEMISPHERES" or not light.probes),
            "reflections": light.reflections and self.mode == "LIT" and self.highlight,
        }
        return tuple(name for name, is_wanted in wanted.items() if is_wanted)

    def notice(self, showing: Showing) -> str:
        """What the bake lacks for this view, and how to get it. Empty if it lacks nothing."""
        if self.mode in _NEEDS and not self.maps(showing):
            return _NEEDS[self.mode][1]
        if self.mode == "SUN" and not showing.light.is_sun_apart:
            return _TURN_ON.format("sun mask", "Sun Mask") if showing.light.sun else "This bake has no sun."
        is_of_texels = self.mode in ("DIRECT", "INDIRECT", "OCCLUSION", "CHECKER", "MIPS", "INVALID")
        if is_of_texels and not showing.light.pages:
            return "This view shows lightmaps, and the bake has none. Give an object the role Lightmap."
        if showing.has_probe_lit and self.probes == "HEMISPHERES" and not showing.light.hemispheres:
            return "The scene has no hemisphere lights. Add some, or view the harmonics."
        if showing.has_probe_lit and not (showing.light.probes or showing.light.hemispheres):
            return "Probe-lit objects are grey, as the bake has no probes. Set Probe Spacing, and bake again."
        return ""
