"""What speaks for or against each candidate. Every module here is one kind of evidence, with

    def features(shortlist: Shortlist) -> Features

which gives named arrays of clusters by candidates, or none where the input has no such evidence. A module may
also set `STAGES`, if it is to count in only some. To add a kind, add a file and run `python -m knowledge.fit`.
"""

from enum import Enum
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType

import numpy as np

from schilda.annotation.candidates.shortlist import Shortlist

Features = dict[str, np.ndarray]
Stage = Enum("Stage", ["PROPOSE", "ARBITRATE", "REFINE"])


def gather(shortlist: Shortlist) -> dict[Stage, Features]:
    """The features that count in each stage."""
    by_stage: dict[Stage, Features] = {stage: {} for stage in Stage}
    for kind in _kinds():
        features = kind.features(shortlist)
        for stage in getattr(kind, "STAGES", Stage):
            by_stage[stage] |= features
    return by_stage


@cache
def _kinds() -> list[ModuleType]:
    return [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
