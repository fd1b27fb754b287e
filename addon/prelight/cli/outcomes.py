"""How a command or one scene of a batch ended."""

import signal
import sys
from dataclasses import dataclass, field
from typing import Any, Literal

from ..core.errors import Cancelled, PrelightError

FAILED, INTERRUPTED = 1, 128 + signal.SIGINT
# These are told in a line. Anything else is a bug, and gets its traceback.
FAULTS = (PrelightError, OSError, MemoryError)


@dataclass(frozen=True)
class Outcome:
    status: Literal["baked", "skipped", "failed"]
    error: str | None = None
    bakes: list[dict[str, Any]] = field(default_factory=list)  # a report for each light set
    resumed_pages: int = 0


def in_a_line(error: BaseException) -> str:
    return " ".join((str(error) or "Out of memory.").split())


def complain(error: BaseException) -> int:
    """Returns the exit status."""
    print("prelight:", in_a_line(error), file=sys.stderr)
    return INTERRUPTED if isinstance(error, Cancelled) else FAILED
