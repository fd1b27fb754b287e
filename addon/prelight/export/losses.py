"""Light that an encoding cannot hold: too bright for its range, or too dim for its steps."""

import numpy as np

from ..core.errors import Problem
from ..core.snapshot import Floats
from ..output.images import LARGEST_HALF
from .job import Job

# Light that has fewer steps than this shows bands. A map is named if this share of its lit texels has.
FEWEST_STEPS, BANDED_SHARE = 8, 0.25
BLACK = 1e-4  # as a share of a map's mean


def note_clipped(job: Job, name: str, colours: Floats, limit: float) -> None:
    """Colours are (..., 3)."""
    if (peak := float(colours.max(initial=0))) >= min(limit * 1.001, LARGEST_HALF):
        is_over = (colours[..., 0] >= limit) | (colours[..., 1] >= limit) | (colours[..., 2] >= limit)
        job.clipped[name] = int(is_over.sum()), peak, limit


def note_banded(job: Job, name: str, colours: Floats, step: float) -> None:
    brightest = colours[::7, ::7].max(axis=2)
    lit = brightest[brightest > BLACK * brightest.mean()]
    if lit.size and (share := float(np.mean(lit < FEWEST_STEPS * step))) > BANDED_SHARE:
        job.banded[name] = share


def lost_light(job: Job) -> list[Problem]:
    """One for each kind of loss, since the manifest lists the files."""
    problems = []
    for limit in sorted({limit for _, _, limit in job.clipped.values()}):
        files = {name: found for name, found in job.clipped.items() if found[2] == limit}
        count, peak = sum(found[0] for found in files.values()), max(found[1] for found in files.values())
        others = f" and in {len(files) - 1} more" * (len(files) > 1)
        cause = f"{count:,} values in this file{others} reach up to {peak:.4g}, and are clipped to {limit:g}."
        has_choice = any("lightmap_" in name for name in files)  # The Hedgehog Engine's files have one form.
        remedy = "Dim the lamps, or choose a wider encoding." if has_choice else "Dim the lamps."
        problems.append(Problem(next(iter(files)), cause, remedy))
    if job.banded:
        name, share = max(job.banded.items(), key=lambda pair: pair[1])
        cause = f"{share:.0%} of its light is too dim for this encoding's steps, and will show bands."
        problems.append(Problem(name, cause, "Brighten the lamps, or choose BC6H or RGBM with a low range."))
    return problems
