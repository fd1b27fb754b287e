"""What a bake tells about itself."""

import json
import sys
from dataclasses import asdict, dataclass
from typing import Any

from ..core.errors import Problem


@dataclass(frozen=True)
class Report:
    problems: tuple[Problem, ...]
    settings: dict[str, Any]
    seconds: dict[str, float]  # by stage; they add up to the whole bake
    solver_seconds: dict[str, float]  # the solver's share of those, in more detail
    rays: int
    texels: int  # that were traced
    pages: tuple[tuple[int, int], ...]  # width and height
    texel_size: float
    peak_memory: int | None  # bytes, of the whole process since it started

    def __str__(self) -> str:
        if not self.pages:
            return f"Baked vertex light in {sum(self.seconds.values()):.1f} s."
        pages = f"{len(self.pages)} page{'s' * (len(self.pages) != 1)}"
        return f"Baked {self.texels:,} texels on {pages} in {sum(self.seconds.values()):.1f} s."

    def to_json(self) -> str:
        # Settings may arrive as NumPy's numbers, which `json` does not know.
        return json.dumps(asdict(self), indent=2, default=lambda number: number.item())

    @classmethod
    def from_json(cls, text: str) -> "Report":
        values = json.loads(text)
        values["problems"] = tuple(Problem(**problem) for problem in values["problems"])
        values["pages"] = tuple(tuple(size) for size in values["pages"])
        return cls(**values)


def peak_memory() -> int | None:
    if sys.platform != "linux":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
