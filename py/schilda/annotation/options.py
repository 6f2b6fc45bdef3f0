"""The method's settings, with their defaults."""

from dataclasses import dataclass

from schilda.annotation.markers import KEPT_PER_CLUSTER
from schilda.errors import InputError, arg, listed, whole_number

# Kinds of evidence that can be left out, as in the paper's ablations.
RELATIONS = ("markers", "pathways", "coexpression", "copy_number")
MOST_CANDIDATES = 10
LEVELS = ("broad", "auto", "fine")


@dataclass(frozen=True)
class Options:
    species: str | None = None
    tissue: str | None = None
    n_markers: int = 50
    n_candidates: int = 3
    without: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()
    level: str = "auto"

    def __post_init__(self) -> None:
        if not isinstance(self.level, str) or self.level not in LEVELS:
            raise InputError(f"{arg.level} is {self.level!r}. Choose from {listed(LEVELS)}.")
        for name, most in (("n_markers", KEPT_PER_CLUSTER), ("n_candidates", MOST_CANDIDATES)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1, most))
        if not isinstance(self.tissue, str | None):
            raise InputError(
                f'{arg.tissue} is {self.tissue!r}. Give one piece of text, such as "lung and blood".'
            )
