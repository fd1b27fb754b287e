"""Check Scene: its problems are the bake's, and its forecast has the bake's pages."""

import time

import bpy
import prelight
import pytest
import scenes
from bakes import add_lamp, file_state
from prelight.checking import Checking
from prelight.sync import read_settings
from prelight.ui.problems import offenders

QUICK = {"texel_size": 0.1, "page_size": 32, "quality": "draft"}


def test_a_check_changes_nothing_and_tells_what_the_bake_then_finds(scene):
    add_lamp()
    scenes.plane("Floor", size=6, cuts=4)
    scenes.plane("Flat", scale=(0, 0, 0))
    scenes.box("Inverted", size=0.5, inward=True, location=(2, 2, 1))
    prelight.set_role(scenes.plane("Coarse", size=8, location=(0, 0, -1)), "vertex")
    before = file_state()
    checkup = prelight.check_scene(directional=True, **QUICK)
    assert file_state() == before
    report = prelight.bake(directional=True, **QUICK)
    assert {each.subject for each in checkup.problems} == {each.subject for each in report.problems}
    assert {"Flat", "Inverted"} <= {each.subject for each in checkup.problems}
    told = checkup.forecast
    assert (told.pages, told.texel_size) == (report.pages, report.texel_size) and len(told.pages) > 1
    maps = [page[name] for page in prelight.api.read_bake(scene, "view").light.pages for name in page]
    assert told.lightmap_memory == sum(each.astype("f2").nbytes for each in maps)


@pytest.mark.parametrize(
    ("is_lit", "texel_size", "cause", "remedy"),
    [
        (False, 0.1, "The scene has no light.", "Add a lamp"),
        (True, 1e-5, "million texels", "Use a texel size"),
    ],
)
def test_what_would_stop_the_bake_is_the_first_problem(scene, is_lit, texel_size, cause, remedy):
    scenes.plane(cuts=30)
    if is_lit:
        add_lamp()
    checkup = prelight.check_scene(texel_size=texel_size)
    assert checkup.forecast is None
    assert cause in checkup.problems[0].cause and remedy in checkup.problems[0].remedy


def test_other_settings_are_forecast_without_reading_the_scene_again(scene):
    add_lamp()
    floor = scenes.plane()
    first = Checking(scene, read_settings(scene, texel_size=0.02, quality="draft"))
    coarse = first.result().forecast
    bpy.data.objects.remove(floor)
    fine = Checking(scene, read_settings(scene, texel_size=0.01, quality="final"), first).result().forecast
    assert fine.lightmap_memory == pytest.approx(4 * coarse.lightmap_memory, rel=0.15)
    assert fine.seconds > coarse.seconds and fine.bake_memory > coarse.bake_memory


def test_a_scene_can_be_read_in_slices(scene):
    add_lamp()
    scenes.plane()
    checking = Checking(scene, read_settings(scene, **QUICK), in_slices=True)
    while not checking.is_done:
        checking.advance(scene)
        time.sleep(0.01)
    assert checking.result().forecast.pages == prelight.check_scene(**QUICK).forecast.pages


def test_a_subject_leads_to_its_objects(scene):
    picture = scenes.image([[[1, 1, 1]]], "Picture")
    paint = scenes.material(lambda tree: scenes.node(tree, "TexImage", image=picture), "Paint")
    wall, other = scenes.plane("a/b", material=paint), scenes.plane("Other")
    other.parent = wall
    kit = scenes.collection("Kit", in_scene=False)
    scenes.plane("Tile", material=paint, into=kit)
    row = scenes.instance(kit, "Row/1")
    assert offenders(scene, "a/b") == [wall] and offenders(scene, "Row/1/Tile#2") == [row]
    assert set(offenders(scene, "Picture")) == set(offenders(scene, "Paint")) == {wall, row}
    assert offenders(scene, "Gone") == []
