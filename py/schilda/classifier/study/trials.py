"""Train each model under each remedy on each split, and keep what it said of every scored cell."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda import progress
from schilda.classifier.models import MODULES, NOVEL_ABOVE, Model, Query, Scores, Training, model_class
from schilda.classifier.study.remedies import REMEDIES, Levels
from schilda.classifier.study.seurat import find_rscript, transfer_labels
from schilda.classifier.study.splits import Split
from schilda.classifier.trained import SAMPLED_CELLS
from schilda.errors import InputError, listed
from schilda.stats.stored import evenly_spaced

logger = logging.getLogger(__name__)

Learner = Callable[[sparse.csr_array, np.ndarray, Training, sparse.csr_array], Scores]

SEURAT = "seurat"
# The linear model is solved with no loss, and Seurat has no weights either.
CANNOT_TAKE = {"linear": {"focal"}, SEURAT: {"focal", "weights"}}


@dataclass(frozen=True)
class Contender:
    model: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        shown = [f"{key}={value}" for key, value in self.options.items() if key != "checkpoints"]
        return f"{self.model} ({', '.join(shown)})" if shown else self.model

    def learner(self) -> Learner:
        if self.model == SEURAT:
            find_rscript()
            return transfer_labels
        if self.model not in MODULES:
            raise InputError(f"There is no model {self.model!r}. Choose from {listed([*MODULES, SEURAT])}.")
        return partial(_fit_and_score, model_class(self.model))

    def remedies(self, wanted: Sequence[str]) -> list[str]:
        refused = CANNOT_TAKE.get(self.model, set()).intersection(wanted)
        if not (taken := [name for name in wanted if name not in refused]):
            raise InputError(
                f"{self.model} cannot take the remedy {listed(wanted)}. Add another, such as 'none'."
            )
        if refused:
            logger.info(
                "%s cannot take %s, and is studied under the rest.", self.model, listed(sorted(refused))
            )
        return taken


def _fit_and_score(
    kind: type[Model],
    values: sparse.csr_array,
    labels: np.ndarray,
    training: Training,
    query: sparse.csr_array,
) -> Scores:
    model = kind.fit(values, labels, training)
    cells = query[:, model.genes]
    # As in prediction, the model adapts to a sample: its cost grows with the square of that.
    sample = cells[evenly_spaced(SAMPLED_CELLS, cells.shape[0])]
    score = model.scorer(Query(sample, np.ones(len(model.genes), bool), np.zeros(len(model.genes), bool)))
    parts = (score(cells[first : first + SAMPLED_CELLS]) for first in range(0, cells.shape[0], SAMPLED_CELLS))
    return Scores(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Trials:
    values: sparse.csr_array
    labels: np.ndarray
    types: list[str]
    levels: Levels
    seed: int

    def run(
        self, contenders: Sequence[Contender], remedies: Sequence[str], splits: list[Split]
    ) -> pd.DataFrame:
        # Splits are outermost, so that a mistake in any model's options shows early.
        arms = [(each, each.learner(), remedy) for each in contenders for remedy in each.remedies(remedies)]
        trials = [(split, *arm) for split in splits for arm in arms]
        tables = [self._trial(*trial) for trial in progress.track(trials, "Training and scoring")]
        return pd.concat(tables, ignore_index=True)

    def _trial(self, split: Split, contender: Contender, learn: Learner, remedy_name: str) -> pd.DataFrame:
        remedy = REMEDIES[remedy_name]
        values, labels = remedy.resample(
            self.values[split.train], self.labels[split.train], self.levels, self.seed
        )
        # A hidden type gets no column, as if the reference had never had it.
        present = np.unique(labels[labels >= 0])
        labels = np.where(labels >= 0, np.searchsorted(present, labels), -1)
        training = Training(len(present), remedy.balance, remedy.focal, self.seed, contender.options)
        probabilities, novelty = learn(values, labels, training, self.values[split.scored])
        types = pd.Index(self.types)
        return pd.DataFrame(
            {
                "model": contender.name,
                "remedy": remedy_name,
                "split": split.name,
                "hidden": split.hidden,
                "row": split.scored,
                "truth": types[self.labels[split.scored]],
                "predicted": types[present[probabilities.argmax(axis=1)]],
                "confidence": probabilities.max(axis=1).astype(float),
                "novel": novelty > NOVEL_ABOVE,
            }
        )
