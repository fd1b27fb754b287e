"""The faults of a scene that the survey's rays show, in words for the artist."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .batch import Doubles, Flags
from .errors import Problem
from .snapshot import Copy, Snapshot

NO_COPY = 2**32 - 1
SKY, LIT, FURNISHED, OPEN = 1, 2, 4, 15  # of a space, as in native/bake/survey.h

MOST_OF_A_KIND = 3
LEAST_SITES = 6  # fewer prove nothing about a copy
LEAST_ROOM_DISTANCE = 0.9  # from what stands in a room to its walls; anything tighter is a solid
LEAST_ROOM_AREA = 12.0  # of walls, floor and ceiling
NOOK_DISTANCE = 0.1
LEAST_DOUBLED_SHARE = 0.4

FLIP = "Flip its normals, or set its Side to Back or Both."


@dataclass(frozen=True, eq=False)
class _Sites:
    """Where an array has sides, side 0 is the one that takes light."""

    copies: Sequence[Copy]
    records: NDArray[Any]  # of survey.SITE

    def total(self, by_site: NDArray[Any]) -> Doubles:
        return np.bincount(self.records["copy"], by_site, len(self.copies)).astype(np.float64)

    def share(self, by_site: NDArray[Any]) -> Doubles:
        """For each copy, the mean over its sites; 0 if it has too few."""
        counts = np.bincount(self.records["copy"], minlength=len(self.copies))
        return np.where(counts >= LEAST_SITES, self.total(by_site) / np.maximum(counts, 1), 0)

    def lie_in(self, flags: int, side: int) -> Flags:
        return np.asarray(self.records["space_flags"][:, side] & flags != 0)

    def see_own_copy(self, side: int) -> Doubles:
        is_own = self.records["glances"]["copy"][:, side] == self.records["copy"][:, None]
        return self.share(is_own.mean(axis=1))

    def largest_first(self, is_chosen: Flags) -> list[int]:
        """The chosen copies, of those that keep their light."""
        order = np.argsort(-self.total(self.records["area"]), kind="stable")
        return [c for c in order[is_chosen[order]].tolist() if self.copies[c].role in ("lightmap", "vertex")]


def find_faults(
    snapshot: Snapshot, copies: Sequence[Copy], records: NDArray[Any], lamp_glances: NDArray[Any]
) -> tuple[Problem, ...]:
    """`copies` are the traced ones, which sites and glances refer to."""
    if not len(records):
        return ()
    sites = _Sites(copies, records)
    shells = list(_shells(snapshot, sites))
    buried, lamp_rooms = _lamps_behind_faces(snapshot, copies, lamp_glances)
    named = {problem.subject for problem in shells}
    rooms = [problem for problem in _outward_rooms(sites, lamp_rooms) if problem.subject not in named]
    kinds = shells, rooms, list(_inside_out(sites)), list(_duplicates(sites)), buried
    return tuple(problem for kind in kinds for problem in _shortened(kind))


def _shortened(problems: list[Problem]) -> list[Problem]:
    if len(problems) <= MOST_OF_A_KIND:
        return problems
    *first, last = problems[:MOST_OF_A_KIND]
    rest = len(problems) - MOST_OF_A_KIND
    return [*first, replace(last, cause=f"{last.cause} The scene has {rest:,} more like it.")]


def _shells(snapshot: Snapshot, sites: _Sites) -> Iterator[Problem]:
    """The copy that parts most of the others from the sky."""
    records = sites.records
    is_indoors = ~sites.lie_in(SKY, 0) & sites.lie_in(FURNISHED, 0)
    if not is_indoors.any():
        return
    space = np.bincount(records["spaces"][is_indoors, 0]).argmax()
    is_inside = records["spaces"] == space
    is_outside = sites.total(sites.lie_in(SKY, 0)) > 0
    touches_sky = is_outside | (sites.total(sites.lie_in(SKY, 1)) > 0)
    met = (records["glances"]["copy"][is_inside[:, 0], 0]).ravel()
    sightings = np.bincount(met, minlength=len(sites.copies)) * touches_sky
    shell = int(np.argmax(sites.total(is_inside.any(axis=1) * records["area"]) * (sightings > 0)))
    is_within = sites.total(is_inside[:, 0]) > 0
    is_within[shell] = is_outside[shell] = False
    has_sun = any(lamp.kind == "sun" and lamp.casts_shadow and any(lamp.strength) for lamp in snapshot.lamps)
    # A room with lamps of its own is seldom meant to see the world's colour.
    misses_sky = snapshot.sky.any() and not sites.lie_in(LIT, 0)[is_inside[:, 0]].any()
    if sightings[shell] and is_within.sum() > (is_outside & ~is_within).sum() and (has_sun or misses_sky):
        yield Problem(
            sites.copies[shell].name,
            f"It encloses the scene, and shuts out the {'sun' if has_sun else 'sky'}.",
            "If it is a sky dome, give it the role Ignored"
            + ", or turn off its Shadow ray visibility" * has_sun
            + ". If it is a room, give it an opening.",
        )


def _lamps_behind_faces(
    snapshot: Snapshot, copies: Sequence[Copy], glances: NDArray[Any]
) -> tuple[list[Problem], list[int]]:
    """The lamps that are buried, and the copies whose backs surround a lamp at a room's distance."""
    buried, rooms = [], []
    for index in np.flatnonzero(glances["is_back"].mean(axis=1) >= 0.5).tolist():
        lamp, own = snapshot.lamps[index], glances[index]
        backs = own[own["is_back"] != 0]
        around = int(np.bincount(backs["copy"]).argmax())
        is_shut_in = (own["copy"] != NO_COPY).all() and own["distance"].max() <= 2 * backs["distance"].max()
        if np.median(backs["distance"]) >= LEAST_ROOM_DISTANCE:
            rooms += np.flatnonzero(np.bincount(backs["copy"]) >= len(own) / 8).tolist()
        elif is_shut_in and any(lamp.strength):
            cause = f'The lamp is buried inside "{copies[around].name}", so it lights nothing.'
            remedy = "Move it out, or turn off that object's Shadow ray visibility."
            buried.append(Problem(lamp.name, cause, remedy))
    return buried, rooms


def _outward_rooms(sites: _Sites, around_lamps: list[int]) -> Iterator[Problem]:
    glances = sites.records["glances"][:, 0]
    is_far_back = (glances["is_back"] != 0) & (glances["copy"] != sites.records["copy"][:, None])
    is_far_back &= (glances["distance"] >= LEAST_ROOM_DISTANCE) & sites.lie_in(SKY | LIT, 0)[:, None]
    is_surrounded = sites.share(is_far_back.mean(axis=1)) >= 0.5
    walls = glances["copy"][is_far_back & is_surrounded[sites.records["copy"], None]]
    is_room = np.bincount(walls, minlength=len(sites.copies)) > len(walls) / 8
    is_room &= sites.see_own_copy(1) >= 0.25  # unlike a ground with something under it
    is_room[around_lamps] = True
    cause = (
        "Its faces point away from the lamps or objects inside it, so its lightmap holds the light outside."
    )
    for copy in sites.largest_first(is_room):
        yield Problem(sites.copies[copy].name, cause, FLIP)


def inside_out_props(copies: Sequence[Copy], records: NDArray[Any]) -> Flags:
    """The copies that are inside out, and too small to be a room."""
    sites = _Sites(copies, records)
    return np.asarray(_are_inside_out(sites) & (sites.total(records["area"]) < LEAST_ROOM_AREA))


def _are_inside_out(sites: _Sites) -> Flags:
    in_use = SKY | LIT | FURNISHED
    is_closed = (sites.share(sites.lie_in(in_use, 0)) < 0.1) & (sites.see_own_copy(0) >= 0.5)
    # An open shell, such as a picture frame, has its nose to the wall and its back to the room.
    glances = sites.records["glances"]
    distances = np.where(glances["copy"] == NO_COPY, np.nan, glances["distance"])  # the sky proves nothing
    is_pressed = sites.share((distances[:, 0] < NOOK_DISTANCE).mean(axis=1)) >= 0.7
    looks_out = (distances[:, 1] > 3 * NOOK_DISTANCE) & (glances["is_back"][:, 1] == 0)
    is_turned_away = is_pressed & (sites.share(looks_out.mean(axis=1)) >= 0.5)
    return np.asarray((sites.share(sites.lie_in(in_use, 1)) >= 0.5) & (is_closed | is_turned_away))


def _inside_out(sites: _Sites) -> Iterator[Problem]:
    for copy in sites.largest_first(_are_inside_out(sites)):
        if sites.copies[copy].side == "front":
            yield Problem(sites.copies[copy].name, "It is inside out, so it bakes black.", FLIP)


def _duplicates(sites: _Sites) -> Iterator[Problem]:
    records = sites.records
    is_open = sites.lie_in(OPEN, 0)
    is_doubled = is_open & (records["twin"] != NO_COPY)
    shares = sites.total(is_doubled * records["area"]) / np.maximum(sites.total(records["area"]), 1e-30)
    starts = np.searchsorted(records["copy"], np.arange(len(sites.copies) + 1))
    twin_of = {}
    for copy in sites.largest_first((shares >= LEAST_DOUBLED_SHARE) & (sites.share(is_doubled) > 0)):
        own = slice(starts[copy], starts[copy + 1])
        twins, counts = np.unique(records["twin"][own][is_doubled[own]], return_counts=True)
        twin_of[copy] = int(twins[counts.argmax()])
    for copy, twin in twin_of.items():
        if twin > copy and twin_of.get(twin) == copy:
            continue
        other = "each other" if twin == copy else f'those of "{sites.copies[twin].name}"'
        yield Problem(
            sites.copies[copy].name,
            f"Its faces lie on {other}, so they take texels twice and flicker in a game.",
            "Delete the duplicates, or move them apart.",
        )
