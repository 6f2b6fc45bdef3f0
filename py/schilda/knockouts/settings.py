"""The options of a knockout, checked."""

from dataclasses import dataclass

from schilda.errors import InputError, arg, listed, whole_number

METHODS = COEXPRESSION, TENIFOLD = "coexpression", "sctenifoldknk"
LEAST_CELLS, LEAST_GENES, MOST_GENES = 30, 30, 15_000
# That method's time and memory grow with the square of the genes.
TENIFOLD_GENES = 3000
_RANGES = {
    "n_genes": (LEAST_GENES, MOST_GENES),
    "n_cells": (LEAST_CELLS, 5000),
    "n_networks": (1, 50),
    "seed": (0, 2**32),
}


@dataclass(frozen=True)
class Settings:
    method: str
    n_genes: int
    n_cells: int = 500
    n_networks: int = 10
    seed: int = 0

    @classmethod
    def of(cls, method: str, n_genes: int | None, **others: int) -> "Settings":
        if (name := str(method).lower()) not in METHODS:
            raise InputError(f"{arg.method} is {method!r}. Choose from {listed(METHODS)}.")
        usual = TENIFOLD_GENES if name == TENIFOLD else MOST_GENES
        numbers = {"n_genes": usual if n_genes is None else n_genes, **others}
        return cls(name, **{key: whole_number(key, value, *_RANGES[key]) for key, value in numbers.items()})
