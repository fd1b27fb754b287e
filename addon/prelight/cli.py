"""The command `prelight`. docs/command-line.md describes it.

`bpy` is imported late, so that help and mistakes in the arguments are answered at once.
"""

import argparse
import atexit
import importlib.util
import math
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

from . import __version__
from .core.errors import Cancelled, NoLight, PrelightError
from .core.export_options import ExportOptions
from .core.progress import Progress
from .core.relief import CONVENTIONS, KINDS, Recipe
from .core.settings import Settings
from .engines.commands import add_plugin, add_view
from .export.folder import check_folder
from .output.failures import operator_failure, writing

if TYPE_CHECKING:
    from .api import Baking
    from .core.work import Work

# Blender's operator for each kind of file other than a .blend.
IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".obj": "wm.obj_import",
    ".fbx": "import_scene.fbx",
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), "wm.usd_import"),
}
FAILED, BAD_ARGUMENTS, INTERRUPTED = 1, 2, 128 + signal.SIGINT
BAR_WIDTH = 24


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
        help="bake a scene's lightmaps",
        description="Bakes a scene's lightmaps, and exports or saves them.",
    )
    command.add_argument("scene", type=Path, metavar="SCENE", help="a .blend, glTF, OBJ, FBX or USD file")
    command.add_argument(
        "--out", type=Path, metavar="FOLDER", help="export here; without this and --save, to ./<SCENE>_export"
    )
    command.add_argument("--save", type=Path, metavar="FILE.blend", help="save the scene with its bake")
    command.add_argument(
        "--sky", type=float, metavar="STRENGTH", help="replace the world by a white sky; try 1"
    )
    command.add_argument("--light-set", metavar="NAME", help="bake into this light set, which may be new")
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
    command.set_defaults(out=None, sky=None)


def _add_flags(command: Any, title: str, declaration: Any) -> None:
    group = command.add_argument_group(title, "One that is left out comes from the scene.")
    for declared in fields(declaration):
        about, kind = declared.metadata["about"], type(declared.default)
        options: dict[str, Any] = {"type": kind, "metavar": {int: "N", float: "M", str: "FILE"}.get(kind)}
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


def main(argv: Sequence[str] | None = None) -> int:
    # Python cannot act on Ctrl-C while Blender loads a file. Nothing is written yet, so the process ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = make_parser().parse_args(argv)
    try:
        own = {"bake": _run_bake, "export": _run_export, "sets": _run_sets, "relief": _run_relief}
        (own.get(arguments.command) or arguments.run)(arguments)
    except (PrelightError, OSError, MemoryError) as error:
        print("prelight:", *(str(error) or "Out of memory.").split(), file=sys.stderr)
        return INTERRUPTED if isinstance(error, Cancelled) else FAILED
    return 0


def _given(arguments: argparse.Namespace, declared: Any) -> dict[str, Any]:
    values = {f.name: getattr(arguments, f.name, None) for f in fields(declared)}
    return {name: value for name, value in values.items() if value is not None}


def _run_bake(arguments: argparse.Namespace) -> None:
    given = _given(arguments, Settings)
    if not (arguments.out or arguments.save):
        arguments.out = Path(f"{arguments.scene.stem}_export")
    Settings(**given)
    ExportOptions(**_given(arguments, ExportOptions))
    _check_arguments(arguments)
    with _blender_silenced() as (out, err):
        _bake(arguments, given, out, err)


def _run_export(arguments: argparse.Namespace) -> None:
    arguments.out = arguments.out or Path(f"{arguments.scene.stem}_export")
    ExportOptions(**_given(arguments, ExportOptions))
    _check_scene(arguments.scene)
    check_folder(arguments.out)
    _check_blender()
    with _blender_silenced() as (out, _):
        _load(arguments.scene)
        progress = Progress()
        signal.signal(signal.SIGINT, lambda *_: progress.cancel())
        _export(arguments, progress, out)


def _run_sets(arguments: argparse.Namespace) -> None:
    action = next((name for name in ("switch", "rename", "remove") if getattr(arguments, name)), None)
    if action and not arguments.save:
        raise PrelightError(f"--{action} needs --save, to name the file that gets the change.")
    _check_arguments(arguments)
    with _blender_silenced() as (out, _):
        from . import api

        _load(arguments.scene)
        sets = api.light_sets()
        if action:
            getattr(sets, action)(*getattr(arguments, action))
        if arguments.save:
            _save(arguments.save)
        for name in sets.names:
            print(
                "*" if name == sets.active else " ",
                name + " (not baked)" * (not sets.is_baked(name)),
                file=out,
            )


def _export(arguments: argparse.Namespace, progress: Progress, out: TextIO) -> None:
    from . import api

    problems = api.export(arguments.out.absolute(), progress=progress, **_given(arguments, ExportOptions))
    print(*problems, f"Exported to {arguments.out}", sep="\n", file=out)


def _run_relief(arguments: argparse.Namespace) -> None:
    given, source = _given(arguments, Recipe), arguments.image
    folder = arguments.out or Path(f"{source.stem}_relief")
    Recipe(**given).check()
    if arguments.kind == "mesh":
        _check_scene(source)
    _check_blender()
    with _blender_silenced() as (out, err):
        from . import api

        if arguments.kind == "mesh":
            _load(source)
            source = api.prepare()

        def watch(tracing: "Work[Any]") -> None:
            signal.signal(signal.SIGINT, lambda *_: tracing.progress.cancel())
            bar.show(tracing)

        with _Bar(err) as bar:
            problems = api.relief(source, folder.absolute(), watch=watch, threads=arguments.threads, **given)
        print(*problems, f"Traced into {folder}", sep="\n", file=out)


def _bake(arguments: argparse.Namespace, given: dict[str, Any], out: TextIO, err: TextIO) -> None:
    from . import api, sync

    _load(arguments.scene)
    scene = api.prepare()
    if arguments.light_set is not None:
        api.light_sets().choose(arguments.light_set)
    if arguments.sky is not None:
        scene.world = _white_sky(arguments.sky)
    baking = api.Baking(scene, sync.read_settings(scene, **given), pack=True)
    signal.signal(signal.SIGINT, lambda *_: baking.progress.cancel())
    with _Bar(err) as bar:
        baking.wait(bar.show)
    try:
        report = baking.store(scene)
    except NoLight as error:
        raise PrelightError(f"{error} For a plain white sky, pass --sky 1.") from error
    print(*report.problems, report, sep="\n", file=out, flush=True)
    if arguments.out:
        _export(arguments, baking.progress, out)
    if arguments.save:
        baking.progress.check()
        _save(arguments.save)
        print(f"Saved {arguments.save}", file=out)


def _check_arguments(arguments: argparse.Namespace) -> None:
    """All that can be known to fail before minutes are spent on a bake."""
    scene, save = arguments.scene, arguments.save
    _check_scene(scene)
    if arguments.sky is not None and not 0 <= arguments.sky < math.inf:
        raise PrelightError(f"--sky must be a number from 0 up, not {arguments.sky}.")
    if arguments.out:
        check_folder(arguments.out)
    if save:
        if save.suffix.lower() != ".blend" or save.is_dir():
            raise PrelightError(f"--save must name a .blend file, not {save}.")
        with writing(save):
            tempfile.TemporaryFile(dir=save.parent).close()
    _check_blender()


def _check_scene(scene: Path) -> None:
    if not scene.is_file():
        raise PrelightError(f"There is no file {scene}.")
    if scene.suffix.lower() not in (".blend", *IMPORTERS):
        raise PrelightError(f"Cannot read {scene}: a scene must end in .blend, {', '.join(IMPORTERS)}.")


def _check_blender() -> None:
    if not importlib.util.find_spec("bpy"):
        raise PrelightError("Blender's Python module is missing. Install it with: pip install bpy")


def _load(path: Path) -> None:
    import bpy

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


def _white_sky(strength: float) -> Any:
    import bpy

    from .sync.cycles import connect_surface, fresh_tree

    world = bpy.data.worlds.new("Sky")
    tree = fresh_tree(world)
    background = tree.nodes.new("ShaderNodeBackground")
    connect_surface(tree, background)
    color, level = background.inputs[:2]
    color.default_value, level.default_value = (1, 1, 1, 1), strength
    return world


def _save(path: Path) -> None:
    """Blender writes a temporary file and renames it."""
    import bpy

    with operator_failure(f"Cannot save {path}"):
        bpy.ops.wm.save_as_mainfile(filepath=str(path.absolute()))


@contextmanager
def _blender_silenced() -> Iterator[tuple[TextIO, TextIO]]:
    """Blender and its importers chatter on both streams, from C too. Yields the real ones."""
    with ExitStack() as stack:
        nowhere = stack.enter_context(Path(os.devnull).open("w"))
        real = []
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            real.append(stack.enter_context(os.fdopen(os.dup(stream.fileno()), "w", errors="replace")))
            os.dup2(nowhere.fileno(), stream.fileno())
            stack.callback(os.dup2, real[-1].fileno(), stream.fileno())
            stack.callback(stream.flush)
        yield real[0], real[1]


class _Bar:
    """Redraws one line on a terminal, and leaves it empty. A log gets nothing."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __enter__(self) -> "_Bar":
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def show(self, baking: "Baking | Work[Any]") -> None:
        fraction = baking.progress.fraction
        self._draw(f"[{'#' * round(fraction * BAR_WIDTH):-<{BAR_WIDTH}}] {fraction:4.0%}  {baking.status()}")

    def _draw(self, text: str) -> None:
        if self._stream.isatty():
            width = os.get_terminal_size(self._stream.fileno()).columns or shutil.get_terminal_size().columns
            print(f"\r{text:{width - 1}.{width - 1}}\r", end="", file=self._stream, flush=True)
