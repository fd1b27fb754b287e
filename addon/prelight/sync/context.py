"""What every stage of one reading of a scene shares."""

from dataclasses import dataclass, field
from typing import Literal

import bpy

from ..core.errors import Problem
from .cycles import Studio
from .scratch import Scratch

Purpose = Literal["bake", "view", "export"]


@dataclass(frozen=True)
class Reading:
    scene: bpy.types.Scene
    threads: int
    scratch: Scratch
    purpose: Purpose
    problems: list[Problem] = field(default_factory=list)

    def studio(self) -> Studio:
        return Studio(self.scratch, self.scene, self.threads)
