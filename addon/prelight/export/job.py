"""What every stage of one export shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import Problem
from ..core.export_options import ExportOptions
from ..core.progress import Progress
from ..core.snapshot import Rgb


@dataclass(frozen=True)
class Job:
    folder: Path  # that takes the files until all are whole
    options: ExportOptions
    gains: Mapping[str, Rgb]  # of the light groups that are not as they were baked
    threads: int
    progress: Progress
    problems: list[Problem] = field(default_factory=list)
    clipped: dict[str, tuple[int, float, float]] = field(default_factory=dict)  # by file: count, peak, limit
    banded: dict[str, float] = field(default_factory=dict)  # by file: the share of its light

    def gain(self, group: str) -> Rgb:
        return self.gains.get(group, (1.0, 1.0, 1.0))
