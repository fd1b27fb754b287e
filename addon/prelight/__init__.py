"""Prelight, a light baker for Blender."""

import importlib
from typing import TYPE_CHECKING, Any

from .core.errors import Cancelled, PrelightError

if TYPE_CHECKING:
    from .api import (
        bake,
        changes,
        check_scene,
        clear,
        fit_hemispheres,
        last_report,
        light_field,
        light_group,
        light_sets,
        place_hemispheres,
        place_reflections,
        prepare,
        probe_light,
        propose_roles,
        relief,
        render_picture,
        set_role,
        trace_materials,
        use_baked_light,
    )

__version__ = "0.1.0"
__all__ = [
    "Cancelled",
    "PrelightError",
    "bake",
    "changes",
    "check_scene",
    "clear",
    "export",
    "fit_hemispheres",
    "last_report",
    "light_field",
    "light_group",
    "light_sets",
    "place_hemispheres",
    "place_reflections",
    "prepare",
    "probe_light",
    "propose_roles",
    "relief",
    "render_picture",
    "set_role",
    "trace_materials",
    "use_baked_light",
]

bl_info = {
    "name": "Prelight",
    "description": "Bakes lightmaps for games",
    "blender": (4, 5, 0),
    "location": "3D Viewport > Sidebar > Prelight",
    "category": "Lighting",
}

# `prelight.export` is the function. The first import of the folder of that name would replace it,
# so that import is got out of the way here.
importlib.import_module(".export", __name__)
globals().pop("export", None)


def __getattr__(name: str) -> Any:
    """Imports the API at its first use, because it needs `bpy` and `prelight.core` must not."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(".api", __name__), name)


_commands: list[Any] = []


def register() -> None:
    import bpy

    importlib.import_module(".ui", __name__).register()
    _commands.append(bpy.utils.register_cli_command("prelight", _run_command))


def unregister() -> None:
    import bpy

    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    importlib.import_module(".ui", __name__).unregister()


def _run_command(argv: list[str]) -> int:
    """`blender --command prelight`."""
    return int(importlib.import_module(".cli", __name__).main(argv))
