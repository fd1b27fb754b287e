"""The commands `prelight view` and `prelight plugin`. Neither needs Blender."""

import argparse
import webbrowser
from pathlib import Path
from threading import Thread
from typing import Any

from .plugins import ENGINES, install_plugin
from .server import Viewer


def add_view(commands: Any) -> None:
    command = commands.add_parser(
        "view", help="walk through an export", description="Shows an export in the browser, until Ctrl-C."
    )
    add = command.add_argument
    add("folder", type=Path, metavar="FOLDER", help="an export")
    add("--three", type=Path, metavar="FOLDER", help="a copy of the npm package three; by default a CDN's")
    add("--port", type=int, default=0, metavar="N", help="on 127.0.0.1; by default any that is free")
    add("--no-browser", action="store_true", help="only print the address")
    command.set_defaults(run=_view)


def _view(arguments: argparse.Namespace) -> None:
    with Viewer(arguments.folder, arguments.three, arguments.port) as viewer:
        print(f"Showing {arguments.folder} at {viewer.url} until Ctrl-C.", flush=True)
        if not arguments.no_browser:
            # With some browsers, the call lasts until they are closed.
            Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        viewer.serve_forever()


def add_plugin(commands: Any) -> None:
    command = commands.add_parser(
        "plugin",
        help="copy an engine's plug-in into a project",
        description="Copies the Godot plug-in to PROJECT/addons/prelight, "
        "or the three.js loader to PROJECT/prelight.",
    )
    command.add_argument("engine", choices=ENGINES)
    command.add_argument("project", type=Path, metavar="PROJECT")
    command.set_defaults(run=_install)


def _install(arguments: argparse.Namespace) -> None:
    print(f"Installed in {install_plugin(arguments.engine, arguments.project)}")
