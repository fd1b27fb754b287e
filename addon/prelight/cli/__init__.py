"""The command `prelight`. docs/command-line.md and docs/batch.md describe it.

`bpy` is imported late, so that help, mistakes in the arguments and unchanged scenes are answered at once.
"""

import argparse
import signal
import sys
from collections.abc import Callable, Sequence

from . import batch, commands
from .arguments import make_parser
from .outcomes import FAULTS, complain

COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "bake": batch.run_bake,
    "export": commands.run_export,
    "sets": commands.run_sets,
    "relief": commands.run_relief,
}


def main(argv: Sequence[str] | None = None) -> int:
    # Python cannot act on Ctrl-C while Blender loads a file. Nothing is written yet, so the process ends.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if words == [batch.CHILD]:
            batch.run_child()
        arguments = make_parser().parse_args(words)
        return (COMMANDS.get(arguments.command) or arguments.run)(arguments) or 0
    except FAULTS as error:
        return complain(error)
