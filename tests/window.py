"""A real Blender window on a virtual screen, with the extension installed from its zip.

PRELIGHT_BLENDER names the program; scripts/get-blender fetches one. The fixture `window` is the usual way in.
"""

import os
import platform
import re
import socket
import struct
import subprocess
import sys
import textwrap
import time
from multiprocessing.connection import Connection, wait
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
MODULE = "bl_ext.user_default.prelight"
PATIENCE = 120  # seconds; a limit on hanging, not a measure of speed
# Blender only prints what goes wrong in a panel, a handler or a timer.
COMPLAINT = re.compile(r"^.*(Traceback|property not found|[Uu]nknown operator|Writing: .*crash).*$", re.M)
# The viewport outlasts the file, and the test before may have changed it.
FIRST_VIEW = """
    space = area().spaces[0]
    space.show_region_ui = space.overlay.show_overlays = True
    eye = space.region_3d
    eye.view_perspective, eye.view_distance, eye.view_location = "PERSP", 18, (0, 0, 0)
    eye.view_rotation = (0.7122, 0.4414, 0.2874, 0.4640)
"""


def blender(home, *arguments):
    """The arguments of `subprocess` for a Blender that keeps its preferences and scratch in `home`."""
    # Mesa takes seconds to compile Blender's shaders.
    os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(ROOT / "build/shader-cache"))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    own = {"BLENDER_USER_RESOURCES": str(home), "HOME": str(home), "TMPDIR": str(home), "WAYLAND_DISPLAY": ""}
    command = [os.environ["PRELIGHT_BLENDER"], "--offline-mode", *map(str, arguments)]
    return {"args": command, "env": inherited | own, "cwd": ROOT}


def pack(path):
    """The extension's zip, with the C module as it was last built in place."""
    sys.path.append(str(ROOT / "scripts"))
    import packing

    here = f"linux-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    module = (ROOT / "addon/prelight/core/_native.abi3.so").read_bytes()
    path.write_bytes(packing.pack({here: module}))
    return path


def install(home):
    command = "--command", "extension", "install-file", "--repo", "user_default", "--enable"
    subprocess.run(**blender(home, *command, pack(home / "prelight.zip")), check=True, timeout=PATIENCE)
    return home


def save_picture(path, pixels):
    from prelight.sync import open_image_io

    picture = open_image_io().ImageBuf(np.ascontiguousarray(pixels))
    picture.specmod().attribute("compression", "jpeg:85")
    assert picture.write(str(path))


class Window:
    """Places on the screen are in pixels from the bottom left, as Blender counts."""

    def __init__(self, home, size=(1100, 900)):
        self._home, self._log, self._log_read = home, home / "log.txt", 0
        screen = ["-screen", "0", "{}x{}x24".format(*size), "-fbdir", home, "-nolisten", "tcp", "-nocursor"]
        self._screen = subprocess.Popen(["Xvfb", "-displayfd", "1", *screen], stdout=subprocess.PIPE)
        address = home / "agent"
        address.unlink(missing_ok=True)
        agent = "--python", ROOT / "tests/window_agent.py", "--", address, ROOT / "tests"
        start = blender(home, "--enable-event-simulate", "--window-geometry", 0, 0, *size, *agent)
        start["env"]["DISPLAY"] = f":{int(self._screen.stdout.readline())}"
        with socket.socket(socket.AF_UNIX) as server, self._log.open("w") as log:
            server.bind(str(address))
            server.listen()
            self.process = subprocess.Popen(**start, stdout=log, stderr=log)
            end = time.monotonic() + PATIENCE
            while not wait([server], 0.1):
                if self.process.poll() is not None or time.monotonic() > end:
                    self.close()
                    raise AssertionError(f"Blender did not start:\n{self.output()}")
            self._agent = Connection(server.accept()[0].detach())

    def close(self):
        self.process.kill()
        self._screen.terminate()
        self.process.wait()
        self._screen.communicate()

    def run(self, source, in_viewport=True, **values):
        """Runs Python in Blender, and returns its last expression. Names last from one call to the next.

        It has `bpy`, `prelight`, `scenes`, `values` and the functions of tests/window_agent.py.
        """
        self._agent.send((textwrap.dedent(source), values, in_viewport))
        assert self._agent.poll(PATIENCE), f"Blender does not answer:\n{self.output()}"
        try:
            has_worked, answer = self._agent.recv()
        except EOFError:
            raise AssertionError(f"Blender has ended:\n{self.output()}") from None
        assert has_worked, f"{answer}\n{self.output()}"
        return answer

    def wait(self, condition, seconds=PATIENCE):
        end = time.monotonic() + seconds
        while not self.run(f"bool({condition})"):
            assert time.monotonic() < end, f"Still not {condition}:\n{self.output()}"
            time.sleep(0.02)

    def settle(self):
        """Lets Blender handle its events, and draw."""
        for _ in range(3):
            self.run("None", in_viewport=False)

    def open(self, path=None):
        """Loads a file, or an empty one, and shows the sidebar's tab Prelight."""
        self.run("bpy.ops.wm.read_homefile(use_empty=True, load_ui=False); None", in_viewport=False)
        if path:
            self.run("bpy.ops.wm.open_mainfile(filepath=path, load_ui=False); None", False, path=str(path))
        self.run(f"import scenes, {MODULE} as prelight")
        self.run(FIRST_VIEW)
        self.settle()
        self.run("fold(('Check', 'Selection'))")
        self.settle()
        self.run("region('UI').active_panel_category = 'Prelight'; redraw()")
        self.point()

    def unfold(self, *labels):
        """Opens the sidebar's sections of these labels, or all, and folds the others."""
        self.run("fold(labels)", labels=labels or None)
        self.settle()

    def point(self, place=None):
        """Moves the mouse, by default into the 3D Viewport."""
        self._rest = self.run("area().x + area().width // 3, area().y + 20")
        x, y = self._mouse = place or self._rest
        self.run(f"send('MOUSEMOVE', 'NOTHING', x={x}, y={y})")
        self.settle()

    def press(self, key, **modifiers):
        """Such as press("ESC") or press("Z", ctrl=True), where the mouse is."""
        details = dict(zip("xy", self._mouse, strict=True), **modifiers)
        self.run(f"for value in ('PRESS', 'RELEASE'): send({key!r}, value, **{details})")
        self.settle()

    def find(self, name):
        """Where Prelight draws the first widget with this operator, property, enum value or given text."""
        if self._mouse != self._rest:
            self.point()
        redness = []
        for mark in (None, name):
            self.run(f"redraw({mark!r})")
            pixels = self.pixels()[::-1].astype(int)
            redness.append(pixels[..., 0] - pixels[..., 1])
        self.run("redraw()")
        rows, columns = np.nonzero(redness[1] - redness[0] > 20)
        assert len(rows), f"{name} is not on the screen, which has {self.widgets()}"
        return int(np.median(columns)), int(np.median(rows))

    def click(self, name):
        self.point(self.find(name))
        self.press("LEFTMOUSE")

    def widgets(self):
        """The operators, properties and given texts that Prelight's open panels draw."""
        self.run("redraw()")
        self.settle()
        return self.run("[name for names in drawn for name in names]")

    def pixels(self, of=None):
        """(height, width, 3) bytes, rows top-down: the screen, or a part such as "region('UI')"."""
        self.settle()
        dump = (self._home / "Xvfb_screen0").read_bytes()  # in the format of xwd
        header = struct.unpack(">25I", dump[:100])
        width, height, start = header[4], header[5], header[0] + 12 * header[19]
        screen = np.frombuffer(dump, np.uint8, width * height * 4, start).reshape(height, width, 4)[
            ..., 2::-1
        ]
        if of is None:
            return screen
        x, y, width, height = self.run(f"part = {of}; part.x, part.y, part.width, part.height", False)
        return screen[::-1][y : y + height, x : x + width][::-1]

    def screenshot(self, path, of=None):
        save_picture(path, self.pixels(of))

    def output(self):
        """What Blender has printed since the last call."""
        text = self._log.read_text(errors="replace")
        start, self._log_read = self._log_read, len(text)
        return text[start:]

    def check_output(self):
        output = self.output()
        assert not COMPLAINT.search(output), output
