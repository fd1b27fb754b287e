"""The export folder. An export replaces the one before it as a whole, and touches nothing else."""

import json
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..core.errors import PrelightError
from ..output.failures import writing

FORMAT = "prelight"
MANIFEST, REPORT, SCENE = "manifest.json", "report.json", "scene.glb"
EXPORTED_NAME = re.compile(r"manifest\.json|report\.json|scene\.glb|lightmap_\d+\.exr")


def page_name(page: int) -> str:
    return f"lightmap_{page}.exr"


def check_folder(folder: Path) -> None:
    """Fails as an export would, but at once and without a trace."""
    with writing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        tempfile.TemporaryFile(dir=nearest).close()
        present = {path.name for path in folder.glob("*") if EXPORTED_NAME.fullmatch(path.name)}
    if foreign := sorted(present - _last_export(folder)):
        raise PrelightError(
            f"{folder / foreign[0]} is not from a Prelight export, and would be overwritten. "
            "Move it, or choose another folder."
        )


@contextmanager
def replacing_export(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill. Its files replace the last export's only once all of them are whole."""
    check_folder(folder)
    with writing(folder), ExitStack() as undo:
        if not folder.exists():
            folder.mkdir(parents=True)
            undo.callback(_remove_if_empty, folder)
        with tempfile.TemporaryDirectory(prefix=".prelight-", dir=folder) as staging:
            yield Path(staging)
            # Ctrl-C reaches the main thread only, so it cannot come between two renames.
            with ThreadPoolExecutor(1) as uninterrupted:
                uninterrupted.submit(_swap, Path(staging), folder).result()


def _remove_if_empty(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()


def _swap(staging: Path, folder: Path) -> None:
    """The manifest goes first: whenever the process dies, it lists every file that an export left."""
    names = {path.name for path in staging.iterdir()}
    for name in _last_export(folder) - names:
        (folder / name).unlink(missing_ok=True)
    for name in (MANIFEST, *sorted(names - {MANIFEST})):
        (staging / name).replace(folder / name)


def _last_export(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        listed = manifest["files"] if manifest["format"] == FORMAT else []
        return set(filter(EXPORTED_NAME.fullmatch, listed))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
