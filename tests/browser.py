"""Headless Chromium on `prelight view`'s page, driven over its debugging pipe. It resolves no host name."""

import base64
import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from select import select

import numpy as np
from prelight.engines import HOME
from prelight.engines.server import Viewer

PATIENCE = 180
FLAGS = (
    "--headless --no-sandbox --remote-debugging-pipe --enable-unsafe-swiftshader --use-angle=swiftshader "
    "--disable-background-networking --disable-component-update --no-first-run --no-proxy-server"
)
# Scene-linear pixels without antialiasing, rows bottom-up, as base64.
PIXELS = """
const target = new THREE.WebGLRenderTarget(width, height, { type: THREE.FloatType });
const pixels = new Float32Array(4 * width * height);
walk.fit(width / height);
renderer.setRenderTarget(target);
renderer.render(scene, walk.camera);
renderer.readRenderTargetPixels(target, 0, 0, width, height, pixels);
return btoa(Array.from(new Uint8Array(pixels.buffer), (byte) => String.fromCharCode(byte)).join(""));
"""


def three_package(folder):
    """npm's layout over the bundle that PRELIGHT_THREE names, which exports THREE and GLTFLoader."""
    used = {name for path in HOME.rglob("*.js") for name in re.findall(r"THREE\.(\w+)", path.read_text())}
    files = {
        "build/bundle.js": Path(os.environ["PRELIGHT_THREE"]).read_text(),
        "build/three.module.js": "import { THREE } from './bundle.js';"
        f"export const {{ {', '.join(used | {'FloatType', 'AmbientLight'})} }} = THREE;",
        "examples/jsm/loaders/GLTFLoader.js": "export { GLTFLoader } from '../../../build/bundle.js';",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@contextmanager
def serving(folder, three=None):
    with Viewer(folder, three) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Browser:
    def __init__(self, home):
        self.three, self.errors, self._count, self._unread = three_package(home / "three"), [], 0, b""
        command = [os.environ["PRELIGHT_CHROMIUM"], *FLAGS.split(), f"--user-data-dir={home / 'profile'}"]
        command.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")
        self.call("Page.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)

    def call(self, method, **params):
        self._count += 1
        message = {"id": self._count, "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        return self._wait(lambda answer: answer.get("id") == self._count)["result"]

    def _wait(self, is_wanted):
        while True:
            while b"\0" not in self._unread:
                assert select([self.process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
                chunk = self.process.stdout.read(1 << 20)
                assert chunk, "Chromium has ended"
                self._unread += chunk
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            params = message.get("params", {})
            if "exceptionDetails" in params or params.get("type") == "error":
                self.errors.append(params.get("args", params))
            if is_wanted(message):
                return message

    @contextmanager
    def viewing(self, folder, size=(160, 120)):
        """Frames are drawn only on request, by `draw()`. An error in the console fails the test."""
        with serving(folder, self.three) as server:
            metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
            self.call("Emulation.setDeviceMetricsOverride", **metrics)
            self.errors.clear()
            self.call("Page.navigate", url=server.url)
            self._wait(lambda message: message.get("method") == "Page.loadEventFired")
            self.run("renderer?.setAnimationLoop(null)")
            yield self
            assert not self.errors

    def run(self, script):
        """The body of an async function that sees THREE and the members of the page's `viewer`."""
        members = "{ renderer, scene, level, display, walk, draw, firstBytes }"
        head = f"const THREE = await import('three'), {members} = (await viewer) ?? {{}};"
        whole = f"(async () => {{ {head} {script} }})()"
        answer = self.call("Runtime.evaluate", expression=whole, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, (answer["result"], self.errors)
        return answer["result"].get("value")

    def problem(self):
        return self.run("return document.querySelector('#problem').textContent")

    def pixels(self, size):
        text = self.run(f"const [width, height] = {list(size)}; {PIXELS}")
        return np.frombuffer(base64.b64decode(text), np.float32).reshape(size[1], size[0], 4)[..., :3]

    def screenshot(self, path):
        self.run("draw()")
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot", format="jpeg")["data"]))
