"""Finds a stored layout's receivers in the scene as it is now, by geometry and transform."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..core.errors import PrelightError
from ..core.layout import Layout, MeshLayout, Placement
from ..core.snapshot import Copy, Mesh, Snapshot, digest
from .companion import TOLERANCE, derived_uvs, is_nearly
from .digests import Digests, geometry_digest, take_digests
from .record import Receiver, Record, Shape
from .uv_layers import by_corner


@dataclass(frozen=True, eq=False)
class Restored:
    layout: Layout  # of the snapshot's copies; those without a receiver have no placements
    unmatched: tuple[str, ...]  # copies that should be lightmapped, and have no receiver
    light_is_outdated: bool

    def complete(self, consequence: str, remedy: str) -> Layout:
        if self.unmatched:
            others = f" (and {len(self.unmatched) - 1} more)" * (len(self.unmatched) > 1)
            cause = f'"{self.unmatched[0]}"{others} was added, moved or edited after the bake'
            raise PrelightError(f"{consequence}: {cause}. {remedy}")
        return self.layout


def restore_layout(record: Record, snapshot: Snapshot) -> Restored:
    digests = take_digests(snapshot, _recognise(record, snapshot))
    meshes: list[MeshLayout | None] = [None] * len(snapshot.meshes)
    placements: list[tuple[Placement, ...]] = [()] * len(snapshot.copies)
    chosen: dict[int, Shape] = {}
    for index, receiver in _match(record, snapshot, digests).items():
        mesh, shape = snapshot.copies[index].mesh, record.shapes[receiver.shape]
        if mesh not in chosen:
            chosen[mesh], meshes[mesh] = shape, _mesh_layout(snapshot.meshes[mesh], shape)
        # Copies that were baked apart and share a mesh only now cannot both keep their UVs.
        if meshes[mesh] and shape.uvs == chosen[mesh].uvs:
            placements[index] = receiver.placements
    unmatched = tuple(
        copy.name
        for copy, placed in zip(snapshot.copies, placements, strict=True)
        if _is_lightmapped(snapshot, copy) and not placed
    )
    return Restored(
        Layout(tuple(meshes), tuple(placements), record.page_sizes, record.texel_size),
        unmatched,
        digests.lighting != record.lighting,
    )


def _recognise(record: Record, snapshot: Snapshot) -> list[str]:
    """Each mesh's geometry digest, or that of the derived mesh from which it differs only by rounding."""
    found = [geometry_digest(mesh) for mesh in snapshot.meshes]
    present, stored = set(found), {shape.geometry for shape in record.shapes}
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


def _is_lightmapped(snapshot: Snapshot, copy: Copy) -> bool:
    return copy.role == "lightmap" and len(snapshot.meshes[copy.mesh].triangles) > 0


def _match(record: Record, snapshot: Snapshot, digests: Digests) -> dict[int, Receiver]:
    """By the snapshot's copy. A receiver serves one copy at most."""
    exact: dict[tuple[str, bytes], list[Receiver]] = defaultdict(list)
    for receiver in record.receivers:
        exact[record.shapes[receiver.shape].geometry, receiver.world_from_object.tobytes()].append(receiver)
    matches, waiting = {}, defaultdict(list)
    for index, copy in enumerate(snapshot.copies):
        if not _is_lightmapped(snapshot, copy):
            continue
        geometry = digests.geometry[copy.mesh]
        if candidates := exact.get((geometry, copy.world_from_object.tobytes())):
            matches[index] = next((r for r in candidates if r.name == copy.name), candidates[0])
            candidates.remove(matches[index])
        else:
            waiting[geometry].append(index)
    spare: dict[str, list[Receiver]] = defaultdict(list)
    for (geometry, _), receivers in exact.items():
        spare[geometry] += receivers
    for geometry, indices in waiting.items():
        matches.update(_match_nearly(spare[geometry], {index: snapshot.copies[index] for index in indices}))
    return matches


def _match_nearly(receivers: list[Receiver], copies: dict[int, Copy]) -> dict[int, Receiver]:
    if not receivers:
        return {}
    matches = {}
    transforms = np.array([receiver.world_from_object[:3] for receiver in receivers])
    for index, copy in copies.items():
        wanted = copy.world_from_object[:3]
        allowed = TOLERANCE * np.abs(wanted[:, :3]).max() + np.spacing(np.abs(wanted, dtype="f4"))
        near = np.flatnonzero((np.abs(transforms - wanted) <= allowed).all(axis=(1, 2)))
        if len(near):
            matches[index] = receivers[near[0]]
            transforms[near[0]] = np.inf
    return matches


def _mesh_layout(mesh: Mesh, shape: Shape) -> MeshLayout | None:
    """None if the UVs have been edited or deleted."""
    parts = np.zeros(len(mesh.triangles), np.uint32) if shape.parts is None else shape.parts
    if (uvs := derived_uvs(shape)) is not None:
        return MeshLayout(uvs, parts)
    if mesh.lightmap_uvs is not None and digest(by_corner(mesh, mesh.lightmap_uvs)) == shape.uvs:
        return MeshLayout(mesh.lightmap_uvs, parts, is_kept=True)
    return None
