"""Pages on a Dask cluster of the test's own."""

import socket
import subprocess
from pathlib import Path

import prelight
import pytest
import scenes
from batches import COMMAND, QUICK, lightmaps, run, save, wait_until, waiting_pages, yard
from clusters import Cluster

pytestmark = pytest.mark.slow
SMALL_PAGES = [*QUICK, "--bounces", "2", "--page-size", "64"]


@pytest.fixture(autouse=True)
def in_a_new_folder(scene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yard()


@pytest.fixture
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


def test_a_farm_gives_the_pixels_of_a_local_bake_though_a_worker_is_killed_in_mid_page(cluster):
    workers = cluster.add_workers(2)
    arguments = (
        save("level.blend"),
        "--texel-size",
        "0.04",
        "--page-size",
        "96",
        "--directional",
        "--sun-mask",
    )
    assert run(*arguments, "--out", "local").returncode == 0
    with subprocess.Popen([*COMMAND, *arguments, "--out", "farm", "--scheduler", cluster.address]) as bake:
        wait_until(lambda: len(waiting_pages("farm")) >= 3)
        busy = wait_until(lambda: [name for name, tasks in cluster.client.call_stack().items() if tasks])
        workers[busy[0]].kill()
    assert bake.returncode == 0 and lightmaps("farm") == lightmaps("local")


def test_a_batch_with_light_groups_and_vertex_light_is_spread_over_the_workers(cluster):
    cluster.add_workers(2)
    scenes.box("Room", 2, inward=True, location=(4, 0, 1.1))
    save("plain.blend")
    scenes.lamp("POINT", (3, 3, 1), energy=100).lightgroup = "Porch"
    prelight.set_role(scenes.box("Crate", 1, location=(-3, 0, 0.6)), "vertex")
    arguments = "plain.blend", save("grouped.blend"), *SMALL_PAGES
    assert run(*arguments, "--out", "local").returncode == 0
    done = run(*arguments, "--out", "farm", "--scheduler", cluster.address)
    assert done.returncode == 0, done.stderr
    assert all(lightmaps(f"farm/{name}") == lightmaps(f"local/{name}") for name in ("plain", "grouped"))
    counts = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert min(counts.values()) >= len(lightmaps("farm/plain"))


def assert_refused(address, *words):
    done = run(save("level.blend"), "--scheduler", address, *QUICK)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and all(word in line for word in words), line
    assert not Path("level_export").exists()


@pytest.mark.parametrize("accepts", [False, True])
def test_a_scheduler_that_does_not_answer_is_an_error(accepts):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if accepts:
            silent.listen()
        address = "tcp://{}:{}".format(*silent.getsockname())
        assert_refused(address, address, "does not answer")


def test_no_worker_or_one_of_another_version_is_an_error(cluster):
    assert_refused(cluster.address, "has no workers")
    (worker,) = cluster.add_workers(1, "--preload", "import prelight; prelight.__version__ = '0.0.1'")
    assert_refused(cluster.address, worker, "0.0.1", prelight.__version__)
