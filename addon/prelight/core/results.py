"""What the solver hands back."""

from dataclasses import dataclass

from .snapshot import Floats


@dataclass(frozen=True, eq=False)
class Light:
    pages: tuple[Floats, ...]  # each (height, width, 4): irradiance / pi, then 1; rows bottom-up
    texels: int  # that were traced
    rays: int
    seconds: dict[str, float]  # of each stage of the solver
