"""The binary glTF container."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError

VERTICES, INDICES = 34962, 34963
COMPONENT_TYPES = {np.dtype(np.uint16): 5123, np.dtype(np.uint32): 5125, np.dtype(np.float32): 5126}
MAX_BYTES = 2**32 - 1


@dataclass
class Glb:
    document: dict[str, Any] = field(default_factory=dict)
    _chunks: list[bytes] = field(default_factory=list)
    _length: int = 0

    def add(self, kind: str, item: dict[str, Any]) -> int:
        items = self.document.setdefault(kind, [])
        items.append(item)
        return len(items) - 1

    def add_view(self, data: bytes, **more: int) -> int:
        view = self.add(
            "bufferViews", {"buffer": 0, "byteOffset": self._length, "byteLength": len(data), **more}
        )
        self._chunks.append(_padded(data, b"\0"))
        self._length += len(self._chunks[-1])
        return view

    def use(self, extension: str) -> None:
        used = self.document.setdefault("extensionsUsed", [])
        used += [extension] * (extension not in used)

    def add_accessor(
        self, values: NDArray[Any], with_bounds: bool = False, target: int | None = VERTICES
    ) -> int:
        """(n, k) values of vertices or, without a target, of instances."""
        bounds = (
            {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()} if with_bounds else {}
        )
        return self._accessor(values.astype(np.float32, copy=False), target, bounds)

    def add_indices(self, indices: NDArray[Any]) -> int:
        return self._accessor(indices[:, None], INDICES, {})

    def _accessor(self, values: NDArray[Any], target: int | None, more: dict[str, Any]) -> int:
        accessor = {
            "bufferView": self.add_view(values.tobytes(), **({"target": target} if target else {})),
            "componentType": COMPONENT_TYPES[values.dtype],
            "count": len(values),
            "type": "SCALAR" if values.shape[1] == 1 else f"VEC{values.shape[1]}",
        }
        return self.add("accessors", accessor | more)

    def write(self, path: Path) -> None:
        document = {**self.document, "buffers": [{"byteLength": self._length}]}
        text = _padded(to_json(document, separators=(",", ":")).encode(), b" ")
        length = 28 + len(text) + self._length
        if length > MAX_BYTES:
            raise PrelightError("The scene exceeds the 4 GB that a .glb can hold. Export it in sections.")
        with path.open("wb") as file:
            file.write(struct.pack("<4sIII4s", b"glTF", 2, length, len(text), b"JSON") + text)
            file.write(struct.pack("<I4s", self._length, b"BIN\0"))
            file.writelines(self._chunks)


def to_json(content: dict[str, Any], **style: Any) -> str:
    """Safe to paste into a web page, whatever the scene's names are."""
    return json.dumps(content, allow_nan=False, **style).replace("<", "\\u003c")


def read_glb(path: Path) -> tuple[dict[str, Any], bytes]:
    """The document and its one buffer."""
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return json.loads(data[20:end]), data[end + 8 :]


def _padded(data: bytes, filler: bytes) -> bytes:
    return data + filler * (-len(data) % 4)
