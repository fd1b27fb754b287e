"""Files of raw arrays, which the manifest describes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .job import Job


def write_arrays(job: Job, name: str, **arrays: NDArray[Any]) -> dict[str, Any]:
    """Little-endian, one after another: integers as uint32, and all else as float32."""
    entries = {}
    with (job.folder / name).open("wb") as file:
        for key, array in arrays.items():
            kind, code = ("uint32", "<u4") if array.dtype.kind in "iu" else ("float32", "<f4")
            entries[key] = {"file": name, "offset": file.tell(), "type": kind, "shape": list(array.shape)}
            file.write(np.ascontiguousarray(array, code).ravel().data)
    return entries
