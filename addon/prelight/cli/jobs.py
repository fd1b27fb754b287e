"""What is to be done with one scene, and the checks that come before any work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.errors import PrelightError
from ..core.export_options import ExportOptions
from ..core.settings import Settings
from ..export.folder import check_folder
from .scenes import check_save, check_scene


@dataclass(frozen=True)
class Job:
    """It has `out`, `save` or both."""

    scene: Path
    out: Path | None = None
    save: Path | None = None
    sky: float | None = None
    light_sets: Sequence[str] = ()
    adds_sets: bool = False  # a name that the scene lacks is a new set, and no mistake
    settings: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def target(self) -> Path:
        target = self.out or self.save
        assert target is not None
        return target

    @property
    def state_folder(self) -> Path:
        """For the pages of a bake under way, and the stamp of the last one."""
        return self.out / ".prelight" if self.out else self.target.with_name(f".{self.target.name}.prelight")

    @property
    def report_path(self) -> Path:
        """Beside the export, whose own report stands when a bake fails."""
        target = self.target.resolve()
        return target.with_name(f"{target.name}.report.json")

    def check(self) -> None:
        Settings(**self.settings)
        ExportOptions(**self.options)
        check_scene(self.scene)
        if self.sky is not None and not 0 <= self.sky < math.inf:
            raise PrelightError(f"--sky must be a number from 0 up, not {self.sky}.")
        if self.out:
            check_folder(self.out)
        if self.save:
            check_save(self.save)


def check_apart(jobs: Sequence[Job]) -> None:
    """No job may write where another writes or reads."""
    writers: dict[Path, Job] = {}
    for job in jobs:
        for path in filter(None, (job.out, job.save)):
            if (other := writers.setdefault(path.resolve(), job)) is not job:
                raise PrelightError(
                    f"{other.scene} and {job.scene} would both be written to {path}. "
                    "Give each a place of its own in a job file."
                )
    for job in jobs:
        if (other := writers.get(job.scene.resolve(), job)) is not job:
            raise PrelightError(
                f"The bake of {other.scene} would be saved over {job.scene}, which is baked too."
            )
