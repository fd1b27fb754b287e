"""One job, in this process: load, bake each light set, export, save, stamp."""

import json
import shutil
import signal
import time
from contextlib import ExitStack
from io import StringIO
from pathlib import Path
from typing import Any, TextIO

from ..core.errors import NoLight, PrelightError
from ..core.progress import Progress
from ..export.folder import exported_files
from ..farm import Farm, Share
from ..output.locks import locked_file, locked_folder
from . import scenes, stamps
from .commands import export
from .jobs import Job
from .outcomes import Outcome
from .terminal import Bar, blender_silenced

PAGES = "pages"


def skipped(job: Job) -> Outcome | None:
    bakes = stamps.standing_bakes(job)
    return None if bakes is None else Outcome("skipped", bakes=bakes)


def run_job(job: Job, share: Share | None, shows_bar: bool = True) -> Outcome:
    with ExitStack() as stack:
        if job.out:
            stack.enter_context(locked_folder(job.out))
        if job.save:
            stack.enter_context(locked_file(job.save))
        out, err = stack.enter_context(blender_silenced())
        farm = stack.enter_context(Farm(share)) if share else None
        outcome = _Run(job, farm, out, err if shows_bar else StringIO()).finish()
        shutil.rmtree(job.state_folder / PAGES, ignore_errors=True)
    return outcome


class _Run:
    def __init__(self, job: Job, farm: Farm | None, out: TextIO, err: TextIO) -> None:
        self._job, self._farm, self._out, self._err = job, farm, out, err
        self._progress, self._resumed_pages = Progress(), 0

    def finish(self) -> Outcome:
        from .sources import source_files

        job, start = self._job, time.time_ns()
        scenes.load(job.scene)
        files = stamps.sign(source_files(job.scene.absolute()), start)
        bakes = self._bake_sets()
        if job.out:
            export(job.out, job.options, self._progress, self._out)
            files |= stamps.sign(job.out / name for name in exported_files(job.out))
        if job.save:
            self._progress.check()
            scenes.save(job.save)
            print(f"Saved {job.save}", file=self._out)
            files = self._after_saving(job.save, files)
        stamps.write_stamp(job, files, bakes)
        return Outcome("baked", None, bakes, self._resumed_pages)

    def _after_saving(self, saved: Path, files: dict[Path, stamps.Signature]) -> dict[Path, stamps.Signature]:
        """A scene that was saved over no longer needs the pages of its older bake."""
        from ..output.pages import PAGE_FILE, remove_unused_page_files

        remove_unused_page_files()
        kept = (path for path in files if path.resolve() != saved.resolve())
        return {path: files[path] for path in kept if not PAGE_FILE.fullmatch(path.name)} | stamps.sign(
            [saved]
        )

    def _bake_sets(self) -> list[dict[str, Any]]:
        from .. import api

        job, sets = self._job, api.light_sets()
        for name in () if job.adds_sets else job.light_sets:
            if name not in sets.names:
                near = scenes.nearest(name, sets.names)
                hint = f'The nearest is "{near}".' if near else "It has none."
                raise PrelightError(f'{job.scene} has no light set "{name}". {hint}')
        active, bakes = sets.active, []
        for number, chosen in enumerate(job.light_sets or [None]):
            if chosen is not None:
                sets.choose(chosen)
            bakes.append({"light_set": sets.active} | self._bake(job.state_folder / PAGES / str(number)))
        if active is not None and active in job.light_sets:
            sets.switch(active)
        return bakes

    def _bake(self, pages: Path) -> dict[str, Any]:
        from .. import api, sync
        from ..routing import Routing

        job, scene, routing = self._job, api.prepare(), Routing(pages, self._farm)
        if job.sky is not None:
            scene.world = scenes.white_sky(job.sky)
        self._progress.check()
        baking = api.Baking(scene, sync.read_settings(scene, **job.settings), pack=True, routing=routing)
        self._progress = baking.progress
        signal.signal(signal.SIGINT, lambda *_: baking.progress.cancel())
        with Bar(self._err) as bar:
            baking.wait(bar.show)
        try:
            report = baking.store(scene)
        except NoLight as error:
            raise PrelightError(f"{error} For a plain white sky, pass --sky 1.") from error
        if count := routing.resumed_pages:
            print(f"Took {count} finished page{'s' * (count > 1)} from the run before.", file=self._out)
        self._resumed_pages += count
        print(*report.problems, report, sep="\n", file=self._out, flush=True)
        return dict(json.loads(report.to_json()))
