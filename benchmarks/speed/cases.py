"""The rows of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from benchmarks.speed.features import FIRST_RUN, MATRIX_MARKET, READ_ONLY, SIZES, USUAL, Feature, Tool

# The size of a warm-up, which is also the least of any input, for the makers that need more than one.
LEAST = {
    "cells": 100,
    "labelled_cells": 100,
    "tumour_cells": 100,
    "two_samples": 100,
    "network_cells": 50,
    "triples": 300,
    "labels": 10,
}


@dataclass(frozen=True)
class Input:
    maker: str
    size: int
    shape: str

    @property
    def name(self) -> str:
        return f"{self.maker}-{self.size}-{self.shape}".replace(" ", "_")

    @property
    def warm_up(self) -> "Input":
        return replace(self, size=LEAST.get(self.maker, 2))


@dataclass(frozen=True)
class Case:
    feature: Feature
    door: str
    variant: str
    input: Input

    @property
    def warm(self) -> bool:
        return self.door != "command" and not self.feature.cold

    @property
    def rivals(self) -> Sequence[Tool]:
        if self.variant == READ_ONLY:
            return [replace(self.feature.tool(self.door), name="baseline: a writable installation")]
        rivals = [rival for rival in self.feature.rivals if rival.runs_in != "r" or self.door == "r"]
        return rivals if self.variant == USUAL else rivals[:1]


def usual_cases(feature: Feature, sizes: Sequence[str], scale: float) -> Iterator[Case]:
    for size in sizes if feature.unit else ["small"]:
        for door in feature.doors:
            yield Case(feature, door, USUAL, _input(feature, size, USUAL, scale))


def variant_cases(feature: Feature, sizes: Sequence[str], scale: float) -> Iterator[Case]:
    for variant in feature.variants:
        if variant in (FIRST_RUN, READ_ONLY):
            yield Case(feature, "command", variant, _input(feature, sizes[0], USUAL, scale))
        else:
            door = "command" if variant == MATRIX_MARKET else "python"
            yield Case(feature, door, variant, _input(feature, sizes[-1], variant, scale))


def _input(feature: Feature, size: str, shape: str, scale: float) -> Input:
    wanted = Input(feature.maker, round(feature.size * SIZES[size] * (scale if feature.unit else 1)), shape)
    return replace(wanted, size=max(wanted.size, wanted.warm_up.size)) if feature.unit else wanted
