"""`prelight view`'s server and `prelight plugin`, without an engine."""

import re
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import bpy
import prelight
import pytest
from browser import serving
from prelight.core.errors import PrelightError
from prelight.engines.plugins import install_plugin
from prelight.engines.server import Viewer


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "level"
    made.mkdir()
    (made / "manifest.json").write_text("{}")
    return made


def get(port, address, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("GET", address, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_it_serves_its_folder_and_its_page_on_loopback(folder):
    with serving(folder) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert get(server.server_port, "/level/manifest.json") == (200, b"{}")
        assert b'"three": "https://' in get(server.server_port, "/")[1]
        for address in ("/viewer/viewer.js", "/three/prelight.js", "/three/shaders/basis.glsl"):
            assert get(server.server_port, address)[0] == 200
        assert get(server.server_port, "/level/manifest.json", Host="another.invalid")[0] == 403


def test_it_serves_nothing_else(folder, tmp_path):
    secret, three = tmp_path / "secret.json", tmp_path / "three"
    (three / "build").mkdir(parents=True)
    for path in (secret, three / "build/three.module.js", three / "own.js", folder / "page.html"):
        path.write_text("secret")
    (folder / "link.json").symlink_to(secret)
    (folder / "up").symlink_to(tmp_path)
    names = ["", "page.html", "link.json", "up/secret.json", "../secret.json", "%2e%2e%2fsecret.json"]
    names += ["..%5csecret.json", str(secret), "manifest.json%00", "x" * 5000]
    addresses = [f"/level/{name}" for name in names] + ["/secret.json", "/lib/own.js", "/viewer/../server.py"]
    with serving(folder, three) as server:
        assert get(server.server_port, "/lib/build/three.module.js")[0] == 200
        assert b"https://" not in get(server.server_port, "/")[1]
        assert {get(server.server_port, address)[0] for address in addresses} == {404}


def test_a_wrong_folder_or_port_is_named(folder, tmp_path):
    with pytest.raises(PrelightError, match=r"no manifest\.json"):
        Viewer(tmp_path)
    with pytest.raises(PrelightError, match="node_modules/three"):
        Viewer(folder, tmp_path)
    with Viewer(folder) as first, pytest.raises(PrelightError, match="Cannot listen"):
        Viewer(folder, port=first.server_port)
    with pytest.raises(PrelightError, match="end at 65535"):
        Viewer(folder, port=99999)


def test_the_command_needs_no_blender(folder):
    script = "import sys; sys.modules['bpy'] = None; from prelight.cli import main; main()"
    command = [sys.executable, "-c", script, "view", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = urlsplit(re.search(r"http://\S+", process.stdout.readline())[0]).port
            assert get(port, "/level/manifest.json") == (200, b"{}")
        finally:
            process.terminate()


def test_a_plugin_brings_all_that_it_includes(tmp_path):
    with pytest.raises(PrelightError, match=r"no project\.godot"):
        install_plugin("godot", tmp_path)
    (tmp_path / "project.godot").touch()
    with pytest.raises(PrelightError, match="is a file"):
        install_plugin("three", tmp_path / "project.godot")
    for engine in ("godot", "three"):
        home = install_plugin(engine, tmp_path)
        (home / "mine.txt").touch()
        assert (install_plugin(engine, tmp_path) / "mine.txt").exists()
        text = "".join(path.read_text() for path in home.glob("*.*"))
        named = re.findall(r'(?:preload\("|#include "|from "\./)([\w/.]+)"', text)
        assert named and all((home / name).is_file() for name in named)
    assert (home / "shaders/probes.glsl").is_file()


def test_the_sidebar_installs_a_plugin_and_shows_an_export(scene, folder, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    prelight.register()
    try:
        bpy.ops.prelight.install_plugin(engine="three", directory=str(folder))
        assert (folder / "prelight/prelight.js").is_file()
        with pytest.raises(RuntimeError, match=r"no project\.godot"):
            bpy.ops.prelight.install_plugin(engine="godot", directory=str(folder))
        bpy.ops.prelight.view_export(directory=str(folder))
        assert get(urlsplit(opened[0]).port, "/level/manifest.json") == (200, b"{}")
    finally:
        prelight.unregister()
