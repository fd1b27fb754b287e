"""TOML job files. docs/batch.md describes them."""

import codecs
import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..core.errors import PrelightError
from ..core.export_options import ExportOptions
from ..core.settings import Settings
from .jobs import Job
from .scenes import check_save, check_scene, nearest

NUMBER = int | float
SHARED_KEYS: dict[str, Any] = {
    "out": str,
    "sky": NUMBER,
    "light_sets": list,
    "settings": dict,
    "export": dict,
}
TOP_KEYS = SHARED_KEYS | {"scene": list}
SCENE_KEYS = SHARED_KEYS | {"file": str, "save": str}
KINDS = {str: "text in quotes", NUMBER: "a number", list: "a list", dict: "a table"}
TABLES: dict[str, Any] = {"settings": Settings, "export": ExportOptions}
BACKSLASHES = "Write a path with / or in single quotes: within double quotes, a backslash starts an escape."


def read_job_file(path: Path, out: Path | None) -> list[Job]:
    """`out` takes the place of the file's own. Relative paths start at the file's folder."""
    with _within(str(path)):
        top = _parse(path.read_bytes())
        if isinstance(top.get("scene"), dict):
            top["scene"] = [top["scene"]]
        _check_table(top, TOP_KEYS)
        if not top.get("scene"):
            raise PrelightError("It names no scene. Add a table [[scene]] with the key file.")
        out = out or _path(path.parent, top, "out")
    jobs = []
    for number, entry in enumerate(top["scene"], 1):
        with _within(f"{path}, scene {number}"):
            jobs.append(_job(path.parent, top, entry, out))
    return jobs


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except PrelightError as error:
        raise PrelightError(f"{place}: {error}") from error
    except OSError as error:
        raise PrelightError(f"{place}: {error.strerror}.") from error


def _parse(data: bytes) -> dict[str, Any]:
    """Editors on Windows may add a byte order mark, or write UTF-16 or their code page."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = f" {BACKSLASHES}" * ("\\" in text)
        raise PrelightError(f"This is not TOML: {error}.{hint}") from error


def _check_keys(table: Mapping[str, Any], known: Mapping[str, Any], prefix: str = "") -> None:
    for key in table:
        if key not in known:
            raise PrelightError(
                f'There is no key "{prefix}{key}". The nearest is "{_nearest_key(key, known, prefix)}".'
            )


def _nearest_key(key: str, known: Mapping[str, Any], prefix: str) -> str:
    """The key may also have been put into the wrong table."""
    places = {
        each.name: f"{name}.{each.name}" for name, declared in TABLES.items() for each in fields(declared)
    }
    places |= {name: prefix + name for name in known}
    return places[nearest(key, places) or ""]


def _check_table(table: Mapping[str, Any], kinds: Mapping[str, Any]) -> None:
    _check_keys(table, kinds)
    for key, value in table.items():
        if not isinstance(value, kinds[key]) or isinstance(value, bool):
            raise PrelightError(f'"{key}" must be {KINDS[kinds[key]]}, not {value!r}.')
    if not 0 <= table.get("sky", 0) < math.inf:
        raise PrelightError(f'"sky" must be a number from 0 up, not {table["sky"]}.')
    if not all(isinstance(name, str) for name in table.get("light_sets", ())):
        raise PrelightError('"light_sets" must be a list of names in quotes.')
    for name, declared in TABLES.items():
        values = table.get(name, {})
        _check_keys(values, {each.name: each for each in fields(declared)}, f"{name}.")
        if "embree_library" in values:
            raise PrelightError("A library is code, so a job file cannot name one. Pass --embree-library.")
        declared(**values)


def _path(folder: Path, table: Mapping[str, Any], key: str) -> Path | None:
    if key not in table:
        return None
    text: str = table[key]
    if not text or min(text) < " ":
        raise PrelightError(f'"{key}" is no path: {text!r}. {BACKSLASHES}')
    return folder / text.replace("\\", "/")


def _job(folder: Path, top: Mapping[str, Any], entry: Any, all_out: Path | None) -> Job:
    if not isinstance(entry, dict):
        raise PrelightError("Each scene must be a table [[scene]] with the key file.")
    _check_table(entry, SCENE_KEYS)
    scene, out, save = (_path(folder, entry, key) for key in ("file", "out", "save"))
    if scene is None:
        raise PrelightError('The key "file" is missing.')
    with _within('"file"'):
        check_scene(scene)
    if save:
        with _within('"save"'):
            check_save(save, "It")
    if all_out and not out:
        out = all_out / scene.stem
    return Job(
        scene,
        out or (None if save else folder / f"{scene.stem}_export"),
        save,
        sky=entry.get("sky", top.get("sky")),
        light_sets=tuple(dict.fromkeys(entry.get("light_sets", top.get("light_sets", ())))),
        settings=top.get("settings", {}) | entry.get("settings", {}),
        options=top.get("export", {}) | entry.get("export", {}),
    )
