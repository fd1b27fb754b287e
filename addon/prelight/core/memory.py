"""How much memory a bake may take, so that one too large is refused before the system kills it."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .errors import PrelightError
from .settings import Settings

GIGABYTE = 1e9
# For each version of control groups: where they are mounted, the limit's file and its use in memory.stat.
CONTROL_GROUPS = (
    ("/sys/fs/cgroup", "memory.max", "anon"),
    ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
)


def allowance(settings: Settings) -> float:
    """In bytes. Ask before the bake has taken any."""
    return settings.memory_limit * GIGABYTE or free_memory()


def check_memory(needed: float, allowed: float, remedy: str) -> None:
    if needed > allowed:
        raise PrelightError(
            f"The bake needs about {needed / GIGABYTE:,.2f} GB of memory, and {allowed / GIGABYTE:,.2f} GB "
            f"are available. {remedy}"
        )


def free_memory() -> float:
    if sys.platform == "linux":
        return min(_linux_limits(), default=math.inf)
    elif sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX, which starts with its length
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return float(status[4])  # what can still be committed
    else:  # macOS makes room by compressing and swapping.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _numbers(path: Path) -> dict[str, int]:
    rows = map(str.split, path.read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows}


def _linux_limits() -> Iterator[float]:
    """The machine's, and those of the containers that hold this process. Each may be hidden from it."""
    with suppress(OSError, KeyError):
        machine = _numbers(Path("/proc/meminfo"))
        yield 1024 * (machine["MemAvailable"] + machine["SwapFree"])
    own = []
    with suppress(OSError):
        own = [Path(line.split(":", 2)[2]) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    for group in {each for path in own for each in (path, *path.parents)}:
        for mount, limit, use in CONTROL_GROUPS:
            folder = Path(f"{mount}{group}")
            with suppress(OSError, ValueError, KeyError):  # No limit reads "max".
                yield int((folder / limit).read_text()) - _numbers(folder / "memory.stat")[use]
