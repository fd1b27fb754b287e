"""Sets Check Scene's forecast beside the bake that follows it. Without a SCENE, on the example courtyard.

Each scene gets a process of its own, so that its peak memory is its own. Memory needs Linux.
"""

import argparse
import multiprocessing
from pathlib import Path

from measuring import add_bake_options, open_scene, timed


def resident_bytes():
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmRSS:")[2].split()[0])


def compare(path, settings):
    import bpy  # noqa: F401  (it makes the example's imports work)
    import courtyard
    import prelight

    open_scene(path) if path else courtyard.build()
    before = resident_bytes()
    checking, checkup = timed(prelight.check_scene, **settings)
    told, (baking, report) = checkup.forecast, timed(prelight.bake, **settings)
    print(
        f"{path.stem if path else 'courtyard'}: checked in {checking:.1f} s. Forecast and bake: "
        f"{told.seconds:.1f} and {baking:.1f} s, "
        f"{told.bake_memory / 1e6:.0f} and {(report.peak_memory - before) / 1e6:.0f} MB, "
        f"{'the same' if told.pages == report.pages else 'other'} pages",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", type=Path, metavar="SCENE")
    add_bake_options(parser)
    arguments = parser.parse_args()
    settings = {"quality": arguments.quality, "threads": arguments.threads}
    for path in arguments.scenes or [None]:
        process = multiprocessing.get_context("spawn").Process(target=compare, args=(path, settings))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
