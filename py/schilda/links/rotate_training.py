"""Training RotatE with Bernoulli negatives and the self-adversarial loss. This module imports PyTorch.

A rotation keeps lengths, so a squared distance is two norms and a dot product. One matrix product then
scores all of a batch's negatives, where gathering them would take batch x negatives x dimension floats.
"""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding, logsigmoid

from schilda import progress
from schilda.links.evaluation import filtered_ranks
from schilda.links.rotate import RotatE, RotatESettings
from schilda.links.triples import HEAD, TAIL, Triples

log = logging.getLogger(__name__)

# A batch draws its negatives from this many uniform draws of entities, which bounds the matrix product.
POOL = 1024


def head_chances(triples: Triples) -> np.ndarray:
    """How often each relation's head is corrupted: tails per head, over that plus heads per tail."""
    heads = np.array([np.count_nonzero(edges.sum(axis=1)) for edges in triples.adjacency])
    tails = np.array([np.count_nonzero(edges.sum(axis=0)) for edges in triples.adjacency])
    return tails / (heads + tails)


def distances(
    points: Tensor, phases: Tensor, batch: Tensor, pool: Tensor, picks: Tensor
) -> tuple[Tensor, Tensor]:
    """Of each triple, and of its negatives. A pick replaces the tail, or the head if beyond the pool's length."""
    ends = embedding(batch[:, [HEAD, TAIL]], points)
    turns = torch.polar(torch.ones_like(phases), phases)
    both_ways = torch.view_as_real(torch.stack([turns, turns.conj()], dim=1))
    turn = embedding(batch[:, 1], both_ways.flatten(1)).view(len(batch), 2, -1, 2)
    turned = torch.view_as_complex(ends.unflatten(2, (-1, 2))) * torch.view_as_complex(turn)
    moved = torch.view_as_real(turned).flatten(2)
    negatives = embedding(pool, points)
    dots = (moved @ negatives.T).flatten(1).gather(1, picks)
    norms = ends.square().sum(2).gather(1, picks // len(pool))
    norms = norms + negatives.square().sum(1).expand(len(batch), -1).gather(1, picks % len(pool))
    return (moved[:, 0] - ends[:, 1]).norm(dim=1), (norms - 2 * dots).clamp_min(1e-9).sqrt()


def adversarial_loss(true: Tensor, false: Tensor, settings: RotatESettings) -> Tensor:
    weights = torch.softmax(-settings.temperature * false.detach(), dim=1)
    pushed = (weights * logsigmoid(false - settings.margin)).sum(1)
    return -(logsigmoid(settings.margin - true) + pushed).mean() / 2


class Trainer:
    def __init__(self, triples: Triples, settings: RotatESettings, seed: int) -> None:
        self.triples, self.settings = triples, settings
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.random = torch.Generator(self.device).manual_seed(seed)
        self.rows = torch.tensor(triples.rows, dtype=torch.int64, device=self.device)
        self.head_chances = torch.tensor(head_chances(triples), dtype=torch.float32, device=self.device)
        xavier = (6 / (triples.size + 2 * settings.dimension)) ** 0.5
        self.points = (
            (2 * self._uniform(triples.size, 2 * settings.dimension) - 1) * xavier
        ).requires_grad_()
        self.phases = (2 * np.pi * self._uniform(len(self.head_chances), settings.dimension)).requires_grad_()
        self.optimiser = torch.optim.Adam(
            [self.points, self.phases], lr=settings.learning_rate, fused=self.device.type == "cuda"
        )

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.random, device=self.device)

    def _below(self, limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, shape, generator=self.random, device=self.device)

    def epoch(self) -> None:
        order = torch.randperm(len(self.rows), generator=self.random, device=self.device)
        for batch in self.rows[order].split(self.settings.batch_size):
            progress.pulse()
            shape = len(batch), self.settings.negatives
            picks = self._below(POOL, *shape) + POOL * (
                self._uniform(*shape) < self.head_chances[batch[:, 1:2]]
            )
            true, false = distances(
                self.points, self.phases, batch, self._below(self.triples.size, POOL), picks
            )
            self.optimiser.zero_grad()
            adversarial_loss(true, false, self.settings).backward()
            self.optimiser.step()

    def model(self) -> RotatE:
        return RotatE(
            self.triples, *(part.detach().cpu().numpy().copy() for part in (self.points, self.phases))
        )


def train_rotate(triples: Triples, valid: np.ndarray, settings: RotatESettings, seed: int) -> RotatE:
    """With validation triples, the epoch with their best MRR is kept; otherwise the last."""
    trainer = Trainer(triples, settings, seed)
    log.info("Training RotatE on the %s.", "GPU" if trainer.device.type == "cuda" else "CPU")
    best, best_mrr, best_epoch = None, 0.0, 0
    for epoch in progress.track(range(1, settings.epochs + 1), "Training RotatE"):
        trainer.epoch()
        if not len(valid) or (epoch % settings.validate_every and epoch < settings.epochs):
            continue
        model = trainer.model()
        mrr = (1 / filtered_ranks(model, valid, valid, typed=False)[["head_rank", "tail_rank"]]).mean(
            axis=None
        )
        if mrr > best_mrr:
            best, best_mrr, best_epoch = model, mrr, epoch
        elif epoch - best_epoch >= settings.patience * settings.validate_every:
            break
    if best:
        log.info("Kept epoch %d, with a validation MRR of %.3f.", best_epoch, best_mrr)
    return best or trainer.model()
