"""The commands other than `bake`."""

import argparse
import signal
from pathlib import Path
from typing import Any, TextIO

from ..core.errors import PrelightError
from ..core.export_options import ExportOptions
from ..core.progress import Progress
from ..core.relief import Recipe
from ..core.work import Work
from ..export.folder import check_folder
from . import scenes
from .arguments import given_flags
from .terminal import Bar, blender_silenced


def run_export(arguments: argparse.Namespace) -> None:
    arguments.out = arguments.out or Path(f"{arguments.scene.stem}_export")
    ExportOptions(**given_flags(arguments, ExportOptions))
    scenes.check_scene(arguments.scene)
    check_folder(arguments.out)
    scenes.check_blender()
    with blender_silenced() as (out, _):
        scenes.load(arguments.scene)
        progress = Progress()
        signal.signal(signal.SIGINT, lambda *_: progress.cancel())
        export(arguments.out, given_flags(arguments, ExportOptions), progress, out)


def run_sets(arguments: argparse.Namespace) -> None:
    action = next((name for name in ("switch", "rename", "remove") if getattr(arguments, name)), None)
    if action and not arguments.save:
        raise PrelightError(f"--{action} needs --save, to name the file that gets the change.")
    scenes.check_scene(arguments.scene)
    if arguments.save:
        scenes.check_save(arguments.save)
    scenes.check_blender()
    with blender_silenced() as (out, _):
        from .. import api

        scenes.load(arguments.scene)
        sets = api.light_sets()
        if action:
            getattr(sets, action)(*getattr(arguments, action))
        if arguments.save:
            scenes.save(arguments.save)
        for name in sets.names:
            print(
                "*" if name == sets.active else " ",
                name + " (not baked)" * (not sets.is_baked(name)),
                file=out,
            )


def export(folder: Path, options: dict[str, Any], progress: Progress, out: TextIO) -> None:
    from .. import api

    problems = api.export(folder.absolute(), progress=progress, **options)
    print(*problems, f"Exported to {folder}", sep="\n", file=out)


def run_relief(arguments: argparse.Namespace) -> None:
    given, source = given_flags(arguments, Recipe), arguments.image
    folder = arguments.out or Path(f"{source.stem}_relief")
    Recipe(**given).check()
    if arguments.kind == "mesh":
        scenes.check_scene(source)
    scenes.check_blender()
    with blender_silenced() as (out, err):
        from .. import api

        if arguments.kind == "mesh":
            scenes.load(source)
            source = api.prepare()

        def watch(tracing: Work[Any]) -> None:
            signal.signal(signal.SIGINT, lambda *_: tracing.progress.cancel())
            bar.show(tracing)

        with Bar(err) as bar:
            problems = api.relief(source, folder.absolute(), watch=watch, threads=arguments.threads, **given)
        print(*problems, f"Traced into {folder}", sep="\n", file=out)
