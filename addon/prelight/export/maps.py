"""The maps of the pages, in the chosen encoding and at every mip level."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.encodings import encode
from ..core.errors import Problem
from ..core.mips import Mips
from ..core.results import BASIS_MAPS, Light, Page
from ..core.settings import Settings
from ..core.snapshot import Floats
from ..output.images import LARGEST_HALF
from ..output.light_files import StoredPage
from ..output.pages import encode_page
from ..sync.pixels import open_image_io
from .axes import y_up
from .images import BC6H, RGBA8, write_dds, write_half_dds, write_png
from .job import Job
from .losses import note_banded, note_clipped
from .pieces import Piece, pieces
from .showing import Showing

Entry = dict[str, Any]


class Encoding(NamedTuple):
    name: str  # in the manifest; it starts with the file's suffix
    limit: float  # the brightest light that it holds; 0 if an option says
    steps: int = 0  # of its finest kind, from 0 to the limit; 0 for floats


ENCODINGS = {
    "exr": Encoding("exr_half", LARGEST_HALF),
    "half": Encoding("dds_half", LARGEST_HALF),
    "bc6h": Encoding("dds_bc6h", LARGEST_HALF),
    "rgbm": Encoding("png_rgbm", 0, 255**2),
    "sega": Encoding("png_sega", 2, 255),
    "konami": Encoding("png_konami", 0.25 * 255, 255**2),
}


class PageWriter:
    """Takes one page after another, so that memory does not grow with their number."""

    def __init__(self, job: Job, showing: Showing, settings: Mapping[str, Any]) -> None:
        """`settings` are those of the bake."""
        self._job, self._showing = job, showing
        spacing = {name: settings[name] for name in ("mip_levels", "page_size") if name in settings}
        self._wanted = Settings(**spacing).mip_step.bit_length() - 1
        self._encoding, limit, self._steps = ENCODINGS[job.options.encoding]
        self._limit = limit or float(job.options.rgbm_range)
        self._pieces: dict[int, list[Piece]] = defaultdict(list)
        for piece in pieces(showing.snapshot, showing.layout):
            if piece.placement:
                self._pieces[piece.placement.page].append(piece)
        self._bounds = [self._bounds_of(page) for page in range(len(showing.layout.page_sizes))]

    def write(self, prefix: str, light: Light, is_group: bool = False) -> list[Entry]:
        """A group has only the maps of light, and none for a page that it does not reach."""
        entries = []
        for number, page in enumerate(light.pages):
            width, height = self._showing.layout.page_sizes[number]
            with self._job.progress.stage("Writing lightmaps", (number + 1) / len(light.pages)):
                maps = self._write_page(prefix, number, page, light.is_sun_apart, is_group)
            place = {} if is_group else {"width": width, "height": height, "bounds": self._bounds[number]}
            entries.append(place | {"maps": maps})
        return entries

    def _write_page(self, prefix: str, number: int, page: Page, is_sun_apart: bool, is_group: bool) -> Entry:
        stem, light = f"lightmap_{number}", page["light"]
        if is_group and not light[..., :3].any():
            return {}
        mips, maps = self._mips(number), {}
        is_copied = self._job.options.encoding == "exr"
        stored = page.encoded if isinstance(page, StoredPage) and is_copied else {}
        for name in ("light", *filter(page.__contains__, BASIS_MAPS)):
            pixels, its_stem = (light, stem) if name == "light" else (page[name], f"{stem}_{name}")
            maps[name] = self._write_light(prefix, its_stem, pixels, mips, stored.get(name))
        if is_group:
            return maps
        if self._steps:
            note_banded(self._job, maps["light"]["file"], light[..., :3], self._limit / self._steps)
        if is_sun_apart:
            maps["sun_mask"] = self._write_grey(prefix, f"{stem}_sun_mask", light, mips, channel=3)
        if "occlusion" in page:
            maps["occlusion"] = self._write_grey(
                prefix, f"{stem}_occlusion", page["occlusion"], mips, channel=0
            )
        if self._job.options.hedgehog:
            self._write_gi_textures(f"{prefix}gi_{number}", light, mips, is_sun_apart)
        return maps

    def _write_light(
        self, prefix: str, stem: str, pixels: Floats, mips: Mips | None, stored: bytes | None
    ) -> Entry:
        job, form = self._job, self._job.options.encoding

        def write(name: str, level: Floats) -> None:
            if form == "exr":
                ready = stored if level is pixels else None
                (job.folder / name).write_bytes(ready or encode_page(open_image_io(), level, job.progress))
            elif form == "half":
                write_half_dds(job.folder / name, level[::-1])
            elif form == "bc6h":
                blocks = encode(form, level, self._limit, job.threads, job.progress)
                write_dds(job.folder / name, BC6H, (level.shape[1], level.shape[0]), [blocks])
            else:
                write_png(job.folder / name, encode(form, level, self._limit, job.threads, job.progress))

        entry = self._write_levels(prefix, stem, self._encoding, _levels(pixels, mips), write)
        note_clipped(job, entry["file"], pixels[..., :3], self._limit)
        return entry | ({"range": self._limit} if form == "rgbm" else {})

    def _write_grey(self, prefix: str, stem: str, pixels: Floats, mips: Mips | None, channel: int) -> Entry:
        def write(name: str, level: Floats) -> None:
            grey = np.rint(255 * level[::-1, :, channel, None].clip(0, 1))
            write_png(self._job.folder / name, grey.astype(np.uint8))

        return self._write_levels(prefix, stem, "png_grey", _levels(pixels, mips), write)

    def _write_levels(
        self,
        prefix: str,
        stem: str,
        encoding: str,
        levels: Iterator[Floats],
        write: Callable[[str, Floats], None],
    ) -> Entry:
        names = []
        for number, level in enumerate(levels):
            self._job.progress.check()
            names.append(f"{prefix}{f'mip{number}_' if number else ''}{stem}.{encoding[:3]}")
            write(names[-1], level)
        return {"file": names[0], "encoding": encoding} | ({"mips": names[1:]} if names[1:] else {})

    def _write_gi_textures(self, stem: str, light: Floats, mips: Mips | None, is_sun_apart: bool) -> None:
        job, limit = self._job, ENCODINGS["sega"].limit
        for number, level in enumerate(_levels(light, mips)):
            encoded = encode("sega", level, limit, job.threads, job.progress)
            if not is_sun_apart:  # RGB holds the sun, so the game must add none.
                encoded[..., 3] = 0
            write_dds(
                job.folder / f"{stem}-level{number}.dds", RGBA8, (level.shape[1], level.shape[0]), [encoded]
            )
        note_clipped(job, f"{stem}-level0.dds", light[..., :3], limit)

    def _triangles(self, piece: Piece) -> Any:
        laid = self._showing.layout.meshes[piece.copy.mesh]
        assert laid is not None
        return laid.parts == piece.part

    def _mips(self, page: int) -> Mips | None:
        if not self._wanted:
            return None
        layout, job, uvs = self._showing.layout, self._job, [np.empty((0, 3, 2))]
        for piece in self._pieces[page]:
            if (laid := layout.meshes[piece.copy.mesh]) and piece.placement:
                uvs.append(laid.uvs[self._triangles(piece)] * piece.placement.scale + piece.placement.offset)
        mips = Mips(np.concatenate(uvs), layout.page_sizes[page], self._wanted, job.threads, job.progress)
        if mips.count < self._wanted:
            cause = (
                f"It has {mips.count} of {self._wanted} mip levels, since its charts would bleed in the next."
            )
            remedy = "Leave wider gaps in kept UVs, or bake again with Lock Layout off."
            job.problems.append(Problem(f"Page {page}", cause, remedy))
        return mips

    def _bounds_of(self, page: int) -> dict[str, list[float]] | None:
        """None if all that was on the page has been deleted."""
        boxes, centres, reaches = {}, [], []
        for piece in self._pieces[page]:
            mesh, matrix = self._showing.snapshot.meshes[piece.copy.mesh], piece.copy.world_from_object
            if (key := (piece.copy.mesh, piece.part)) not in boxes:
                is_used = np.zeros(len(mesh.positions), bool)
                is_used[mesh.triangles[self._triangles(piece)]] = True
                points = mesh.positions[is_used] if is_used.any() else mesh.positions
                low, high = points.min(axis=0), points.max(axis=0)
                boxes[key] = (low + high) / 2, (high - low) / 2
            centres.append(matrix[:3, :3] @ boxes[key][0] + matrix[:3, 3])
            reaches.append(np.abs(matrix[:3, :3]) @ boxes[key][1])
        if not centres:
            return None
        middles, halves = y_up(centres), np.abs(y_up(reaches))
        return {
            "min": (middles - halves).min(axis=0).tolist(),
            "max": (middles + halves).max(axis=0).tolist(),
        }


def _levels(pixels: Floats, mips: Mips | None) -> Iterator[Floats]:
    yield pixels
    for level in range(1, mips.count + 1 if mips else 0):
        assert mips is not None
        yield mips.shrink(pixels, level)
