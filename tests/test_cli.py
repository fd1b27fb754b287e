"""The command, run as a user runs it."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit
from batches import COMMAND, QUICK, run
from exports import Export

EXPORTERS = {
    "glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    "obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    "fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
    "usdc": lambda path: bpy.ops.wm.usd_export(filepath=path),
    "blend": lambda path: bpy.ops.wm.save_as_mainfile(filepath=path),
}


@pytest.fixture(autouse=True)
def in_a_new_folder(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(suffix="blend"):
    path = Path.cwd() / f"level.{suffix}"
    EXPORTERS[suffix](str(path))
    return path.name


def assert_refused(folder, arguments, *words):
    before = sorted(folder.rglob("*"))
    done = run(*arguments)
    (line,) = done.stderr.splitlines()
    assert done.returncode in (1, 2) and not done.stdout and line.startswith("prelight: ")
    assert all(word in line for word in words), line
    assert sorted(folder.rglob("*")) == before


def test_a_blend_is_baked_exported_and_saved_with_flags_over_the_scenes_settings(scene, tmp_path):
    add_lamp()
    scenes.plane()
    scenes.plane("Flat", scale=(0, 0, 0))
    scene.prelight.page_size, scene.prelight.bounces = 64, 7
    original = (tmp_path / save()).read_bytes()
    done = run("level.blend", "--out", "a/b", "--save", "baked.blend", *QUICK)
    assert (done.returncode, done.stderr) == (0, "")
    assert [line.split()[0] for line in done.stdout.splitlines()] == ['"Flat":', "Baked", "Exported", "Saved"]
    assert_lit(Export(tmp_path / "a/b"), (0, 0, 0))
    assert (tmp_path / "level.blend").read_bytes() == original
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    settings = prelight.last_report().settings
    assert (settings["page_size"], settings["bounces"]) == (64, 0)


@pytest.mark.parametrize("suffix", ["glb", "obj", "fbx", "usdc"])
def test_an_imported_scene_bakes_under_a_sky(tmp_path, suffix):
    scenes.plane()
    assert run(save(suffix), "--sky", "2", *QUICK).returncode == 0
    assert Export(tmp_path / "level_export").light_at((0.1, 0.2, 0)) == pytest.approx([2] * 3, rel=0.03)


def test_the_scenes_scripts_do_not_run(tmp_path):
    add_lamp()
    write_marker = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    script = bpy.data.texts.new("start.py")
    script.write(write_marker)
    script.use_module = True
    driver = scenes.plane().driver_add("location", 2).driver
    driver.expression = "open('ran', 'w').close() or 0"
    save()
    scenes.reset()
    bpy.app.driver_namespace.clear()  # or bpy 4.5 hangs at exit
    (tmp_path / "ran").unlink(missing_ok=True)
    assert run("level.blend", *QUICK).returncode == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", ["blend", "glb", "fbx", "usdc"])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    scenes.sphere()
    path = tmp_path / save(suffix)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_refused(tmp_path, [path.name, "--sky", "1"], "Cannot read", path.name)


def test_a_scene_without_light_is_told_of_the_sky_flag(tmp_path):
    scenes.plane()
    assert_refused(tmp_path, [save("obj")], "no light", "--sky")


def test_a_scene_with_nothing_to_bake_is_refused(tmp_path):
    add_lamp()
    assert_refused(tmp_path, [save()], "Nothing to bake")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.blend"], ["no file missing.blend"]),
        (["notes.txt"], ["notes.txt", ".blend"]),
        (["unread.blend", "--texel-size", "nan"], ["texel_size", "nan"]),
        (["unread.blend", "--page-size", "-5"], ["page_size", "-5"]),
        (["unread.blend", "--bounces", "many"], ["--bounces", "many"]),
        (["unread.blend", "--quality", "best"], ["--quality", "best"]),
        (["unread.blend", "--sky", "-1"], ["--sky"]),
        (["unread.blend", "--out", "notes.txt/out"], ["Cannot write", "notes.txt"]),
        (["unread.blend", "--out", "notes.txt"], ["Cannot write", "notes.txt"]),
        (["unread.blend", "--out", "x" * 300], ["Cannot write"]),
        (["unread.blend", "--save", "nowhere/baked.blend"], ["Cannot write", "nowhere"]),
        (["unread.blend", "--save", "notes.txt"], ["--save", ".blend"]),
        (["scene.glb", "--out", "."], ["scene.glb", "overwritten"]),
    ],
)
def test_bad_arguments_are_refused_before_the_scene_is_read(tmp_path, arguments, words):
    for name in ("notes.txt", "unread.blend", "scene.glb"):
        (tmp_path / name).write_text("not a scene")
    assert_refused(tmp_path, arguments, *words)


def test_a_terminal_shows_progress_and_ctrl_c_leaves_the_last_export(tmp_path):
    scenes.sky()
    scenes.plane(size=20)
    scenes.sphere(location=(0, 0, 1))
    run(save(), "--texel-size", "1", "--quality", "draft")
    terminal, device = pty.openpty()
    slow = ["level.blend", "--texel-size", "0.01", "--quality", "final"]
    with (
        subprocess.Popen([*COMMAND, *slow], stderr=device) as process,
        os.fdopen(terminal, "rb", 0) as screen,
    ):
        os.close(device)
        shown = b""
        while b" left" not in shown:
            shown += screen.read(4096)
        process.send_signal(signal.SIGINT)
        while b"prelight: Stopped" not in shown:
            shown += screen.read(4096)
        process.wait(60)
    assert process.returncode == 130 and b"%" in shown and b"Traceback" not in shown
    assert json.loads((tmp_path / "level_export/report.json").read_text())["texel_size"] == 1
