"""The boxes that an artist places to steer probes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

VolumeKind = Literal["field", "hemisphere", "reflection"]


@dataclass(frozen=True, eq=False)
class Volume:
    """All in the world. Its size is finite, and above 0 along each axis."""

    name: str
    kind: VolumeKind
    box: NDArray[np.float64]  # one of core/boxes.py
    spacing: float  # field: 0 takes the scene's
    eye: NDArray[np.float64]  # reflection: where its cubemap is taken
    axis: NDArray[np.float64]  # hemisphere: of length 1
    sky: tuple[float, ...]
    ground: tuple[float, ...]
    blend: float
