"""What the survey finds sealed away, and the faults that it names."""

from math import pi

import bakes
import bmesh
import bpy
import numpy as np
import pytest
import scenes
from prelight import sync
from prelight.core.errors import Cancelled
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.solver import Solver

pytestmark = pytest.mark.usefixtures("scene")


def survey(find_sealed=True, **settings):
    snapshot = sync.read_scene(bpy.context.scene, Settings(**settings))
    return snapshot, Solver(snapshot, Settings(**settings), Progress()).survey(find_sealed)


def sealed(**settings):
    """The flags of each object's triangles."""
    snapshot, found = survey(**settings)
    return {copy.name: found.sealed[copy.mesh] for copy in snapshot.copies}


def faults():
    """The causes by subject, which the quick survey must find as well."""
    full, quick = ({p.subject: p.cause for p in survey(thorough)[1].problems} for thorough in (True, False))
    assert full == quick
    return full


def yard():
    scenes.sky()
    scenes.plane("Ground", 20, location=(0, 0, -0.01))


def hollow(name, inner, outer):
    """A box with thick walls, round the origin."""
    scenes.box(name, inner, inward=True)
    scenes.box(f"{name} outside", outer)


def without_face(made, normal):
    shape = bmesh.new()
    shape.from_mesh(made.data)
    shape.faces.remove(max(shape.faces, key=lambda face: face.normal.dot(normal)))
    shape.to_mesh(made.data)
    shape.free()
    return made


def test_the_inside_of_a_solid_is_sealed_and_its_outside_is_not():
    scenes.sky()
    scenes.box("Rock", 2)
    scenes.sphere("Fossil", 0.5)
    scenes.box("Post", 1, location=(0.6, 0.6, 1), scale=(0.2, 0.2, 1))
    flags = sealed()
    assert flags["Fossil"].all()
    assert not flags["Rock"].any()
    assert flags["Post"].sum() == 2  # its foot


def test_a_dark_closed_room_is_not_sealed():
    scenes.sky()
    hollow("Room", 4, 4.4)
    scenes.plane("Curtain", 3, rotation=(pi / 2, 0, 0), location=(0, 1, 0))
    scenes.box("Crate", 0.5)
    assert not any(flags.any() for flags in sealed().values())


@pytest.mark.parametrize("cover", ["glass", "shadowless", "lamp", "open"])
def test_what_light_or_sight_reaches_is_not_sealed(cover):
    scenes.sky()
    case = scenes.box("Case", 2, scenes.shader("BsdfGlass") if cover == "glass" else None)
    case.visible_shadow = cover != "shadowless"
    if cover == "lamp":
        scenes.lamp("POINT", (0.7, 0.7, 0.7))
    if cover == "open":
        without_face(case, (0, 0, 1))
    scenes.sphere("Jewel", 0.5)
    assert not sealed()["Jewel"].any()


def test_a_crack_does_not_open_a_cavity():
    scenes.sky()
    without_face(scenes.box("Chest", 2), (0, 0, 1))
    scenes.plane("Lid", 2, location=(0, 0, 1.002))
    scenes.box("Lining", 1.5)
    assert sealed()["Lining"].mean() > 0.6  # a ray through the crack opens the face that it meets


def test_a_mesh_is_sealed_only_where_every_copy_is():
    scenes.sky()
    scenes.box("Rock", 2)
    scenes.place("Loose", scenes.sphere("Fossil", 0.5).data, (5, 0, 0))
    assert not sealed()["Fossil"].any()


def test_any_number_of_threads_gives_the_same_flags():
    yard()
    for index, place in enumerate(np.random.default_rng(1).uniform(-1, 1, (12, 3))):
        scenes.sphere(f"Stone {index}", 0.8, location=place)
    one, many = (np.concatenate(list(sealed(threads=threads).values())) for threads in (1, 5))
    assert 0.1 < one.mean() < 0.9
    np.testing.assert_array_equal(one, many)


def test_a_survey_can_be_cancelled(scene):
    yard()
    progress = Progress()
    solver = Solver(sync.read_scene(scene, Settings()), Settings(), progress)
    progress.cancel()
    with pytest.raises(Cancelled):
        solver.survey()


def test_sealed_surfaces_leave_their_texels_to_the_rest():
    scenes.sky()
    scenes.box("Rock", 2)
    core = scenes.box("Core", 1.9)
    with_core = bakes.bake().texels
    core.hide_render = True
    assert with_core < 1.3 * bakes.bake().texels


def test_a_sound_scene_has_no_faults():
    yard()
    scenes.lamp("SUN")
    scenes.box("Crate", 1, location=(5, 0, 0.49))
    scenes.box("Lit room", 4, inward=True, location=(-5, 0, 2))
    scenes.lamp("POINT", (-5, 0, 3))
    without_face(scenes.box("Shade", 0.4, location=(-5, 0, 3)), (0, 0, -1))
    scenes.plane("Awning", 6, location=(5, 0, 3))
    scenes.plane("Rug", 2, location=(0, 5, -0.009))
    assert faults() == {}


@pytest.mark.parametrize("witness", ["lamp", "furniture"])
def test_a_room_whose_walls_face_outward_is_named(witness):
    scenes.sky()
    room = scenes.box("Room", 5)
    if witness == "lamp":
        scenes.lamp("POINT")
    else:
        without_face(room, (1, 0, 0))
        scenes.box("Table", 1)
    found = faults()
    assert list(found) == ["Room"]
    assert "point away" in found["Room"]
    room.prelight.side = "back"
    assert faults() == {}


def test_props_that_are_inside_out_are_named_largest_first_and_counted():
    yard()
    for index in range(5):
        scenes.box(f"Prop {index}", 1 + index / 4, inward=True, location=(3 * index - 6, 0, 1))
    found = faults()
    assert list(found) == ["Prop 4", "Prop 3", "Prop 2"]
    assert "inside out" in found["Prop 4"]
    assert "2 more" in found["Prop 2"]


@pytest.mark.parametrize("turn", [0, pi])
def test_a_rug_is_named_only_if_it_faces_the_ground(turn):
    scenes.box("Room", 5, inward=True, location=(0, 0, 2.5))
    scenes.lamp("POINT", (0, 0, 3))
    scenes.plane("Rug", 3, cuts=4, location=(0, 0, 0.01), rotation=(turn, 0, 0))
    assert list(faults()) == ["Rug"] * bool(turn)


@pytest.mark.parametrize("inward", [False, True])
def test_a_dome_that_shuts_out_the_sun_is_named(inward):
    yard()
    scenes.box("House", 3, location=(0, 0, 1.5))
    scenes.lamp("SUN")
    dome = scenes.box("Dome", 500, scenes.emitter(), inward=inward)
    found = faults()
    assert list(found) == ["Dome"]
    assert "shuts out the sun" in found["Dome"]
    dome.visible_shadow = False
    assert faults() == {}


def test_a_buried_lamp_is_named_unless_it_stands_out():
    yard()
    scenes.box("Pillar", 1, location=(0, 0, 0.4))
    lamp = scenes.lamp("POINT", (0, 0, 0.5), shadow_soft_size=0.1)
    assert faults() == {"Point": 'The lamp is buried inside "Pillar", so it lights nothing.'}
    lamp.data.shadow_soft_size = 1
    assert faults() == {}


def test_coplanar_duplicates_are_named_once_and_both_lit(tmp_path):
    bakes.add_lamp()
    scenes.plane("Floor", 4)
    scenes.plane("Floor again", 4, cuts=3, rotation=(0, 0, 0.1))
    ((subject, cause),) = faults().items()
    assert {subject, cause.split('"')[1]} == {"Floor", "Floor again"}
    assert subject in [problem.subject for problem in bakes.bake().problems]
    bakes.assert_lit(bakes.export(tmp_path / "out"), (0, 0, 0))
