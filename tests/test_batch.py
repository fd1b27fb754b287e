"""Many scenes, job files, skipping and resuming, run as a user runs them."""

import json
import os
import signal
import subprocess
from pathlib import Path

import bpy
import numpy as np
import prelight
import psutil
import pytest
import scenes
from batches import COMMAND, PATIENCE, QUICK, lightmaps, run, save, wait_until, waiting_pages, yard
from exports import Export
from prelight import api, routing
from prelight.cli.job_files import read_job_file
from prelight.sync import open_image_io
from window import blender

MANY_PAGES = ["--texel-size", "0.04", "--page-size", "96", "--threads", "1"]


@pytest.fixture(autouse=True)
def in_a_new_folder(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(target):
    return json.loads(Path(f"{target}.report.json").read_text())


def read_job(text, encoding="utf-8"):
    for name in ("levels/town.blend", "levels/café.blend"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("job.toml").write_bytes(text.encode(encoding))
    return read_job_file(Path("job.toml"), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_job_file_from_windows_is_read(encoding):
    text = "out = 'baked'\n[settings]\nbounces = 1\npage_size = 64\n[[scene]]\nfile = 'levels\\café.blend'\n"
    (job,) = read_job((text + "settings.bounces = 2\n").replace("\n", "\r\n"), encoding)
    assert (job.scene, job.out) == (Path("levels/café.blend"), Path("baked/café"))
    assert job.settings == {"bounces": 2, "page_size": 64}


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('fiel = "levels/town.blend"', ['"fiel"', '"file"', "scene 1"]),
        ('file = "levls/twon.blend"', ['"file"', "levls/twon.blend", "levels/town.blend"]),
        ('file = "levels\\town.blend"', ["single quotes"]),
        ('file = "C:\\Users\\town.blend"', ["line 2", "single quotes"]),
        ("file = 3", ['"file" must be text']),
        ("sky = -1", ['"sky" must be', "scene 1"]),
        ("sky = 1", ['"file" is missing']),
        ("settings.texel-size = 1", ['"settings.texel-size"', '"settings.texel_size"']),
        ('quality = "draft"', ['"quality"', '"settings.quality"']),
        ('export.encoding = "jpeg"', ["encoding", "bc6h"]),
        ('settings.embree_library = "evil.so"', ["--embree-library"]),
        ('file = "levels/town.blend"\nsave = "nowhere/a.blend"', ['"save"', "nowhere"]),
    ],
)
def test_a_mistake_in_a_job_file_is_named_with_its_remedy(lines, words):
    with pytest.raises(prelight.PrelightError) as refusal:
        read_job(f"[[scene]]\n{lines}")
    assert all(word in str(refusal.value) for word in words), refusal.value


def test_two_scenes_for_one_folder_are_refused_before_any_work():
    for name in ("level.blend", "level.glb"):
        Path(name).touch()
    done = run("level.blend", "level.glb")
    assert done.returncode == 1 and "both be written to level_export" in done.stderr
    assert not Path("level_export").exists()


def test_a_scene_too_large_for_the_memory_is_refused_with_an_estimate():
    yard()
    with pytest.raises(prelight.PrelightError, match=r"needs about \d+\.\d+ GB .* 0\.50 GB .* texel size"):
        prelight.bake(texel_size=0.002, memory_limit=0.5)


def test_pages_that_wait_on_the_disk_have_the_same_pixels(scene, monkeypatch):
    def bake():
        prelight.bake(texel_size=0.2, page_size=32, quality="draft", directional=True, sun_mask=True)
        return [dict(page) for page in api.read_bake(scene, "bake").encoded]

    yard()
    in_memory = bake()
    monkeypatch.setattr(routing, "MOST_WAITING_PIXELS", 0)
    assert len(in_memory) > 3 and bake() == in_memory


@pytest.mark.slow
def test_a_batch_goes_on_past_a_broken_scene_and_then_skips_what_is_unchanged():
    yard()
    Path("broken.blend").write_text("not a scene")
    arguments = "broken.blend", save("good.blend"), "--out", "baked", *QUICK
    done = run(*arguments)
    assert done.returncode == 1 and "1 baked, 0 skipped, 1 failed" in done.stdout
    assert "broken.blend" in done.stderr and "Cannot read" in report("baked/broken")["error"]
    assert report("baked/good")["status"] == "baked" and lightmaps("baked/good")
    Path("good.blend").touch()
    assert "0 baked, 1 skipped, 1 failed" in run(*arguments).stdout
    assert report("baked/good")["status"] == "skipped" and report("baked/good")["bakes"][0]["texels"]


def write_texture(grey):
    library = open_image_io()
    assert library.ImageBuf(np.full((2, 2, 3), grey, np.uint8)).write("paint.png")


@pytest.mark.slow
def test_a_change_to_a_library_its_texture_a_setting_or_the_export_is_baked_again():
    def write_library(size):
        scenes.reset()
        image = bpy.data.images.load(str(Path("paint.png").absolute()))

        def textured(tree):
            colour = scenes.node(tree, "ShaderNodeTexImage", image=image)
            return scenes.node(tree, "ShaderNodeBsdfDiffuse", {"Color": colour.outputs[0]})

        scenes.box("Prop", size, scenes.material(textured))
        save("kit.blend")

    def is_baked(*more):
        done = run("level.blend", *QUICK, *more)
        assert done.returncode == 0, done.stderr
        return not done.stdout.startswith("Skipped")

    write_texture(100)
    write_library(1)
    scenes.reset()
    with bpy.data.libraries.load(str(Path("kit.blend").absolute()), link=True) as (_, linked):
        linked.objects = ["Prop"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    scenes.sky()
    save("level.blend")
    assert is_baked() and not is_baked("--threads", "1")
    for change in (
        lambda: write_texture(200),
        lambda: write_library(2),
        Path("level_export/scene.glb").unlink,
    ):
        change()
        assert is_baked() and not is_baked()
    assert is_baked("--force") and is_baked("--bounces", "1")


@pytest.mark.slow
def test_a_job_bakes_its_light_sets_and_may_save_over_its_scene(scene):
    scenes.plane()
    for name, strength in (("Day", 2), ("Night", 0.25)):
        prelight.light_sets().add(name)
        scenes.sky(1, strength)
    save("level.blend")
    job = "[[scene]]\nfile = 'level.blend'\nsave = 'level.blend'\nout = 'game'\nlight_sets = ['{}', 'Day']"
    Path("job.toml").write_text(job.format("Nihgt"))
    assert 'The nearest is "Night"' in run("job.toml", *QUICK).stderr
    Path("job.toml").write_text(job.format("Night"))
    assert run("job.toml", *QUICK).returncode == 0
    assert [bake["light_set"] for bake in report("game")["bakes"]] == ["Night", "Day"]
    assert Export(Path("game")).light_at((0.1, 0.2, 0)) == pytest.approx([0.25] * 3, rel=0.03)
    assert "set0_lightmap_0.exr" in lightmaps("game")
    assert "1 skipped" in run("job.toml", *QUICK).stdout


@pytest.mark.slow
def test_a_killed_batch_resumes_with_the_same_pixels_and_keeps_others_out():
    yard()
    Path("job.toml").write_text(f"[[scene]]\nfile = '{save('level.blend')}'\nout = 'broken'")
    assert run("level.blend", "--out", "whole", *MANY_PAGES).returncode == 0
    with subprocess.Popen([*COMMAND, "job.toml", *MANY_PAGES], stdout=subprocess.DEVNULL) as batch:
        wait_until(lambda: len(waiting_pages("broken")) >= 3)
        (child,) = psutil.Process(batch.pid).children()
        child.suspend()
        intruder = run("level.blend", "--out", "broken", *QUICK)
        batch.kill()
        child.resume()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert intruder.returncode == 1 and "Another run is writing to broken" in intruder.stderr
    damaged, *finished = waiting_pages("broken")
    os.truncate(damaged, damaged.stat().st_size // 2)
    assert run("job.toml", *MANY_PAGES).returncode == 0
    assert report("broken")["resumed_pages"] == len(finished) < len(lightmaps("whole")) - 1
    assert lightmaps("broken") == lightmaps("whole") and not waiting_pages("broken")


@pytest.mark.slow
def test_a_batch_goes_on_past_a_scene_whose_process_is_killed():
    yard()
    arguments = save("first.blend"), save("second.blend"), *QUICK
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as batch:
        wait_until(psutil.Process(batch.pid).children)[0].send_signal(signal.SIGKILL)
    assert batch.returncode == 1 and report("first_export")["status"] == "failed"
    assert report("second_export")["status"] == "baked"


def in_blender(home, *arguments):
    given = blender(home, *arguments) | {"cwd": Path.cwd()}
    return subprocess.run(**given, capture_output=True, text=True, timeout=PATIENCE)


def test_a_real_blender_that_trusts_scripts_runs_none_of_a_scenes(blender_home):
    def trust(value):
        line = f"bpy.context.preferences.filepaths.use_scripts_auto_execute = {value}"
        in_blender(blender_home, "-b", "--python-expr", f"import bpy; {line}; bpy.ops.wm.save_userpref()")

    yard()
    script = bpy.data.texts.new("start.py")
    script.write("open('ran', 'w').close()")
    script.use_module = True
    save("level.blend")
    trust(True)
    try:
        done = in_blender(blender_home, "--command", "prelight", "bake", "level.blend", *QUICK)
        assert done.returncode == 0 and not Path("ran").exists(), done
        in_blender(blender_home, "-b", "level.blend")
        assert Path("ran").exists()
    finally:
        trust(False)


def test_a_real_blender_runs_a_batch(blender_home, tmp_path):
    def command(*arguments):
        return in_blender(blender_home, "--command", "prelight", "bake", *arguments, *QUICK)

    scenes.plane()
    bpy.ops.wm.obj_export(filepath=str(tmp_path / "level.obj"))
    Path("broken.blend").write_text("not a scene")
    done = command("broken.blend", "level.obj", "--sky", "2")
    assert done.returncode == 1 and "1 baked, 0 skipped, 1 failed" in done.stdout, done
    assert Export(tmp_path / "level_export").light_at((0.1, 0.2, 0)) == pytest.approx([2] * 3, rel=0.03)
    done = command("level.obj", "--sky", "2")
    assert done.returncode == 0 and "Skipped" in done.stdout, done
    assert command("--no-such-flag").returncode == 2
