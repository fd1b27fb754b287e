from collections.abc import Callable
from typing import Any

# Every function takes a dict of arrays and a thread count, and is called through `Progress.call`.
def __getattr__(name: str) -> Callable[..., Any]: ...
