"""What a few rays tell about the scene before it is laid out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .errors import Problem


@dataclass(frozen=True, eq=False)
class Survey:
    # For each mesh, the triangles that are sealed away in every copy.
    sealed: tuple[NDArray[np.bool_] | None, ...] | None = None
    problems: tuple[Problem, ...] = ()
