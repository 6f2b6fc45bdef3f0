"""The default model: closed-form features, weighed by a small network for each relation and side."""

from dataclasses import dataclass, field

import numpy as np

from schilda import progress
from schilda.errors import InputError
from schilda.links import network
from schilda.links.features import FEATURE_SET, Features
from schilda.links.network import Network
from schilda.links.sampling import TrainingSet, folds, oriented, training_set
from schilda.links.triples import HEAD, TAIL, Triples
from schilda.stats.blas import one_blas_thread

PAIRS_AT_ONCE = 200_000


@dataclass
class Ranker:
    triples: Triples
    networks: dict[tuple[int, int], Network]
    feature_set: int = FEATURE_SET
    _features: dict[int, Features] = field(default_factory=dict)

    @one_blas_thread()
    def scores(self, relation: int, side: int, given: np.ndarray) -> np.ndarray:
        """Given entities by all entities; -inf where a type does not fit the relation."""
        if (relation, side) not in self.networks:
            name = self.triples.vocabulary.relations[relation]
            raise InputError(f"The model was not trained to predict {name}. Train it with that relation.")
        members = _members(self.triples, relation)
        if relation not in self._features:
            self._features[relation] = Features(
                self.triples, relation, members[HEAD], members[TAIL], self.feature_set
            )
        scores = np.full((len(given), self.triples.size), -np.inf, np.float32)
        fitting, candidates = np.flatnonzero(np.isin(given, members[2 - side])), members[side]
        step = max(1, PAIRS_AT_ONCE // len(candidates))
        for rows in (fitting[start : start + step] for start in range(0, len(fitting), step)):
            queries = np.searchsorted(members[2 - side], given[rows])
            values = oriented(self._features[relation], side, queries, np.arange(len(candidates)))
            scores[np.ix_(rows, candidates)] = self.networks[relation, side](values)
        # The networks never see a known edge, which is as likely as an edge can be.
        known = self.triples.answers(relation, side, given)
        return np.where(known, scores.max(axis=1, keepdims=True) + 1, scores)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"feature_set": np.array(self.feature_set)} | {
            f"{relation}.{side}.{name}": part
            for (relation, side), fitted in self.networks.items()
            for name, part in fitted._asdict().items()
        }

    @classmethod
    def restored(cls, triples: Triples, arrays: dict[str, np.ndarray]) -> "Ranker":
        networks = {
            (relation, side): Network(*(arrays[f"{relation}.{side}.{name}"] for name in Network._fields))
            for relation in range(len(triples.vocabulary.relations))
            for side in (HEAD, TAIL)
            if f"{relation}.{side}.linear" in arrays
        }
        return cls(triples, networks, int(arrays.get("feature_set", 1)))


@one_blas_thread()
def train_ranker(triples: Triples, valid: np.ndarray, relations: list[int], seed: int) -> Ranker:
    """`valid` gives the networks more edges to find. It never enters the features."""
    networks = {}
    for relation in progress.track(relations, "Fitting relations"):
        random = np.random.default_rng([seed, relation])
        members = _members(triples, relation)
        fits = valid[:, 1] == relation
        fits &= np.isin(valid[:, HEAD], members[HEAD]) & np.isin(valid[:, TAIL], members[TAIL])
        training_sets: dict[int, list[TrainingSet]] = {HEAD: [], TAIL: []}
        for shown, hidden in [*folds(triples, relation, random), (triples, valid[fits])]:
            progress.pulse()
            features = Features(shown, relation, members[HEAD], members[TAIL], FEATURE_SET)
            for side in training_sets if len(hidden) else ():
                training_sets[side].append(training_set(features, shown, hidden, side, members, random))
        for side, tasks in training_sets.items():
            networks[relation, side] = network.fit(tasks, len(features), random)
    return Ranker(triples, networks)


def _members(triples: Triples, relation: int) -> dict[int, np.ndarray]:
    return {side: triples.candidates(relation, side) for side in (HEAD, TAIL)}
