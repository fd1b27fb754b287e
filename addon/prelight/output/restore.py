"""Finds a stored bake's receivers in the scene as it is now, by geometry and transform."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.layout import Layout, MeshLayout, Placement
from ..core.snapshot import Copy, Mesh, Snapshot, digest
from .companion import TOLERANCE, derived_uvs, is_nearly
from .digests import UNSEEN_ROLES, Digests, geometry_digest, take_digests, whole_digest
from .record import NO_SHAPE, Record, Shape
from .uv_layers import by_corner

NOT_BAKED = -1
LIT_ROLES = ("lightmap", "vertex")
# Matching sorts places along it. No grid of copies lines up with it.
_SKEW = np.array([0.5437, 0.3125, 0.1438])


@dataclass(frozen=True, eq=False)
class Restored:
    layout: Layout  # of the snapshot's copies; those without a receiver have no placements
    unmatched: tuple[str, ...]  # copies that should have light of their own, and have no receiver
    changes: tuple[str, ...]  # the objects, lamps, materials and sky that are not as they were baked
    # For each copy and each mesh of the snapshot: its number when it was baked, or NOT_BAKED.
    baked_copies: NDArray[np.int64]
    baked_meshes: NDArray[np.int64]

    @property
    def light_is_outdated(self) -> bool:
        return bool(self.changes)

    def complete(self, consequence: str, remedy: str) -> Layout:
        if self.unmatched:
            others = f" (and {len(self.unmatched) - 1} more)" * (len(self.unmatched) > 1)
            cause = f'"{self.unmatched[0]}"{others} was added, moved or edited after the bake'
            raise PrelightError(f"{consequence}: {cause}. {remedy}")
        return self.layout


def restore_layout(record: Record, snapshot: Snapshot, follow_moves: bool = False) -> Restored:
    """With `follow_moves`, a copy that has only moved keeps its receiver, and is among the changes."""
    digests = take_digests(
        snapshot, _recognise(record, snapshot), record.report.settings.get("directional", False)
    )
    meshes: list[MeshLayout | None] = [None] * len(snapshot.meshes)
    placements: list[tuple[Placement, ...]] = [()] * len(snapshot.copies)
    baked_copies, baked_meshes = (np.full(len(items), NOT_BAKED) for items in (placements, meshes))
    chosen: dict[int, Shape] = {}
    matches = _match(record, snapshot, digests)
    moved = _match_moved(record, snapshot, digests, matches) if follow_moves else {}
    for index, number in (matches | moved).items():
        mesh, receiver = snapshot.copies[index].mesh, record.receivers[number]
        if receiver.shape != NO_SHAPE:
            shape = record.shapes[receiver.shape]
            if mesh not in chosen:
                chosen[mesh], meshes[mesh] = shape, _mesh_layout(snapshot.meshes[mesh], shape)
            # Copies that were baked apart and share a mesh only now cannot both keep their UVs.
            if not meshes[mesh] or shape.uvs != chosen[mesh].uvs:
                continue
            placements[index] = receiver.placements
        baked_copies[index] = number
        if baked_meshes[mesh] == NOT_BAKED or receiver.role == "vertex":
            baked_meshes[mesh] = receiver.mesh
    roles = ("lightmap",) if record.inputs.whole else LIT_ROLES
    lacking = (snapshot.copies[index] for index in np.flatnonzero(baked_copies == NOT_BAKED))
    unmatched = tuple(c.name for c in lacking if c.role in roles and len(snapshot.meshes[c.mesh].triangles))
    layout = Layout(tuple(meshes), tuple(placements), record.page_sizes, record.texel_size)
    return Restored(
        layout, unmatched, _changes(record, snapshot, digests, matches), baked_copies, baked_meshes
    )


def _changes(
    record: Record, snapshot: Snapshot, digests: Digests, matches: dict[int, int]
) -> tuple[str, ...]:
    inputs = record.inputs
    if inputs.whole:
        return () if whole_digest(snapshot, digests) == inputs.whole else ("The scene",)
    lamps = dict(zip((lamp.name for lamp in snapshot.lamps), digests.lamps, strict=True))
    names = _differing(lamps, inputs.lamps) + _differing(digests.volumes, inputs.volumes)
    names += ["The sky"] * (digests.sky != inputs.sky)
    materials = set(inputs.materials)
    for index, copy in enumerate(snapshot.copies):
        if copy.role in UNSEEN_ROLES:
            continue
        if index not in matches:
            names.append(copy.name)
        elif digests.looks[index] != inputs.looks[record.receivers[matches[index]].look]:
            new = [
                snapshot.materials[m].name for m in copy.materials if digests.materials[m] not in materials
            ]
            names += new or [copy.name]
    found = set(matches.values())
    names += [r.name for k, r in enumerate(record.receivers) if k not in found and r.role not in UNSEEN_ROLES]
    regrouped = {name for name, _ in digests.groups.items() ^ inputs.groups.items()}
    if not names and record.report.settings.get("light_groups"):
        names = [f"Light group {name}" for name in sorted(regrouped)]
    return tuple(dict.fromkeys([*names, *inputs.unseen]))


def _differing(now: Mapping[str, str], then: Mapping[str, str]) -> list[str]:
    """The names of the digests that only one of them has."""
    more = Counter(now.values())
    more.subtract(then.values())
    return [
        name for name, its in (*now.items(), *then.items()) if more[its] and now.get(name) != then.get(name)
    ]


def _recognise(record: Record, snapshot: Snapshot) -> list[str]:
    """Each mesh's geometry digest, or that of the derived mesh from which it differs only by rounding."""
    found = [geometry_digest(mesh) for mesh in snapshot.meshes]
    present, stored = set(found), set(record.geometry)
    lost = defaultdict(list)
    for shape in record.shapes:
        if shape.derived and shape.geometry not in present:
            lost[len(shape.derived.polygons)].append(shape)
    for index, mesh in enumerate(snapshot.meshes):
        if found[index] not in stored:
            similar = (
                shape.geometry for shape in lost[len(mesh.triangles)] if is_nearly(shape.derived, mesh)
            )
            found[index] = next(similar, found[index])
    return found


def _match(record: Record, snapshot: Snapshot, digests: Digests) -> dict[int, int]:
    """The receiver's number, by the snapshot's copy. A receiver serves one copy at most."""
    exact: dict[tuple[tuple[str, str], bytes], list[int]] = defaultdict(list)
    for number, receiver in enumerate(record.receivers):
        kind = record.geometry[receiver.mesh], receiver.role
        exact[kind, receiver.world_from_object.tobytes()].append(number)
    matches, waiting = {}, defaultdict(list)
    for index, copy in enumerate(snapshot.copies):
        kind = digests.geometry[copy.mesh], copy.role
        if candidates := exact.get((kind, copy.world_from_object.tobytes())):
            matches[index] = next(
                (k for k in candidates if record.receivers[k].name == copy.name), candidates[0]
            )
            candidates.remove(matches[index])
        else:
            waiting[kind].append(index)
    spare: dict[tuple[str, str], list[int]] = defaultdict(list)
    for (kind, _), numbers in exact.items():
        spare[kind] += numbers
    for kind, indices in waiting.items():
        matches.update(_match_nearly(record, spare[kind], {k: snapshot.copies[k] for k in indices}))
    return matches


def _match_nearly(record: Record, numbers: list[int], copies: dict[int, Copy]) -> dict[int, int]:
    if not numbers:
        return {}
    stored = np.array([record.receivers[number].world_from_object[:3] for number in numbers])
    wanted = np.array([copy.world_from_object[:3] for copy in copies.values()])
    sizes = np.abs(wanted[..., :3]).max(axis=(1, 2), keepdims=True)
    allowed = TOLERANCE * sizes + np.spacing(np.abs(wanted, dtype="f4"))
    order = np.argsort(stored[..., 3] @ _SKEW, kind="stable")
    keys, places, reach = (matrices[..., 3] @ _SKEW for matrices in (stored[order], wanted, 2 * allowed))
    firsts, ends = keys.searchsorted(places - reach), keys.searchsorted(places + reach, "right")
    matches, indices = {}, list(copies)
    for k in np.flatnonzero(firsts < ends):
        candidates = order[firsts[k] : ends[k]]
        near = candidates[(np.abs(stored[candidates] - wanted[k]) <= allowed[k]).all(axis=(1, 2))]
        if len(near):
            matches[indices[k]] = numbers[near[0]]
            stored[near[0]] = np.inf
    return matches


def _match_moved(
    record: Record, snapshot: Snapshot, digests: Digests, matches: dict[int, int]
) -> dict[int, int]:
    """Among equal shapes: by name, and then in order."""
    found = set(matches.values())
    spare: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for number, receiver in enumerate(record.receivers):
        if number not in found:
            spare[record.geometry[receiver.mesh], receiver.role][receiver.name] = number
    waiting = [
        (k, c.name, spare[digests.geometry[c.mesh], c.role])
        for k, c in enumerate(snapshot.copies)
        if k not in matches
    ]
    moved = {index: its.pop(name) for index, name, its in waiting if name in its}
    return moved | {index: its.popitem()[1] for index, _, its in waiting if its and index not in moved}


def _mesh_layout(mesh: Mesh, shape: Shape) -> MeshLayout | None:
    """None if the UVs have been edited or deleted."""
    parts = np.zeros(len(mesh.triangles), np.uint32) if shape.parts is None else shape.parts
    if (uvs := derived_uvs(shape)) is not None:
        return MeshLayout(uvs, parts)
    if mesh.lightmap_uvs is not None and digest(by_corner(mesh, mesh.lightmap_uvs)) == shape.uvs:
        return MeshLayout(mesh.lightmap_uvs, parts, is_kept=True)
    return None
