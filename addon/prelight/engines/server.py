"""Serves one export and the viewer's page, on loopback."""

import json
import os
import shutil
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..core.errors import PrelightError
from . import HOME, SHADERS

LOOPBACK = "127.0.0.1"
THREE_CDN = "https://cdn.jsdelivr.net/npm/three@0.187.0/"
THREE_IMPORTS = {"three": "build/three.module.js", "three/addons/": "examples/jsm/"}
# Anything else is bytes, so that no file in an export can run as a page or a script.
CODE_TYPES = {".js": "text/javascript", ".css": "text/css"}


class Viewer(ThreadingHTTPServer):
    """`three` is a folder laid out like the npm package. Without it, the browser asks a CDN."""

    def __init__(self, folder: Path, three: Path | None = None, port: int = 0) -> None:
        if not (folder / "manifest.json").is_file():
            raise PrelightError(f"{folder} has no manifest.json. Name the folder that an export wrote.")
        if three and not (three / THREE_IMPORTS["three"]).is_file():
            raise PrelightError(f"{three} has no {THREE_IMPORTS['three']}. Name node_modules/three.")
        # Each address's folder, and the suffixes that it serves.
        self.homes: dict[str, tuple[Path, tuple[str, ...]]] = {
            "/level/": (folder, (".json", ".glb", ".exr", ".dds", ".png", ".bin")),
            "/viewer/": (HOME / "viewer", (".js", ".css")),
            "/three/shaders/": (SHADERS, (".glsl", ".vert", ".frag", ".json")),
            "/three/": (HOME / "three", (".js",)),
        }
        if three:
            self.homes |= {f"/lib/{part}/": (three / part, (".js",)) for part in ("build", "examples/jsm")}
        imports = {name: ("/lib/" if three else THREE_CDN) + path for name, path in THREE_IMPORTS.items()}
        page = (HOME / "viewer/index.html").read_text(encoding="utf-8")
        self.page = page.replace("IMPORTS", json.dumps(imports)).encode()
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", "Ports end at 65535")
            raise PrelightError(f"Cannot listen on port {port}: {cause}. Choose another.") from error

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"

    def find(self, address: str) -> Path | None:
        """No `..` and no link leads out of a folder."""
        prefix = next((prefix for prefix in self.homes if address.startswith(prefix)), None)
        # On Windows, resolving a drive or a network share would already reach it.
        if prefix is None or any(mark in address for mark in ("\\", ":", "\0", "//", "/.")):
            return None
        home, suffixes = self.homes[prefix]
        path = Path(os.path.realpath(home / address.removeprefix(prefix)))
        is_served = path.is_relative_to(home.resolve()) and path.suffix in suffixes
        return path if is_served and os.path.isfile(path) else None  # noqa: PTH113


class _Handler(BaseHTTPRequestHandler):
    server: Viewer

    def do_GET(self) -> None:
        address = unquote(self.path.partition("?")[0])
        # A site that points its own name at loopback still sends that name.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return
        with suppress(OSError):  # the browser has left, or an export is replacing the file
            if address == "/":
                self._begin("text/html; charset=utf-8", len(self.server.page))
                self.wfile.write(self.server.page)
            elif path := self.server.find(address):
                with path.open("rb") as file:
                    self._begin(CODE_TYPES.get(path.suffix, "application/octet-stream"), path.stat().st_size)
                    shutil.copyfileobj(file, self.wfile)
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _begin(self, kind: str, length: int) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(length))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cross-Origin-Resource-Policy", "same-origin")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        """The page reports what it cannot load."""
