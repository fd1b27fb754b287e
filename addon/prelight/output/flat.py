"""Frozen dataclasses of NumPy arrays as JSON and one run of bytes, and back.

What is read never names a class: each is found in the annotation of the field that holds it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 16
Bytes = NDArray[np.uint8]


def flatten(value: Any) -> tuple[Any, Bytes]:
    """A description that JSON can hold, and the bytes of the arrays that it mentions."""
    runs: list[Bytes] = [np.empty(0, np.uint8)]
    length = 0

    def describe(item: Any) -> Any:
        nonlocal length
        if isinstance(item, np.ndarray):
            start, padding = length, -item.nbytes % ALIGNMENT
            runs.extend([np.ascontiguousarray(item).reshape(-1).view(np.uint8), np.zeros(padding, np.uint8)])
            length += item.nbytes + padding
            return {"array": start, "type": np.lib.format.dtype_to_descr(item.dtype), "shape": item.shape}
        if is_dataclass(item):
            return {"fields": {field.name: describe(getattr(item, field.name)) for field in fields(item)}}
        if isinstance(item, Mapping):
            return {"pairs": [describe(pair) for pair in item.items()]}
        if isinstance(item, Sequence) and not isinstance(item, str):
            return [describe(member) for member in item]
        return item.item() if isinstance(item, np.generic) else item

    return describe(value), np.concatenate(runs)


def rebuild(annotation: Any, description: Any, data: Bytes) -> Any:
    """Sequences come back as tuples, and arrays as views of `data`."""
    if isinstance(description, list):
        return tuple(rebuild(annotation, member, data) for member in description)
    if not isinstance(description, dict):
        return description
    if "pairs" in description:
        return dict(rebuild(annotation, description["pairs"], data))
    if "array" in description:
        kind, shape = np.lib.format.descr_to_dtype(description["type"]), description["shape"]
        return np.frombuffer(data, kind, prod(shape), description["array"]).reshape(shape)
    stored = description["fields"]
    for candidate in _dataclasses_in(annotation):
        hints = _annotations(candidate)
        if stored.keys() <= hints.keys():
            return candidate(**{name: rebuild(hints[name], value, data) for name, value in stored.items()})
    raise ValueError(f"{annotation} has no fields {', '.join(stored)}")


_annotations = cache(get_type_hints)


def _dataclasses_in(annotation: Any) -> Iterator[Any]:
    if is_dataclass(annotation):
        yield annotation
    for inner in get_args(annotation):
        yield from _dataclasses_in(inner)
