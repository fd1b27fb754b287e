"""All baked light of one light set, and of each of its groups, as files and their part of the manifest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.changes import is_same
from ..core.errors import Problem
from ..core.groups import BASE
from ..core.results import Light
from .arrays import write_arrays
from .axes import y_up
from .hedgehog import write_light_field
from .job import Job
from .maps import PageWriter
from .probes import write_field, write_reflections
from .vertex_attributes import Rows

Entry = dict[str, Any]


def as_shown(job: Job, light: Light) -> Light:
    """With its groups as the scene has them now."""
    return light.mixed(job.gains) if light.groups and job.gains else light


@dataclass(frozen=True)
class LightingWriter:
    job: Job
    pages: PageWriter

    def write(self, prefix: str, light: Light, rows: Rows | None) -> Entry:
        """`rows` gives, for each row that scene.glb names, this light's. None if the file names none."""
        job, shown = self.job, as_shown(self.job, light)
        names = (BASE, *light.groups.names) if light.groups else ()
        with job.progress.part(1 / (1 + len(names))):
            entry = self._write_one(prefix, shown, rows, is_group=False)
        if job.options.hedgehog and shown.probes:
            write_light_field(job, f"{prefix}light-field.lft", shown.probes)
        elif job.options.hedgehog and not prefix:
            cause = "The bake has no probes, so this file is not written."
            job.problems.append(Problem("light-field.lft", cause, "Set a probe spacing, and bake again."))
        for number, name in enumerate(names):
            with job.progress.part((2 + number) / (1 + len(names))):
                group = self._write_one(f"{prefix}group{number}_", light.alone(name), rows, is_group=True)
            entry.setdefault("groups", []).append({"name": name, "gain": job.gain(name)} | group)
        return entry

    def _write_one(self, prefix: str, light: Light, rows: Rows | None, is_group: bool) -> Entry:
        job = self.job
        entry: Entry = {"pages": self.pages.write(prefix, light, is_group)}
        if light.sun and (not is_group or any(light.sun.irradiance_over_pi)):
            entry["sun"] = {
                "name": light.sun.name,
                "direction": y_up(light.sun.direction).tolist(),
                "irradiance": [math.pi * value for value in light.sun.irradiance_over_pi],
                "angle": light.sun.angle,
                "apart": light.is_sun_apart,
            }
        if light.vertices and rows is not None:
            values = light.vertices.values[rows]
            if is_group:
                reached = np.flatnonzero(values.any(axis=(1, 2)))
                arrays: dict[str, Any] = {"rows": reached, "values": values[reached]}
            else:
                arrays = {"values": values, "sun_visibility": light.vertices.sun_visibility[rows]}
            entry["vertices"] = write_arrays(job, f"{prefix}vertices.bin", **arrays)
        if light.probes:
            entry["probes"] = write_field(job, prefix, light.probes)
        if light.reflections:
            entry["reflections"] = write_reflections(job, prefix, light.reflections, not is_group)
        return entry


def matching_rows(exported: Light, other: Light) -> Rows | None:
    """For each row of the first's vertex light, the other's. None if their vertices differ."""
    if exported.vertices is None or other.vertices is None:
        return np.empty(0, np.int64) if exported.vertices is other.vertices else None
    own, its = exported.vertices.layout, other.vertices.layout
    if not (
        np.array_equal(own.row_counts, its.row_counts) and all(map(is_same, own.corner_rows, its.corner_rows))
    ):
        return None
    counts = own.row_counts
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.zeros(len(exported.vertices.values), np.int64)
    rows[np.repeat(own.first_rows, counts) + within] = np.repeat(its.first_rows, counts) + within
    return rows
