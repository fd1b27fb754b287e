"""Blender to arrays: the scene as the final render sees it, as a plain Snapshot."""

from . import properties
from .context import Purpose
from .pixels import open_image_io
from .properties import read_settings, set_role
from .scene import read_scene

__all__ = ["Purpose", "open_image_io", "properties", "read_scene", "read_settings", "set_role"]
