"""Running the command on scene files, and comparing what it wrote."""

import subprocess
import sys
import time
from pathlib import Path

import bpy
import scenes

COMMAND = [sys.executable, "-m", "prelight", "bake"]
QUICK = ["--texel-size", "0.1", "--bounces", "0", "--quality", "draft"]
PATIENCE = 120  # seconds; a limit on hanging, not a measure of speed


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=PATIENCE)


def save(name):
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(name).absolute()), copy=True)
    return name


def yard():
    """Its ground spans several small pages, with seams between them."""
    scenes.sky(0.5)
    scenes.lamp("SUN", rotation=(0.8, 0.3, 0), energy=3)
    scenes.plane("Ground", size=12, cuts=12)
    scenes.box(location=(0, 0, 1.5))


def lightmaps(folder):
    files = {path.name: path.read_bytes() for path in Path(folder).glob("*lightmap_*.exr")}
    assert files
    return files


def waiting_pages(folder):
    return list(Path(folder).glob(".prelight/pages/*/*/*/*.npz"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result
