"""The solver's entry points, given what they should refuse. No `bpy`, so this runs under the sanitizers."""

import faulthandler
import importlib.metadata
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import layouts
import numpy as np
import pytest
from prelight.core import _native, records, survey, wishes
from prelight.core.joining import STITCH
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.snapshot import Channel, Lamp, Material
from prelight.core.unwrap import lay_out

EMBREE = os.environ.get("PRELIGHT_EMBREE") or next(
    str(file.locate()) for file in importlib.metadata.files("bpy") if file.name.startswith("libembree4")
)
SKY_WIDTH = 8
WILD = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e19, 1e8, -1e8, 1e4, 1e-20, 1e-44, 0, -1], np.float32)


@cache
def _sound_arrays():
    """A scene that uses every array, every kind of lamp and every channel."""
    texture = np.random.default_rng(0).integers(0, 65535, (2, 4, 3), np.uint16)
    half = Channel((0.5, 0.5, 0.5), texture)
    meshes = [layouts.mesh_of(*layouts.square(3, 2)), layouts.mesh_of(*layouts.ball(6), smooth=True)]
    copies = [
        layouts.copy_of(0, at=(-1.5, -1.5, -0.8)),
        layouts.copy_of(1, 0.9),
        replace(layouts.copy_of(0, 0.3, (0, 0, 1.2)), materials=(1,)),
    ]
    above = layouts.copy_of(at=(0.2, 0.1, 2)).world_from_object
    sky = np.ones((4, SKY_WIDTH, 3), np.float32)
    sky[3, 2] = 500
    snapshot = replace(
        layouts.snapshot_of([replace(m, material_uvs=m.positions[m.triangles, :2]) for m in meshes], copies),
        materials=(Material("Stone", half), Material("Veil", half, half, half, half)),
        lamps=tuple(
            Lamp(kind, kind, above, (1, 1, 1), 0.1, True, 1.5, 0.5, (1, 1), texture)
            for kind in records.LAMP_KINDS
        ),
        sky=sky,
    )
    layout = lay_out(snapshot, Settings(texel_size=0.4), Progress())
    arrays = (
        records.scene_arrays(snapshot, directional=True)
        | records.atlas_arrays(snapshot, layout)
        | records.page_arrays(layout)
        | {"light": np.zeros((np.prod(layout.page_sizes[0]), 4), np.float32)}
        | wishes.wish_arrays(snapshot, Settings())
        | {"is_inside_out": np.zeros(len(snapshot.copies), np.uint32)}
        | {
            "is_chosen": np.ones(len(snapshot.copies), np.uint32),
        }
    )
    return arrays | {"signals": np.zeros(2, np.int32)}


def sound():
    return {name: array.copy() for name, array in _sound_arrays().items()}


def create(arrays, threads=1, sky_width=SKY_WIDTH, quality=0, embree=EMBREE):
    return _native.create_solver(arrays, threads, sky_width, quality, embree)


def trace_page(arrays, threads, solver, page):
    tiles = np.arange(_native.find_texels(arrays, threads, solver, page)[1], dtype=np.uint32)
    _native.link_texels(arrays, threads, solver, page)
    _native.trace_tiles(arrays | {"tiles": tiles}, threads, solver, page)


def paint_page(arrays, *more):
    _native.paint_page(arrays | {"keeps_light": np.ones(1, bool)}, *more)
    stitches = np.frombuffer(_native.find_stitches(arrays, *more), STITCH)
    _native.join_page({"stitches": stitches, "beyond_light": np.zeros((0, 4), "f4")} | arrays, *more)


def steps(bounces=2, page=0):
    return (
        (_native.take_layout, 1),
        (_native.link_patches, 0),
        (_native.light_patches, bounces),
        (trace_page, page),
        (paint_page, page),
    )


def solve(arrays, bounces=2, page=0, solver=None, **options):
    solver = solver or create(arrays, **options)
    for step, number in steps(bounces, page):
        step(arrays, 1, solver, number)
    return arrays["light"]


def run_survey(arrays, sites=200, **wrong):
    triangles = len(_sound_arrays()["triangle_pages"])
    results = {
        "sites": np.zeros(sites, survey.SITE),
        "lamp_sights": np.zeros(len(arrays["lamps"]), survey.LAMP_SIGHT),
        "is_sealed": np.zeros(triangles, np.uint8),
    }
    return _native.survey(arrays | results | wrong, 2, create(arrays))


def test_a_survey_stays_within_its_arrays():
    for sites in (0, 1, 5, 2000):
        assert sites - 3 <= run_survey(sound(), sites) <= sites
    for name, kind in (("lamp_sights", survey.LAMP_SIGHT), ("is_sealed", np.uint8)):
        with pytest.raises(ValueError, match=f"array {name} "):
            run_survey(sound(), **{name: np.zeros(1, kind)})


@pytest.mark.parametrize(("name", "value"), [("pixel", 2**32 - 1), ("other_pixel", 2**31), ("other_page", 7)])
def test_a_stitch_outside_its_page_is_refused(name, value):
    stitches = np.zeros(1, STITCH)
    stitches[name] = value
    with pytest.raises(ValueError, match="stitch 0 lies outside"):
        solve(sound() | {"stitches": stitches})


def test_the_sound_scene_bakes():
    assert solve(sound())[:, :3].max() > 1


@pytest.mark.parametrize("name", _sound_arrays())
def test_an_array_that_is_missing_or_of_the_wrong_kind_is_named(name):
    array = sound()[name]
    wrong_type = np.zeros(len(array), "f4,f4,f4") if array.dtype.names else array.astype("f8")
    unaligned = np.frombuffer(bytearray(array.nbytes + 1), array.dtype, offset=1)
    for wrong in (wrong_type, array.view("u1"), np.repeat(array.ravel(), 4)[::2], unaligned, [1], None):
        with pytest.raises(ValueError, match=f"array {name} "):
            solve(sound() | {name: wrong})
    with pytest.raises(ValueError, match=f"array {name} "):
        solve({key: value for key, value in sound().items() if key != name})


@pytest.mark.parametrize("name", [name for name in _sound_arrays() if name != "lamps"])
def test_an_array_that_is_too_short_is_refused(name):
    array = sound()[name]
    for short in (array.ravel()[:-1], array[:-1], array[:0]):
        # A sky of fewer rows is still a sky, and tangents may be left out.
        if not (short.ndim == 3 and name == ("sky" if len(short) else "tangents")):
            with pytest.raises(ValueError):
                solve(sound() | {name: short.copy()})


@pytest.mark.parametrize("name", ["light", "signals"])
def test_a_read_only_result_is_refused(name):
    arrays = sound()
    arrays[name].flags.writeable = False
    with pytest.raises(ValueError, match=f"array {name} .*read-only"):
        solve(arrays)


def column(arrays, path):
    for key in path.split("."):
        arrays = arrays[key]
    return arrays


INDICES = [
    "triangles",
    "slot_materials",
    *(f"meshes.{field}" for field in records.MESH.names),
    *(f"copies.{field}" for field in ("mesh", "first_slot", "slot_count", "view")),
    *(f"materials.{channel}.first_texel" for channel in records.MATERIAL.names),
    *(
        f"lamps.{field}"
        for field in ("kind", "light_link", "shadow_link", "strength.width", "strength.height")
    ),
    *(f"pages.{field}" for field in records.PAGE.names),
]


@pytest.mark.parametrize("path", INDICES)
def test_an_index_out_of_range_is_refused(path):
    for index in (1000, 2**31, np.iinfo(column(sound(), path).dtype).max):
        arrays = sound()
        column(arrays, path)[-1] = index
        with pytest.raises(ValueError):
            solve(arrays)


@pytest.mark.parametrize(
    "path", ["sky", "page_uvs", "materials.albedo.factor", "lamps.position", "lamps.size"]
)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_light_or_a_layout_that_is_not_finite_is_refused(path, value):
    arrays = sound()
    column(arrays, path)[-1] = value
    with pytest.raises(ValueError):
        solve(arrays)


@pytest.mark.parametrize(
    "numbers",
    [{"threads": 0}, {"threads": 5000}, {"sky_width": 0}, {"sky_width": 7}, {"quality": 3}, {"quality": -1},
     {"bounces": -1}, {"bounces": 1000}, {"page": -1}, {"page": 1}],
    ids=str,
)  # fmt: skip
def test_a_number_out_of_range_is_refused(numbers):
    with pytest.raises(ValueError):
        solve(sound(), **numbers)


def test_stages_out_of_order_or_without_a_solver_are_refused():
    arrays = sound()
    solver = create(arrays)
    with pytest.raises(ValueError, match="needs the network"):
        _native.light_patches(arrays, 1, solver, 1)
    with pytest.raises(ValueError, match="needs the layout"):
        _native.link_patches(arrays, 1, solver)
    _native.take_layout(arrays, 1, solver, 1)
    with pytest.raises(ValueError, match="needs its texels"):
        paint_page(arrays, 1, solver, 0)
    with pytest.raises(ValueError, match="needs the light"):
        trace_page(arrays, 1, solver, 0)
    with pytest.raises(ValueError):
        _native.link_patches(arrays, 1, "solver")


def test_a_library_that_is_not_embree_is_refused(tmp_path):
    with pytest.raises(OSError, match="cannot be loaded"):
        create(sound(), embree=str(tmp_path / "missing.so"))
    with pytest.raises(OSError, match="is not Embree 4"):
        create(sound(), embree=_native.__file__)


def test_a_solver_whose_stage_was_cancelled_can_run_it_again():
    arrays = sound()
    solver = create(arrays)
    for stage, *number in steps():
        with pytest.raises(InterruptedError):
            stage(arrays | {"signals": np.array([1, 0], np.int32)}, 1, solver, *number)
        stage(arrays, 1, solver, *number)
    np.testing.assert_array_equal(arrays["light"], solve(sound()))


def starve():
    """Bakes with ever more memory, until it is enough. Prints how often it was not."""
    import resource

    arrays = sound()
    # Before the limit: Embree can hang when it is refused the address space for its threads.
    solver = create(arrays)
    arrays["pages"]["width"] = arrays["pages"]["height"] = 512
    arrays["page_uvs"] *= 512 / arrays["page_uvs"].max()
    arrays["light"] = np.zeros((512 * 512, 4), np.float32)
    crowded = arrays | {"copies": np.tile(arrays["copies"], 100_000)}
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for failures in range(200):
        resource.setrlimit(resource.RLIMIT_AS, (used + (1 + failures) * 2**21, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError):
            create(crowded)
        try:
            solve(arrays, solver=solver)
        except MemoryError:
            continue
        print(failures)
        return


@pytest.mark.skipif(
    sys.platform != "linux" or "asan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs a limit on the address space, which the sanitizer cannot run under",
)
def test_exhausted_memory_is_an_error():
    command = [sys.executable, "-c", f"import {__name__}; {__name__}.starve()"]
    # So that the allocator keeps no reserve of address space that the limit would not see.
    environment = os.environ | {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": "4096"}
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, env=environment, timeout=30)
    assert int(printed) > 0


def float_columns(array):
    if array.dtype.names:
        return [each for name in array.dtype.names for each in float_columns(array[name])]
    return [array] if array.dtype.kind == "f" else []


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 1500), marks=pytest.mark.slow)], ids=str
)
def test_wild_numbers_are_refused_or_give_finite_light(seeds):
    baked = 0
    for seed in seeds:
        random, arrays = np.random.default_rng(seed), sound()
        columns = [each for name, array in arrays.items() if name != "light" for each in float_columns(array)]
        for index in random.choice(len(columns), random.integers(1, 4)):
            columns[index].flat[random.integers(columns[index].size, size=random.integers(1, 4))] = (
                random.choice(WILD)
            )
        flags = arrays[random.choice(["copies", "lamps"])]["flags"]
        flags[random.integers(len(flags))] = random.integers(2**32)
        # A hang in C would otherwise hang the whole run, without a word.
        faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)
        try:
            run_survey(arrays)
            pixels = solve(arrays, quality=int(seed % 4 == 0))
        except ValueError:
            continue
        finally:
            faulthandler.cancel_dump_traceback_later()
        assert np.isfinite(pixels).all() and pixels.min() >= 0, f"seed {seed}"
        baked += 1
    assert baked > len(seeds) / 4
