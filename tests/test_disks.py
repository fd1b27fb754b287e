"""Disks that really are full or read-only. bubblewrap mounts them for a second pytest on this file."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export, file_state
from exports import Export
from prelight.output import pages

DISKS = Path(os.environ.get("PRELIGHT_TEST_DISKS", ""))
on_disks = pytest.mark.skipif(not DISKS.name, reason="run by the first test")


@pytest.mark.slow
@pytest.mark.skipif(bool(DISKS.name) or not shutil.which("bwrap"), reason="needs bubblewrap")
def test_on_real_disks(tmp_path):
    (tmp_path / "open").mkdir()
    mounts = (
        "--size",
        str(4 << 20),
        "--tmpfs",
        tmp_path / "small",
        "--ro-bind",
        tmp_path / "open",
        tmp_path / "shut",
    )
    tests = (
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path}/t",
        __file__,
    )
    variables = os.environ | {"PRELIGHT_TEST_DISKS": str(tmp_path)}
    ended = subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", *mounts, *tests], env=variables, capture_output=True, text=True
    )
    assert ended.returncode == 0 and "4 passed" in ended.stdout, ended.stdout + ended.stderr


@pytest.fixture
def level(scene):
    add_lamp()
    scenes.plane()
    bake()
    return scene


@pytest.fixture
def small(request):
    folder = DISKS / "small" / request.node.name
    folder.mkdir()
    yield folder
    shutil.rmtree(folder)


def fill(folder):
    with suppress(OSError), (folder / "filling").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@on_disks
def test_a_full_scratch_disk_stops_a_bake_and_the_last_one_stands(level, small, tmp_path, monkeypatch):
    state, report = file_state(), prelight.last_report()
    fill(small)
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(small))
        with pytest.raises(prelight.PrelightError, match="space"):
            bake(texel_size=0.05)
    assert (file_state(), prelight.last_report()) == (state, report)
    assert_lit(export(tmp_path), (0, 0, 0))


@on_disks
def test_an_export_to_a_full_disk_leaves_the_last_export(level, small):
    export(small / "export")
    before = contents(small / "export")
    bake(texel_size=0.05)
    fill(small)
    with pytest.raises(prelight.PrelightError, match="space"):
        prelight.export(small / "export")
    assert contents(small / "export") == before
    assert sorted(path.name for path in small.iterdir()) == ["export", "filling"]
    assert_lit(Export(small / "export"), (0, 0, 0))


@on_disks
def test_a_large_bake_is_packed_when_its_disk_is_full(level, small, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_PACKED_BYTES", 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(small / "level.blend"))
    fill(small)
    assert "No space left" in str(*bake(texel_size=0.05).problems)
    assert not list(small.rglob("*.exr"))
    assert_lit(export(tmp_path), (0, 0, 0))


@on_disks
def test_a_file_in_a_read_only_folder_bakes_but_nothing_is_exported_there(level, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MAX_PACKED_BYTES", 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(DISKS / "open/level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(DISKS / "shut/level.blend"))
    assert "Read-only" in str(*bake().problems)
    with pytest.raises(prelight.PrelightError, match="Cannot write"):
        prelight.export("//export")
    assert_lit(export(tmp_path), (0, 0, 0))
