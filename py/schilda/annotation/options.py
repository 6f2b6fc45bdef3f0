"""The method's settings, with their defaults."""

from dataclasses import dataclass

from schilda.annotation.markers import KEPT_PER_CLUSTER
from schilda.errors import InputError, arg, whole_number

# Kinds of evidence that can be left out, as in the paper's ablations.
RELATIONS = ("markers", "pathways", "coexpression", "copy_number")
MOST_CANDIDATES = 10


@dataclass(frozen=True)
class Options:
    species: str | None = None
    tissue: str | None = None
    n_markers: int = 50
    n_candidates: int = 3
    without: tuple[str, ...] = ()
    normal: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, most in (("n_markers", KEPT_PER_CLUSTER), ("n_candidates", MOST_CANDIDATES)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), 1, most))
        if not isinstance(self.tissue, str | None):
            raise InputError(
                f'{arg.tissue} is {self.tissue!r}. Give one piece of text, such as "lung and blood".'
            )
