"""What shows an export outside Blender: a three.js loader, a page built on it, and a Godot plug-in."""

from pathlib import Path

HOME = Path(__file__).parent
SHADERS = HOME.parent / "shaders"
# The files of shaders/ that any renderer can include.
LIBRARY = ("lightmap", "basis", "relief", "sun", "probes", "encodings")
