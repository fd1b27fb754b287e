"""Scene files: their checks, their loading and their saving."""

import atexit
import difflib
import importlib.util
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core.errors import PrelightError
from ..output.failures import operator_failure, writing

# Blender's operator for each kind of file other than a .blend.
IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".obj": "wm.obj_import",
    ".fbx": "import_scene.fbx",
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), "wm.usd_import"),
}
SUFFIXES = (".blend", *IMPORTERS)


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_lower = {each.lower(): each for each in known}
    return next((by_lower[each] for each in difflib.get_close_matches(word.lower(), by_lower, 1, 0)), None)


def _suggestion(missing: Path) -> str:
    """Mends each part of the path that does not exist."""
    path = Path()
    for part in missing.parts:
        found = part if (path / part).exists() else nearest(part, (each.name for each in path.glob("*")))
        path /= found or part
    return f" The nearest is {path}." if path.is_file() and path.suffix.lower() in SUFFIXES else ""


def check_scene(scene: Path) -> None:
    if not scene.is_file():
        raise PrelightError(f"There is no file {scene}.{_suggestion(scene)}")
    if scene.suffix.lower() not in SUFFIXES:
        raise PrelightError(f"Cannot read {scene}: a scene must end in {', '.join(SUFFIXES)}.")


def check_save(path: Path, name: str = "--save") -> None:
    if path.suffix.lower() != ".blend" or path.is_dir():
        raise PrelightError(f"{name} must name a .blend file, not {path}.")
    with writing(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def blender_program() -> str:
    """Empty unless this runs within a real Blender."""
    return str(sys.modules["bpy"].app.binary_path) if sys.modules.get("bpy") else ""


def check_blender() -> None:
    if not blender_program() and not importlib.util.find_spec("bpy"):
        raise PrelightError("Blender's Python module is missing. Install it with: pip install bpy")


def load(path: Path) -> None:
    import bpy

    if blender_program():  # Its factory settings would switch off the extension that is running.
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    else:
        # Otherwise bpy 4.5 hangs at exit, once it has looked at a scene's driver.
        atexit.register(lambda: bpy.app.driver_namespace.clear())
        # This also sets aside any preference that would let a scene's scripts run.
        bpy.ops.wm.read_factory_settings(use_empty=True)
    with operator_failure(f"Cannot read {path}, which may be damaged"):
        if path.suffix.lower() == ".blend":
            outcome = bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
        else:
            category, name = IMPORTERS[path.suffix.lower()].split(".")
            outcome = getattr(getattr(bpy.ops, category), name)(filepath=str(path.absolute()))
    if outcome != {"FINISHED"}:
        raise PrelightError(f"Cannot read {path}, which may be damaged.")


def white_sky(strength: float) -> Any:
    import bpy

    from ..sync.cycles import connect_surface, fresh_tree

    world = bpy.data.worlds.new("Sky")
    tree = fresh_tree(world)
    background = tree.nodes.new("ShaderNodeBackground")
    connect_surface(tree, background)
    color, level = background.inputs[:2]
    color.default_value, level.default_value = (1, 1, 1, 1), strength
    return world


def save(path: Path) -> None:
    """Blender writes a temporary file and renames it."""
    import bpy

    with operator_failure(f"Cannot save {path}"):
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()))
