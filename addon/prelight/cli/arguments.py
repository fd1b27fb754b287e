"""The commands and their flags."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from ..core.export_options import ExportOptions
from ..core.relief import CONVENTIONS, KINDS
from ..core.settings import Settings
from ..engines.commands import add_plugin, add_view

BAD_ARGUMENTS = 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_ARGUMENTS, f"prelight: {message}. See {self.prog} --help.\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="prelight", description="A light baker for Blender.")
    parser.add_argument("--version", action="version", version=f"Prelight {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    _add_bake(commands)
    _add_export(commands)
    _add_sets(commands)
    _add_relief(commands)
    add_view(commands)
    add_plugin(commands)
    return parser


def _add_bake(commands: Any) -> None:
    command = commands.add_parser(
        "bake",
        help="bake scenes, or a job file",
        description="Bakes each scene that has changed, and exports or saves it.",
    )
    command.add_argument(
        "scenes", type=Path, nargs="+", metavar="SCENE", help="a .blend, glTF, OBJ, FBX, USD or TOML job file"
    )
    command.add_argument(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="export here, and a batch into a folder for each scene; by default to ./<SCENE>_export",
    )
    command.add_argument("--save", type=Path, metavar="FILE.blend", help="save the scene with its bake")
    command.add_argument(
        "--sky", type=float, metavar="STRENGTH", help="replace the world by a white sky; try 1"
    )
    command.add_argument("--light-set", metavar="NAME", help="bake into this light set, which may be new")
    command.add_argument("--force", action="store_true", help="bake a scene even if it is unchanged")
    command.add_argument("--scheduler", metavar="ADDRESS", help="paint the pages on this Dask cluster")
    _add_flags(command, "settings", Settings)
    _add_flags(command, "export options", ExportOptions)


def _add_export(commands: Any) -> None:
    command = commands.add_parser(
        "export", help="export a saved bake", description="Exports the bake that a .blend holds."
    )
    command.add_argument("scene", type=Path, metavar="SCENE", help="a .blend with a bake")
    command.add_argument("--out", type=Path, metavar="FOLDER", help="by default ./<SCENE>_export")
    _add_flags(command, "export options", ExportOptions)


def _add_sets(commands: Any) -> None:
    command = commands.add_parser(
        "sets", help="list or change light sets", description="Lists a .blend's light sets, or changes them."
    )
    command.add_argument("scene", type=Path, metavar="SCENE", help="a .blend")
    changes = command.add_mutually_exclusive_group()
    changes.add_argument("--switch", nargs=1, metavar="NAME", help="make this set the active one")
    changes.add_argument("--rename", nargs=2, metavar=("NAME", "NEW"))
    changes.add_argument("--remove", nargs=1, metavar="NAME", help="with its bake")
    command.add_argument("--save", type=Path, metavar="FILE.blend", help="needed for a change; may be SCENE")


def _add_flags(command: Any, title: str, declaration: Any) -> None:
    group = command.add_argument_group(title, "One that is left out comes from the scene.")
    for declared in fields(declaration):
        about, kind = declared.metadata["about"], type(declared.default)
        options: dict[str, Any] = {
            "type": kind,
            "metavar": {int: "N", float: "M" if about.is_length else "X", str: "FILE"}.get(kind),
        }
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif about.choices:
            options = {"choices": about.choices}
        group.add_argument(f"--{declared.name.replace('_', '-')}", help=about.help, **options)


def _add_relief(commands: Any) -> None:
    command = commands.add_parser(
        "relief",
        help="trace MI detail maps",
        description="Traces the shadows and bounces within a height map, a normal map or a mesh.",
    )
    add = command.add_argument
    add("image", type=Path, metavar="IMAGE", help="an image; for a mesh, any file that bake reads")
    add("--kind", choices=KINDS, required=True)
    add("--depth", type=float, metavar="D", help="black to white, in tile widths; a height map needs it")
    add("--albedo", type=float, metavar="A", help="of the surface, for its bounces; by default 0.5")
    add("--convention", choices=CONVENTIONS, help="of a normal map; by default told from its data")
    add("--size", type=int, metavar="N", help="of a mesh's maps, in pixels; by default 1024")
    add("--threads", type=int, default=0, metavar="N", help="by default all")
    add("--out", type=Path, metavar="FOLDER", help="by default ./<IMAGE>_relief")


def given_flags(arguments: argparse.Namespace, declared: Any) -> dict[str, Any]:
    values = {f.name: getattr(arguments, f.name, None) for f in fields(declared)}
    return {name: value for name, value in values.items() if value is not None}
