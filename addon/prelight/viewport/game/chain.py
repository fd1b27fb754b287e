"""Runs the passes of shaders/game/chain.json, which the browser runs too.

A pass draws `shader` into a buffer of its own, `shrink` times smaller than the frame or `side` texels square,
if the value that it `needs` is not 0. Its uniforms are the values of the same names, or of those that `with`
gives, and later passes find its buffer under the names that it `writes`. A name that nothing wrote is black.
One that `remembers` finds there what it wrote for the frame before.
"""

import json
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..frame import Frame
from ..programs import source
from ..textures import texture
from .shaders import attempt, pass_program

Size = tuple[int, int]
Pass = dict[str, Any]
CHAIN = json.loads(source("game/chain.json"))
EFFECTS = CHAIN["effects"]  # what the artist calls each value that a pass needs


def shrunk(size: Size, shrink: int) -> Size:
    return -(-size[0] // shrink), -(-size[1] // shrink)


def as_numbers(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {**settings, **{name: items.index(settings[name]) for name, items in CHAIN["choices"].items()}}


def is_compiled(need: str = "") -> bool:
    passes = (each for each in CHAIN["passes"] if each.get("needs", "") == need)
    return all(attempt(EFFECTS[need], partial(pass_program, each["shader"])) for each in passes)


class Target:
    def __init__(self, size: Size, is_exact: bool) -> None:
        self.size, self.bytes = size, size[0] * size[1] * (16 if is_exact else 8)
        self.colour = gpu.types.GPUTexture(size, format="RGBA32F" if is_exact else "RGBA16F")
        self.buffer = gpu.types.GPUFrameBuffer(color_slots=self.colour)
        self.colour.clear(format="FLOAT", value=(0, 0, 0, 0))


class Chain:
    """One viewport's buffers. Each is made when it is first needed, and again only at another size."""

    def __init__(self) -> None:
        self.targets: dict[Hashable, Target] = {}
        self._black, self._turn = texture(np.zeros((1, 1, 4), np.float32)), 0
        self._triangle: gpu.types.GPUBatch | None = None
        self._mirror: Frame | None = None

    def target(self, key: Hashable, size: Size, is_exact: bool = False) -> Target:
        if key not in self.targets or self.targets[key].size != size:
            self.targets[key] = Target(size, is_exact)
        return self.targets[key]

    def mirror(self, size: Size) -> Frame:
        if self._mirror is None or self._mirror.size != size:
            self._mirror = Frame(size)
        return self._mirror

    def run(self, size: Size, values: Mapping[str, Any]) -> Target:
        return [*self.steps(size, values)][-1][1]

    def steps(self, size: Size, values: Mapping[str, Any]) -> Iterator[tuple[Pass, Target]]:
        """Draws one pass at each step."""
        known: dict[str, Any] = defaultdict(lambda: self._black, values)
        known |= {need: 0 for need in EFFECTS if need and known[need] and not is_compiled(need)}
        self._turn ^= 1
        for number, each in enumerate(CHAIN["passes"]):
            if "needs" in each and not known[each["needs"]]:
                continue
            side = each.get("side")
            own = (side, side) if side else shrunk(size, each.get("shrink", 1))
            target = self.target((number, self._turn * each.get("remembers", 0)), own, bool(side))
            if each.get("remembers"):
                known[each["writes"][0]] = self.target((number, self._turn ^ 1), own, bool(side)).colour
            renamed = {name: known[other] for name, other in each.get("with", {}).items()}
            self.draw(each["shader"], target, ChainMap(renamed, known))
            known |= dict.fromkeys(each["writes"], target.colour)
            yield each, target

    def draw(self, shader: str, target: Target, values: Mapping[str, Any]) -> None:
        program, code = pass_program(shader)
        if self._triangle is None:
            self._triangle = batch_for_shader(program, "TRIS", {"position": ((-1, -1), (3, -1), (-1, 3))})
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")
        with target.buffer.bind():
            program.bind()
            code.feed(program, values)
            self._triangle.draw(program)
