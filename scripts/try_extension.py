"""Installs an extension zip into a throwaway Blender, bakes, updates it while loaded, and removes it.

Run it with a Python that has `bpy`, on any platform: python scripts/try_extension.py dist/prelight-*.zip
"""

import importlib
import math
import os
import sys
import tempfile
from pathlib import Path

PACKAGE = "bl_ext.user_default.prelight"
SUN = 2.0


def install(path: str) -> None:
    bpy.ops.extensions.package_install_files(filepath=path, repo="user_default", enable_on_install=True)
    assert PACKAGE in bpy.context.preferences.addons, "the extension is not enabled"


def bake_a_sunlit_floor(folder: Path) -> None:
    import numpy as np

    prelight = importlib.import_module(PACKAGE)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.mesh.primitive_plane_add()
    bpy.ops.object.light_add(type="SUN")
    bpy.context.object.data.energy = SUN
    bpy.context.scene.prelight.texel_size = 0.05
    bpy.ops.prelight.bake()
    prelight.export(folder)
    pixels = np.array(bpy.data.images.load(str(folder / "lightmap_0.exr")).pixels)
    light = np.median(pixels[::4])
    assert math.isclose(light, SUN / math.pi, rel_tol=0.01), f"the floor has the light {light}"
    print(prelight.last_report(), "By", sys.modules[f"{PACKAGE}.core._native"].survey.__self__.__file__)


with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
    os.environ["BLENDER_USER_RESOURCES"] = home
    import bpy

    for archive in sys.argv[1:] if len(sys.argv) > 2 else sys.argv[1:] * 2:
        install(str(Path(archive).resolve()))
        bake_a_sunlit_floor(Path(home, "export"))
    repository = bpy.context.preferences.extensions.repos["User Default"]
    bpy.ops.extensions.package_uninstall(repo_directory=repository.directory, pkg_id="prelight")
    assert not Path(repository.directory, "prelight").exists(), "the extension is still there"
    assert not hasattr(bpy.types.Scene, "prelight"), "its properties are still there"
    print(f"The extension works in Blender {bpy.app.version_string} on {sys.platform}.")
sys.stdout.flush()
os._exit(0)  # The module bpy 4.5 hangs at exit once an add-on has been loaded a second time.
