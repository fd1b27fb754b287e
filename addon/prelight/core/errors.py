"""What goes wrong, in words for the artist."""

from dataclasses import dataclass


class PrelightError(Exception):
    """Stops a bake or an export. Its message is one line: the cause and the remedy."""


class Cancelled(PrelightError):
    """The artist stopped the work."""


class NoLight(PrelightError):
    """Nothing in the scene gives light."""


@dataclass(frozen=True)
class Problem:
    """Something amiss in the scene that the bake worked around."""

    subject: str  # the name of the object, material or image
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f'"{self.subject}": {self.cause} {self.remedy}'
