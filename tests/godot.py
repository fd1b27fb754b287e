"""A project with the plug-in, in the Godot that PRELIGHT_GODOT names."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from prelight.engines.plugins import install_plugin

PATIENCE = 240
SETTINGS = """config_version=5
[display]
window/size/viewport_width=64
window/size/viewport_height=64
[rendering]
lights_and_shadows/directional_shadow/size=1024
[threading]
; With two workers and no shader cache, both wait for shaders that no third one compiles.
worker_pool/max_threads=16
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "project.godot").write_text(SETTINGS)
        install_plugin("godot", folder)
        shutil.copy(Path(__file__).with_name("godot_camera.gd"), folder)

    def run(self, *arguments, before=()):
        """Returns the exit status and the output, which must hold no error in a script or a shader."""
        command = [*before, os.environ["PRELIGHT_GODOT"], "--audio-driver", "Dummy", *map(str, arguments)]
        done = subprocess.run(
            ["timeout", str(PATIENCE), *command], cwd=self.folder, capture_output=True, text=True
        )
        output = done.stdout + done.stderr
        assert "SCRIPT ERROR" not in output and "SHADER ERROR" not in output, output
        return done.returncode, output

    def take(self, export):
        return self.run("--headless", "-s", "addons/prelight/import.gd", "--", export, "res://level.scn")

    def photographs(self, export, size, renderer):
        """Scene-linear pixels, rows bottom-up, by the names in godot_camera.gd."""
        camera = json.loads((export / "manifest.json").read_text())["camera"]
        (self.folder / "job.json").write_text(json.dumps({"size": size, "camera": camera}))
        for old in self.folder.glob("*.bin"):
            old.unlink()
        arguments = "--rendering-method", renderer, "-s", "godot_camera.gd"
        status, output = self.run(*arguments, before=("xvfb-run", "-a"))
        assert status == 0 and "ERROR" not in output, output
        # Without Vulkan, Godot would fall back to the Compatibility renderer.
        assert ("Compatibility" in output) == (renderer == "gl_compatibility"), output
        found = {
            path.stem: np.fromfile(path, np.float32).reshape(size[1], size[0], 3)[::-1]
            for path in self.folder.glob("*.bin")
        }
        if renderer == "gl_compatibility":
            return {name: _linear(pixels) for name, pixels in found.items()}
        return found


def _linear(srgb):
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
