"""Light sets: each has its own bake and lamps, and all share one layout."""

import subprocess
import sys

import bpy
import numpy as np
import prelight
import pytest
import scenes
from bakes import add_lamp, assert_lit, bake, export, file_state
from prelight import PrelightError, api
from prelight.core.settings import Settings
from prelight.output import outdated
from prelight.output.record import shares_layout

ODD = 'a/b:é "x"'


@pytest.fixture
def yard(scene):
    """Baked by day under one lamp, and by night under a blue sky and a lantern."""
    scenes.plane("Floor")
    scenes.plane("Row", location=(3, 0, 0)).modifiers.new("Array", "ARRAY")
    lamp = add_lamp()
    bake(light_set="day")
    prelight.light_sets().add("night")
    lamp.hide_render = True
    scenes.lamp("POINT", (0, 0, 50), energy=1).name = "Lantern"
    scenes.sky((0.1, 0.2, 0.4))
    bake()
    return scene


def assert_day(folder):
    assert prelight.changes() == outdated.changes(bpy.context.scene) == ()
    assert_lit(export(folder), (0, 0, 0), (3, 0, 0))


def assert_night(folder):
    assert prelight.changes() == outdated.changes(bpy.context.scene) == ()
    np.testing.assert_allclose(export(folder).light_at((3, 0, 0)), (0.1, 0.2, 0.4), rtol=0.02)


def test_a_switch_brings_back_the_bake_the_lamps_and_the_world(yard, tmp_path):
    sets = prelight.light_sets()
    assert (sets.names, sets.active) == (("day", "night"), "night")
    sets.switch("day")
    assert yard.world is None and yard.objects["Lantern"].hide_render
    assert_day(tmp_path)
    sets.switch("night")
    assert_night(tmp_path)


def test_sets_share_their_layout_and_its_datablocks(yard):
    sets = prelight.light_sets()
    assert shares_layout(sets.record("day"), sets.record("night"))
    assert (len(bpy.data.scenes), len(bpy.data.meshes)) == (2, 3)
    assert bpy.data.images.keys() == ["Scene day Lightmap 0", "Scene night Lightmap 0"]


def test_sets_survive_renaming_and_reopening(yard, tmp_path):
    prelight.light_sets().rename("day", ODD)
    for k, item in enumerate([*yard.objects, *bpy.data.worlds]):
        item.name = f"{99 - k}"
    prelight.light_sets().switch(ODD)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "yard.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "yard.blend"))
    assert_day(tmp_path / "out")
    prelight.light_sets().switch("night")
    assert_night(tmp_path / "out")


def test_a_set_remembers_its_sun_its_collections_and_its_art_direction(scene):
    sun, lanterns = scenes.lamp("SUN", energy=3), scenes.collection("Lanterns")
    scenes.lamp("POINT", into=lanterns)
    layer = bpy.context.view_layer.layer_collection.children[0]
    sets = prelight.light_sets()
    layer.exclude = True
    sets.add("noon")
    sets.add("dusk")
    sun.rotation_euler.x, sun.data.energy, sun.data.color, layer.exclude = 1.25, 0.5, (1, 0.5, 0), False
    scene.prelight.minimum_ambient = 0.25

    def state():
        return (
            sun.rotation_euler.x,
            sun.data.energy,
            sun.data.color.b,
            layer.exclude,
            scene.prelight.minimum_ambient,
        )

    sets.switch("noon")
    assert state() == (0, 3, 1, True, 0)
    sets.switch("dusk")
    assert state() == (1.25, 0.5, 0, False, 0.25)


@pytest.mark.parametrize("change", [{"texel_size": 0.07}, {"mip_levels": 3}])
def test_a_new_layout_costs_no_set_its_bake(yard, tmp_path, change):
    sets = prelight.light_sets()
    bake(**change)
    assert not shares_layout(sets.record("day"), sets.record("night"))
    sets.switch("day")
    assert_day(tmp_path)
    bake(**change)
    assert shares_layout(sets.record("day"), sets.record("night"))
    assert_day(tmp_path)
    sets.switch("night")
    assert_night(tmp_path)


def test_a_bake_from_before_the_first_set_is_kept(scene, tmp_path):
    scenes.plane("Floor", size=8)
    add_lamp()
    bake()
    sets = prelight.light_sets()
    sets.add("night")
    assert (sets.names, sets.is_baked("night")) == (("Default", "night"), False)
    sets.remove("night")
    assert_day(tmp_path)


@pytest.mark.parametrize("clears", [True, False])
def test_removing_every_set_leaves_no_trace(scene, clears):
    scenes.plane("Row").modifiers.new("Array", "ARRAY")
    scenes.plane("Floor", location=(0, 3, 0))
    add_lamp().lightgroup = "Desk"
    before = file_state()
    bake(light_set="day")
    bake(light_set="night", texel_size=0.2)
    sets = prelight.light_sets()
    if clears:
        prelight.clear()
        assert not bpy.data.images and not any(map(sets.is_baked, sets.names))
    for name in ("day", "night"):
        sets.remove(name)
    assert file_state() == before


def test_a_switch_can_be_undone(yard, tmp_path):
    bpy.ops.ed.undo_push()
    prelight.light_sets().switch("day")
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert api.light_sets().active == "night"
    assert_night(tmp_path)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda sets: sets.switch("dusk"), 'no light set "dusk". The sets are day, night'),
        (lambda sets: sets.add("day"), "already"),
        (lambda sets: sets.rename("day", "night"), "already"),
        (lambda sets: sets.add(" "), "1 to 63 characters"),
        (lambda sets: sets.add("two\nlines"), "one line"),
    ],
)
def test_a_bad_name_is_refused(scene, action, message):
    sets = prelight.light_sets()
    sets.add("day")
    sets.add("night")
    with pytest.raises(PrelightError, match=message):
        action(sets)
    assert (sets.names, sets.active) == (("day", "night"), "night")


def test_a_switch_rewrites_the_colour_attributes(scene):
    floor = scenes.plane("Floor")
    prelight.set_role(floor, "vertex")
    for name, level in (("day", 1), ("night", 0.25)):
        prelight.light_sets().add(name)
        assert "Prelight" not in floor.data.attributes
        scenes.sky(level)
        bake()
    prelight.light_sets().switch("day")
    assert floor.data.attributes["Prelight"].data[0].color[0] == pytest.approx(1, rel=0.02)


def test_a_bake_never_lands_in_a_set_that_it_did_not_begin_in(yard, tmp_path):
    baking = api.Baking(yard, Settings(quality="draft", texel_size=0.1))
    baking.wait()
    prelight.light_sets().switch("day")
    with pytest.raises(prelight.Cancelled, match="switched"):
        baking.store(yard)
    assert_day(tmp_path)


@pytest.mark.slow
def test_the_command_line_bakes_lists_and_changes_sets(yard, tmp_path):
    blend = str(tmp_path / "yard.blend")
    bpy.ops.wm.save_as_mainfile(filepath=blend)

    def run(*arguments):
        command = [sys.executable, "-m", "prelight", arguments[0], blend, *arguments[1:], "--save", blend]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    run("bake", "--light-set", ODD, "--sky", "1", "--quality", "draft")
    assert run("sets", "--rename", "day", "noon") == f"  noon\n  night\n* {ODD}\n"
    assert run("sets", "--remove", ODD) == "* noon\n  night\n"
    bpy.ops.wm.open_mainfile(filepath=blend)
    assert_day(tmp_path / "out")


def test_an_export_names_a_set_that_was_not_baked_again_after_an_edit_to_what_all_share(yard, tmp_path):
    def outdated_by():
        bake()
        return [problem.cause.split('"')[1] for problem in prelight.export(tmp_path)]

    prelight.light_sets().switch("day")
    bpy.data.objects["Lantern"].hide_render = False
    bpy.data.objects["Lantern"].data.energy = 7
    assert outdated_by() == []
    bpy.data.objects["Lantern"].location.x += 1
    assert outdated_by() == ["Lantern"]
    paint = bpy.data.objects["Floor"].active_material
    paint.node_tree.nodes["Diffuse BSDF"].inputs[0].default_value = (1, 0, 0, 1)
    assert outdated_by() == [paint.name]


def test_sets_may_differ_in_their_emission_boost(scene, tmp_path):
    scenes.plane(material=scenes.emitter())
    bake(light_set="day")
    bake(light_set="night", emission_boost=3)
    assert prelight.export(tmp_path) == ()


def test_a_refused_setting_adds_no_set(yard):
    with pytest.raises(PrelightError, match="texel_size"):
        bake(light_set="dusk", texel_size=-1)
    assert (prelight.light_sets().names, prelight.light_sets().active) == (("day", "night"), "night")
