"""A Light as the files that keep it: an EXR for each map of each page, and one for all other arrays."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.errors import PrelightError
from ..core.lazy import Lazy
from ..core.progress import Progress
from ..core.results import Light
from ..core.snapshot import Floats
from .flat import flatten, rebuild
from .pages import decode_bytes, decode_map, encode_bytes, encode_page

EncodedPage = Mapping[str, bytes]


@dataclass(frozen=True, eq=False)
class LightFiles:
    pages: tuple[EncodedPage, ...]
    description: str  # JSON: all of the Light but its pages
    arrays: bytes | None  # that the description mentions
    groups: tuple[str, ...]  # their names


class StoredPage(Lazy[Floats]):
    """Decodes a map at each look-up, so that a large bake never lies in memory whole."""

    def __init__(self, encoded: EncodedPage) -> None:
        super().__init__(encoded, lambda name: decode_map(encoded[name]))
        self.encoded = encoded


def encode_maps(library: Any, page: Mapping[str, Floats], progress: Progress) -> EncodedPage:
    """The EXR of each map. A page that came from files gives those."""
    if isinstance(page, StoredPage):
        return page.encoded
    return {name: encode_page(library, pixels, progress) for name, pixels in page.items()}


def encode_light(library: Any, light: Light, progress: Progress) -> LightFiles:
    """Touches no Blender data, so any thread may call it."""
    description, data = flatten(replace(light, pages=()))
    return LightFiles(
        tuple(encode_maps(library, page, progress) for page in light.pages),
        json.dumps(description),
        encode_bytes(library, data, progress) if len(data) else None,
        light.groups.names if light.groups else (),
    )


def decode_light(files: LightFiles) -> Light:
    data = decode_bytes(files.arrays) if files.arrays else np.empty(0, np.uint8)
    try:
        light: Light = rebuild(Light, json.loads(files.description), data)
    except (ValueError, TypeError, KeyError) as error:
        raise PrelightError("The stored light is damaged, or from a newer Prelight. Bake again.") from error
    return replace(light, pages=tuple(StoredPage(page) for page in files.pages))
