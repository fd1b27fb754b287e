"""Materials on the GPU. Each starts with the bake's small textures, and takes the artist's as they load."""

from functools import partial
from typing import Any

import bpy
import gpu
import numpy as np

from ..core.details import Detail, NormalImage
from ..core.finishes import Finish, Print
from ..core.snapshot import Material
from ..export.pieces import shown_colours
from ..export.showing import Showing
from .loads import Loads
from .textures import as_halves, pyramid, texture

COLOURS = ("albedo", "emission", "transmit", "roughness")
TEXTURES = (*COLOURS, "normal_map", "relief_weights")
NORMALS = ("NONE", "IMAGE", "PYRAMID", "BENT")
# SurfaceSetup in shaders/viewport_types.glsl
_SETUP = np.dtype(
    [
        ("gains", "f4", (4, 4, 4)),
        ("offsets", "f4", (4, 4)),
        ("is_smooth", "i4", 4),
        ("detail_uv", "f4", (2, 4)),
        ("normal_map", "f4", 4),
        ("gloss", "f4", 4),
    ]
)


class Surface:
    """One material's textures and numbers."""

    def __init__(self, material: Material, finish: Finish) -> None:
        self.group, self.is_see_through = material.group, any(material.transmit.factor)
        self.is_blended = self.is_see_through and not _is_cut_out(finish.transmit)
        self._setup = np.zeros((), _SETUP)
        self._setup["offsets"][:, 3], self._setup["is_smooth"] = -1, 1
        self._setup["gains"][:3] = np.identity(4)
        self._setup["offsets"][3, :3] = 0.5 if isinstance(finish.roughness, Print) else finish.roughness
        self._setup["gloss"][:2] = finish.specular, min(finish.metallic, 1)
        self._textures = {
            name: texture(as_halves(values)) for name, values in shown_colours(material).items()
        }
        self._textures = dict.fromkeys(TEXTURES, self._textures["transmit"]) | self._textures
        self._block = gpu.types.GPUUniformBuf(self._setup.tobytes())

    def bind(self, program: gpu.types.GPUShader) -> None:
        program.uniform_block("surface", self._block)
        for name, image in self._textures.items():
            program.uniform_sampler(name, image)

    def take_print(self, name: str, wanted: Print) -> None:
        if self._take_image(name, wanted.image):
            slot, setup = COLOURS.index(name), self._setup
            setup["gains"][slot, :, :3], setup["is_smooth"][slot] = wanted.gains, wanted.is_smooth
            setup["offsets"][slot] = *wanted.offset, -1 if wanted.cutoff is None else max(wanted.cutoff, 0)
            self._block.update(setup.tobytes())

    def take_normals(self, detail: Detail, levels: Any) -> None:
        """`levels` is the pyramid of normals that are not an image."""
        normals, numbers = detail.normals, self._setup["normal_map"]
        if levels is not None:
            self._textures["normal_map"], numbers[:3] = texture(levels), (1, 1, NORMALS.index("PYRAMID"))
        elif isinstance(normals, NormalImage) and self._take_image("normal_map", normals.name):
            numbers[:3] = normals.strength, -1 if normals.is_directx else 1, NORMALS.index("IMAGE")
        elif detail.relief and self._take_image("normal_map", detail.relief.normals):
            numbers[2] = NORMALS.index("BENT")
        self._setup["detail_uv"][:, :3] = np.reshape(detail.image_from_uv, (2, 3))
        self._block.update(self._setup.tobytes())

    def take_relief(self, weights: str) -> None:
        self._setup["normal_map"][3] = self._take_image("relief_weights", weights)
        self._block.update(self._setup.tobytes())

    def _take_image(self, name: str, image_name: str) -> bool:
        """Shares the texture that Material Preview draws, with its mips."""
        image = next((image for image in bpy.data.images if image.name_full == image_name), None)
        if image is None or not image.size[0]:
            return False
        shared = self._textures[name] = gpu.texture.from_image(image)
        if gpu.platform.device_type_get() == "SOFTWARE" and bpy.app.version >= (5, 1):
            shared.anisotropic_filter(False)  # It would make each frame five times as slow.
        return True


def _is_cut_out(transmit: Print | None) -> bool:
    """Whether it lets all light through or none."""
    if transmit is None or transmit.cutoff is None:
        return False
    ends = np.array([transmit.offset, np.sum(transmit.gains, axis=0) + transmit.offset])
    return np.allclose(np.sort(ends, axis=0), [[0], [1]], atol=1e-3)


def want_surfaces(showing: Showing, numbers: set[int], first: Loads, later: Loads) -> None:
    """The materials of these numbers, each as `first.get(("surface", number))`."""
    for number in sorted(numbers):
        material, finish = showing.snapshot.shown_materials[number], showing.snapshot.finishes[number]
        detail = showing.details.get(material.name)
        upload = partial(_surface, number, material, finish, detail, later)
        first.want(("surface", number), (material, finish, detail), upload)


def _surface(
    number: int, material: Material, finish: Finish, detail: Detail | None, later: Loads, _: None
) -> Surface:
    surface = Surface(material, finish)
    for name in COLOURS:
        if isinstance(wanted := getattr(finish, name), Print):
            later.want((name, number), (surface,), partial(_take_print, surface, name, wanted))
    if detail:
        normals = detail.normals
        levels = partial(pyramid, normals) if isinstance(normals, np.ndarray) else None
        later.want(("normals", number), (surface,), partial(surface.take_normals, detail), levels)
        if relief := detail.relief:
            later.want(("relief", number), (surface,), lambda _: surface.take_relief(relief.weights))
    return surface


def _take_print(surface: Surface, name: str, wanted: Print, _: None) -> None:
    surface.take_print(name, wanted)
