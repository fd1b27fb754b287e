"""Every export option, declared once: the panel, the Python API and the command line come from here."""

from dataclasses import dataclass

from .settings import check_values, setting


@dataclass(frozen=True)
class ExportOptions:
    encoding: str = setting(
        "exr",
        "Encoding",
        "The form in which the light's maps are written",
        choices=("exr", "half", "bc6h", "rgbm", "sega", "konami"),
        labels=("Half EXR", "Half DDS", "BC6H DDS", "RGBM PNG", "Sega PNG", "Konami PNG"),
    )
    rgbm_range: int = setting(8, "RGBM Range", "The brightest light that RGBM holds", low=1, high=1024)
    hierarchy: bool = setting(
        True, "Hierarchy", "Keep parents and empties; otherwise every node lies at the top level"
    )
    vertex_colors: bool = setting(
        False, "Vertex Colors", "Also multiply flat vertex light into COLOR_0, for engines that read no more"
    )
    hedgehog: bool = setting(
        False, "Hedgehog Files", "Also write GITextures and light-field.lft in the Hedgehog Engine's form"
    )

    def __post_init__(self) -> None:
        check_values(self)
