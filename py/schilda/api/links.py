"""The public functions that predict a graph's missing edges."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from schilda.errors import InputError, arg, listed, needing_torch, whole_number
from schilda.graph.knowledge import load_graph
from schilda.links import archive, evaluation, splits
from schilda.links.hypotheses import hypotheses
from schilda.links.ranker import train_ranker
from schilda.links.rotate import RotatESettings
from schilda.links.triples import HEAD, TAIL, Triples, Vocabulary, checked

log = logging.getLogger(__name__)

Table: TypeAlias = pd.DataFrame | str | Path
Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class LinkModel:
    """A trained model. Scores order one query's answers; they are not probabilities."""

    name: str
    _scorer: evaluation.Scorer
    _valid: np.ndarray

    def __repr__(self) -> str:
        triples = self._scorer.triples
        return f"LinkModel({self.name}: {len(triples.rows)} triples, {triples.size} entities)"

    @property
    def entities(self) -> pd.Index:
        return self._vocabulary.entities

    def score_heads(self, relation: str, tail: str) -> pd.Series:
        """Scores by entity, higher is likelier. The default model lists only types that fit the relation.

        Example:
            model.score_heads("REGULATES", "L3:Microglia").nlargest(10)
        """
        return self._scores(relation, HEAD, tail)

    def score_tails(self, head: str, relation: str) -> pd.Series:
        """As `score_heads`, for the other end.

        Example:
            model.score_tails("GENE:P2RY12", "MARKER_OF").nlargest(3)
        """
        return self._scores(relation, TAIL, head)

    def predict(
        self,
        relation: str,
        *,
        head: str | None = None,
        tail: str | None = None,
        top: int = 10,
        without: str | Collection[str] = (),
    ) -> pd.DataFrame:
        """Hypotheses for the end that is not given, among entities of a fitting type, with supporting paths.

        Training and validation edges are left out, with their twins, their factors' other names, and the entities
        in `without`.

        Example:
            model.predict("REGULATES", tail="L3:Microglia", top=5)
        """
        if (head is None) == (tail is None):
            raise InputError("A prediction needs exactly one end of the triple. Give a head or a tail.")
        triples, side = self._scorer.triples, HEAD if head is None else TAIL
        given = self._vocabulary.entity(tail or head or "")
        known = triples.with_rows(np.concatenate([triples.rows, self._valid]))
        query = self._vocabulary.relation(relation), side, given
        return hypotheses(
            self._scorer, known, query, whole_number("top", top, 1), _names(without), load_graph().genes
        )

    def ranks(self, test: Table, *, known: Table | None = None, typed: bool = False) -> pd.DataFrame:
        """Each test triple's filtered `head_rank` and `tail_rank`, and whether training held a `twin`.

        Training, validation, test and `known` triples are filtered out. With `typed`, so are other types.

        Example:
            model.ranks("test.txt")
        """
        asked = _held_out(test, "test", self._scorer.triples)
        more = asked if known is None else self._vocabulary.encoded(_table(known, "known"))
        true = np.concatenate([self._valid, more[(more >= 0).all(axis=1)]])
        return evaluation.filtered_ranks(self._scorer, asked, true, typed=typed)

    def evaluate(self, test: Table, *, known: Table | None = None, typed: bool = False) -> pd.DataFrame:
        """MRR and Hits@k of `ranks`, by relation and side, for all triples and for the twin-free.

        Example:
            model.evaluate("test.txt", typed=True)
        """
        return evaluation.summary(self.ranks(test, known=known, typed=typed))

    def save(self, path: str | Path) -> None:
        archive.write_model(Path(path).expanduser(), self.name, self._scorer, self._valid)

    @property
    def _vocabulary(self) -> Vocabulary:
        return self._scorer.triples.vocabulary

    def _scores(self, relation: str, side: int, given: str) -> pd.Series:
        query = self._vocabulary.relation(relation), side, np.array([self._vocabulary.entity(given)])
        scores = pd.Series(self._scorer.scores(*query)[0], self._vocabulary.entities, float, "score")
        return scores[scores > -np.inf]


def train_link_model(
    triples: Table,
    *,
    valid: Table | None = None,
    model: str = "ranker",
    relations: Names = None,
    seed: int = 0,
    **settings: Any,
) -> LinkModel:
    """Learn which edges a graph probably lacks.

    Args:
        triples: A table or file with `head`, `relation` and `tail`, such as `graph_triples()`. An entity's
            type is what comes before its first colon.
        valid: Held-out triples. RotatE stops by them, and the ranker weighs its features by them too.
            Neither takes them as edges of the graph.
        model: "ranker", or "rotate", which needs PyTorch and uses a GPU where there is one.
        relations: Those that the ranker learns to predict. The default is all. The rest are still evidence.
        seed: For the folds, negatives and starting weights.
        settings: For RotatE: `dimension`, `epochs`, `batch_size`, `learning_rate`, `negatives`, `margin`,
            `temperature`, `validate_every` and `patience`.

    Example:
        model = schilda.train_link_model(schilda.graph_triples(), relations="REGULATES")
    """
    if model not in archive.MODELS:
        raise InputError(f"{arg.model} is {model!r}. Choose from {listed(archive.MODELS)}.")
    seed, rotate = whole_number("seed", seed, 0), _settings(model, settings)
    graph = Triples.of(_table(triples, "triples"))
    held = graph.rows[:0] if valid is None else _held_out(valid, "valid", graph)
    wanted = _relations(relations, graph.vocabulary)
    if model == "ranker":
        return LinkModel(model, train_ranker(graph, held, wanted, seed), held)
    with needing_torch(model):
        from schilda.links.rotate_training import train_rotate
    return LinkModel(model, train_rotate(graph, held, rotate, seed), held)


def load_link_model(path: str | Path) -> LinkModel:
    """Read what `LinkModel.save` wrote. Neither model needs PyTorch for this.

    Example:
        model = schilda.load_link_model("neural.links")
    """
    return LinkModel(*archive.read_model(Path(path).expanduser()))


def split_triples(
    triples: Table, *, relations: Names = None, share: float = 0.1, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Training, validation and test triples, with twins kept together and every entity in training.

    `share` of the facts of `relations` is drawn for each held-out part. Those that would leave an
    entity unseen go back to training.

    Example:
        train, valid, test = schilda.split_triples(schilda.graph_triples(), relations="REGULATES")
    """
    if not isinstance(share, Real) or not 0 < float(share) < 0.5:
        raise InputError(f"share is {share!r}. Give a number above 0 and below 0.5.")
    graph = Triples.of(_table(triples, "triples"))
    parts = splits.split(graph, _relations(relations, graph.vocabulary), share, whole_number("seed", seed, 0))
    train, valid, test = (part.table() for part in parts)
    return train, valid, test


def evaluate_links(
    triples: Table,
    *,
    test: Table | None = None,
    valid: Table | None = None,
    relations: Names = None,
    seeds: int = 3,
    typed: bool = False,
    **training: Any,
) -> pd.DataFrame:
    """Train once for each seed, and give the means of `LinkModel.evaluate` with the MRR's standard error.

    With no `test`, each seed draws its own `split_triples`. `training` goes to `train_link_model`.

    Example:
        schilda.evaluate_links(schilda.graph_triples(), relations="MARKER_OF", typed=True)
    """
    if test is None and valid is not None:
        raise InputError("Validation triples were given, but no test triples. Give both, or neither.")
    summaries = []
    for seed in range(whole_number("seeds", seeds, 1)):
        if test is None:
            train, stop, asked = split_triples(triples, relations=relations, seed=seed)
            stop = stop if len(stop) else None
        else:
            train, stop, asked = _table(triples, "triples"), valid, _table(test, "test")
        chosen = _names(relations) or list(train["relation"])
        asked = asked[asked["relation"].isin(chosen)]
        if asked.empty:
            raise InputError("No triple is left to test. Give more triples, or name other relations.")
        model = train_link_model(train, valid=stop, relations=list(asked["relation"]), seed=seed, **training)
        summaries.append(model.evaluate(asked, typed=typed))
    return evaluation.over_seeds(summaries)


def _table(table: Table, what: str) -> pd.DataFrame:
    if isinstance(table, str | Path):
        from schilda.io.knowledge.triple_files import read_triples

        return checked(read_triples(Path(table).expanduser()), Path(table).name)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{what} is a {type(table).__name__}. Give a data frame of triples, or a file's path."
        )
    return checked(table, what)


def _held_out(table: Table, what: str, graph: Triples) -> np.ndarray:
    rows = graph.vocabulary.encoded(_table(table, what))
    unseen = (rows < 0).any(axis=1)
    trained = pd.MultiIndex.from_arrays(rows.T).isin(pd.MultiIndex.from_arrays(graph.rows.T))
    reasons = f"{unseen.sum()} name something that training lacks, and {trained.sum()} are training triples"
    if (unseen | trained).all():
        raise InputError(f"None of the {what} triples can be used: {reasons}. Split them with split_triples.")
    if (unseen | trained).any():
        log.warning("Skipped some of the %d %s triples: %s.", len(rows), what, reasons)
    return rows[~(unseen | trained)]


def _names(names: str | Collection[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else list(names)


def _relations(names: Names, vocabulary: Vocabulary) -> list[int]:
    return sorted(map(vocabulary.relation, set(_names(names) or vocabulary.relations)))


def _settings(model: str, given: dict[str, Any]) -> RotatESettings:
    defaults = {each.name: each.default for each in fields(RotatESettings)} if model == "rotate" else {}
    if unknown := sorted(given.keys() - defaults.keys()):
        raise InputError(f"{model} has no setting {listed(unknown)}. Its settings are: {listed(defaults)}.")
    for name, value in given.items():
        if isinstance(defaults[name], Integral):
            given = given | {name: whole_number(name, value, 1)}
        elif not isinstance(value, Real) or not 0 < float(value) < np.inf:
            raise InputError(f"{arg(name)} is {value!r}. Give a number above 0.")
    return RotatESettings(**given)
