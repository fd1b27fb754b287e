"""The export folder. An export replaces the one before it as a whole, and touches nothing else."""

import json
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import PrelightError
from ..output.failures import check_writable, staging_in, writing
from ..output.locks import locked_folder

FORMAT = "prelight"
MANIFEST, REPORT, SCENE = "manifest.json", "report.json", "scene.glb"
_STAGING = ".prelight-export-"
# Every name that an export can write. No name from a scene is ever part of one.
EXPORTED_NAME = re.compile(
    r"""manifest\.json | report\.json | scene\.glb | hemispheres\.bin | relief_\d+_(weights|normal)\.(exr|dds)
    | (set\d+_)? (group\d+_)? (
        (mip\d+_)? lightmap_\d+ (_basis\d|_sun_mask|_occlusion)? \.(exr|dds|png)
        | (vertices|probes|reflections)\.bin | reflection_\d+\.dds | gi_\d+-level\d+\.dds | light-field\.lft
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def check_folder(folder: Path) -> None:
    """Fails as an export would, but at once and without a trace."""
    check_writable(folder)
    with writing(folder):
        paths = [path for path in folder.glob("*") if EXPORTED_NAME.fullmatch(path.name)]
        own = exported_files(folder)
        foreign = sorted(path for path in paths if path.name not in own or path.is_dir())
    if foreign:
        raise PrelightError(
            f"{foreign[0]} is not from a Prelight export, and would be overwritten. "
            "Move it, or choose another folder."
        )


@contextmanager
def replacing_export(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill. Its files replace the last export's only once all of them are whole."""
    with locked_folder(folder), writing(folder), staging_in(folder, _STAGING) as staging:
        for of_a_killed_export in {*folder.glob(f"{_STAGING}*")} - {folder / staging.name}:
            shutil.rmtree(of_a_killed_export, ignore_errors=True)
        new, old = staging / "new", staging / "old"
        new.mkdir()
        old.mkdir()
        yield new
        check_folder(folder)
        # Ctrl-C reaches the main thread only, so it cannot come between two renames.
        with ThreadPoolExecutor(1) as uninterrupted:
            uninterrupted.submit(_swap, new, folder, old).result()


def _swap(new: Path, folder: Path, old: Path) -> None:
    """The manifest goes last and comes first: whenever the process dies, it lists every file that is left.

    A rename can fail, as it does on Windows while an engine holds the file. Then all are undone.
    """
    leaving = sorted(
        (name for name in exported_files(folder) if (folder / name).exists()), key=MANIFEST.__eq__
    )
    coming = sorted((path.name for path in new.iterdir()), key=MANIFEST.__ne__)
    moves = [(folder / name, old / name) for name in leaving] + [
        (new / name, folder / name) for name in coming
    ]
    with ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def exported_files(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        listed = manifest["files"] if manifest["format"] == FORMAT else []
        return set(filter(EXPORTED_NAME.fullmatch, listed))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
