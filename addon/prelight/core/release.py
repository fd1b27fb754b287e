"""Which Prelight and which Blender this is, found without starting Blender."""

import hashlib
import importlib.metadata
import sys
from functools import cache
from pathlib import Path

from .. import __version__


def release() -> str:
    """The same on every platform."""
    try:
        blender = importlib.metadata.version("bpy")
    except importlib.metadata.PackageNotFoundError:
        blender = sys.modules["bpy"].app.version_string if sys.modules.get("bpy") else "missing"
    return f"Prelight {__version__} with Blender {blender}"


@cache
def build_digest() -> str:
    """Tells this code from any other, also between two releases."""
    package, hashed = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted((*package.rglob("*.py"), *package.glob("core/_native*"))):
        hashed.update(path.read_bytes())
    return hashed.hexdigest()
