"""`python -m prelight` is the command `prelight`."""

import sys

from .cli import main

sys.exit(main())
