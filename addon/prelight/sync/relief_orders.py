"""What MI is to trace for each material: its own normal or bump input, or what its panel names."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import Problem
from ..core.relief import Recipe, Source
from ..core.snapshot import Copy, Snapshot, digest
from ..core.terrain import BadRelief
from .bumps import Bump, find_bump
from .details import tile_axes
from .meshes import column
from .nodes import LUMINANCE, Frame, Picture, reading_trees
from .properties import stored
from .relief_sources import image_content, image_source, mesh_source
from .shading import Shadings


@dataclass(frozen=True)
class Choice:
    """A material's relief, before anything is measured or decoded."""

    recipe: Recipe
    frame: Frame
    subject: bpy.types.Image | bpy.types.Object
    bump: Bump | None = None  # if it is the material's own

    def stamp(self) -> str:
        """Changes when traced maps no longer fit the material."""
        content = _glance(self.subject) if self.recipe.kind == "mesh" else image_content(self.subject)
        turn = () if self.recipe.kind == "normal" else np.reshape(self.frame.image_from_uv, (2, 3))[:, :2]
        own = self.bump and (self.bump.distance, self.bump.picture.channel)
        described = (content, self.recipe, np.round(turn, 4).tolist(), own)
        return hashlib.sha256(repr(described).encode()).hexdigest()


def _glance(subject: bpy.types.Object) -> str:
    """Its own vertices and its scale. Modifiers and instances are too costly to evaluate."""
    own = subject.data.attributes.get("position") if subject.type == "MESH" else None
    positions = [column(own.data, "vector", np.float32, 3)] if own else []
    return digest(np.array(subject.scale), *positions)


@dataclass(frozen=True, eq=False)
class Order:
    """It holds no Blender data."""

    source: Source
    recipe: Recipe
    stamp: str

    @property
    def key(self) -> str:
        return self.recipe.key(self.source.content)


def choose(material: bpy.types.Material) -> Choice | Problem | None:
    """None if the material is to have no MI."""
    settings = stored(material)
    source: Any = settings.relief_source if settings else "own"
    with reading_trees():
        bump = None if source == "none" else find_bump(material)
        if source in ("own", "none"):
            return _own(bump) if isinstance(bump, Bump) else bump
        frame = bump.frame if isinstance(bump, Bump) else Shadings([]).of(material).frame or Frame()
    subject = settings.relief_mesh if source == "mesh" else settings.relief_image
    if subject is None:
        return Problem(material.name_full, "Nothing is chosen as its relief.", "Choose it in its panel.")
    depth = settings.relief_depth if source == "height" else None
    return Choice(Recipe(source, depth, size=settings.relief_size), frame, subject)


def _own(bump: Bump) -> Choice:
    expects_directx = bump.is_directx if bump.kind == "normal" else None
    recipe = Recipe(
        bump.kind, strength=bump.strength, is_inverted=bump.distance < 0, expects_directx=expects_directx
    )
    return Choice(recipe, bump.frame, bump.picture.image, bump)


def order(
    material: bpy.types.Material, choice: Choice, snapshot: Snapshot, wearers: Sequence[Copy], folder: Path
) -> Order:
    """`folder` must last until the source is loaded."""
    recipe, subject, bump = choice.recipe, choice.subject, choice.bump
    if not wearers:
        raise BadRelief(material.name_full, "It is on nothing that this scene renders.", "Assign it first.")
    recipe = replace(recipe, albedo=_albedo(material, snapshot, wearers[0]))
    if recipe.kind != "normal":
        tile = tile_axes(snapshot, material, wearers, choice.frame)
        depth = abs(bump.distance) / float(np.linalg.norm(tile[:, 0])) if bump else recipe.depth
        recipe = replace(recipe, depth=depth, tile=tuple(tile.ravel().tolist()))
    if recipe.kind == "mesh":
        return Order(mesh_source(subject.name_full, [subject], subject), recipe, choice.stamp())
    picture = bump.picture if bump else Picture(subject)
    is_data = recipe.kind == "normal" or bump is None
    return Order(image_source(subject, picture.channel, is_data, folder), recipe, choice.stamp())


def _albedo(material: bpy.types.Material, snapshot: Snapshot, wearer: Copy) -> float:
    """Its mean, in steps of 0.05, so that a touch to the colour leaves the maps valid."""
    albedo = snapshot.materials[wearer.materials[wearer.material_names.index(material.name_full)]].albedo
    mean = 1.0 if albedo.texture is None else albedo.texture.mean(axis=(0, 1)) / 65535
    return min(round(float(LUMINANCE @ np.multiply(albedo.factor, mean)) * 20) / 20, 1.0)
