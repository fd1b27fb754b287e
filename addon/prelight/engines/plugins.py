"""Copies an engine's plug-in into a project, with the shaders that it includes."""

from pathlib import Path

from ..core.errors import PrelightError
from . import HOME, LIBRARY, SHADERS

# Where each goes in a project, and the suffix that its engine includes.
ENGINES = {"godot": ("addons/prelight", ".gdshaderinc"), "three": ("prelight", ".glsl")}


def install_plugin(engine: str, project: Path) -> Path:
    """Returns the plug-in's folder. An earlier copy's files are replaced, and all others stay."""
    if engine == "godot" and not (project / "project.godot").is_file():
        raise PrelightError(f"{project} has no project.godot. Name the folder of a Godot project.")
    if project.is_file():
        raise PrelightError(f"{project} is a file. Name the project's folder.")
    place, suffix = ENGINES[engine]
    folder = project / place
    files = {folder / path.name: path for path in (HOME / engine).iterdir() if path.is_file()}
    files |= {folder / "shaders" / (name + suffix): SHADERS / f"{name}.glsl" for name in LIBRARY}
    (folder / "shaders").mkdir(parents=True, exist_ok=True)
    for target, source in files.items():
        partial = target.with_name(f".{target.name}.partial")
        partial.write_bytes(source.read_bytes())
        partial.replace(target)
    return folder
