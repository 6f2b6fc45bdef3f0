import numpy as np
import pytest
import torch

import schilda
from schilda.links.rotate import RotatESettings
from schilda.links.rotate_training import Trainer, adversarial_loss, distances, head_chances
from schilda.links.triples import HEAD, TAIL, Triples
from tests.python.support.link_samples import frame, planted

SMALL = {"model": "rotate", "dimension": 16, "negatives": 16, "learning_rate": 0.05, "margin": 3}


def test_distances_and_scores_are_those_of_the_formula():
    trainer = Trainer(Triples.of(planted()), RotatESettings(dimension=4), seed=0)
    model, batch, pool = trainer.model(), trainer.rows[::40], torch.tensor([5, 60, 140])
    true, false = distances(
        trainer.points, trainer.phases, batch, pool, torch.arange(6).expand(len(batch), -1)
    )
    points = model.points[:, ::2] + 1j * model.points[:, 1::2]

    def distance(head, relation, tail):
        return np.linalg.norm(points[head] * np.exp(1j * model.phases[relation]) - points[tail])

    for row, (h, r, t) in enumerate(batch.tolist()):
        expected = [distance(h, r, e) for e in pool.tolist()] + [distance(e, r, t) for e in pool.tolist()]
        assert false[row].tolist() == pytest.approx(expected, abs=1e-4)
        found = true[row].item(), -model.scores(r, TAIL, [h])[0, t], -model.scores(r, HEAD, [t])[0, h]
        assert found == pytest.approx([distance(h, r, t)] * 3, abs=1e-4)


def test_the_loss_weighs_near_negatives_most():
    false = np.array([1.0, 8.0])
    weights = np.exp(-false) / np.exp(-false).sum()
    expected = (np.log1p(np.exp(2 - 6)) + weights @ np.log1p(np.exp(6 - false))) / 2
    loss = adversarial_loss(torch.tensor([2.0]), torch.tensor(false[None]), RotatESettings())
    assert loss.item() == pytest.approx(expected)


def test_the_side_with_fewer_entities_is_corrupted_more():
    assert head_chances(Triples.of(frame("a R x", "b R x", "c R x"))).tolist() == [0.25]


def test_training_finds_the_planted_families_and_repeats():
    train, valid, test = schilda.split_triples(planted(), relations="REGULATES")
    first, second = (schilda.train_link_model(train, valid=valid, epochs=60, **SMALL) for _ in range(2))
    assert first.evaluate(test).set_index(["subset", "side"]).mrr["all", "tail"] > 0.5
    assert first.ranks(test).equals(second.ranks(test))
