"""What every stage of one reading of a scene shares."""

from dataclasses import dataclass, field

import bpy

from ..core.errors import Problem
from .cycles import Studio
from .scratch import Scratch


@dataclass(frozen=True)
class Reading:
    scene: bpy.types.Scene
    threads: int
    scratch: Scratch
    problems: list[Problem] = field(default_factory=list)

    def studio(self) -> Studio:
        return Studio(self.scratch, self.scene, self.threads)
