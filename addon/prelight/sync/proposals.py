"""Gives objects the roles that core/vertex_advice.py proposes."""

from collections.abc import Mapping

import bpy

from .properties import set_role
from .roles import Duties


def take_proposals(scene: bpy.types.Scene, proposed: Mapping[str, str]) -> None:
    """A role that the artist gave stands. Lightmap is the default, so only Vertex has to be set."""
    duties = Duties(scene)
    small = (each for each in scene.objects if proposed.get(each.name_full) == "vertex" and each.is_editable)
    set_role([each for each in small if duties.of(each, each).role == "inherit"], "vertex")
