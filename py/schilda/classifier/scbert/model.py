"""scBERT from end to end: choose genes, embed them, pretrain on every cell, fine-tune on the labelled ones."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse

from schilda.classifier.models import Query, Scores, Training
from schilda.classifier.scbert.checkpoints import fingerprint, weights_of
from schilda.classifier.scbert.network import Encoder, Labeller, Reconstructor, focal_loss
from schilda.classifier.scbert.settings import Options, Size, resized
from schilda.classifier.scbert.tokens import bin_edges, gene_embeddings, tokenise, variable_genes
from schilda.classifier.scbert.training import Trainer, find_device, half_precision
from schilda.errors import InputError

logger = logging.getLogger(__name__)

LEAST_MEASURED_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class ScBert:
    genes: np.ndarray
    edges: np.ndarray
    size: Size
    network: Labeller
    # The mean loss in each epoch of each stage.
    losses: dict[str, list[float]]

    @classmethod
    def fit(cls, values: sparse.csr_array, labels: np.ndarray, training: Training) -> Self:
        options = Options.of(training.options)
        device = find_device(options.device)
        size = resized(options.size or ("cpu" if device.type == "cpu" else "gpu"), training.options)
        trainer = Trainer(size, device, training.seed, options.checkpoint_folder())
        genes = variable_genes(values, size.genes)
        if len(genes) < 2:
            raise InputError(
                f"Only {len(genes)} genes are seen in several cells. scbert needs a larger reference."
            )
        logger.info("Training scBERT on %d genes, on the device %s.", len(genes), device)
        cells = values[:, genes]
        edges = bin_edges(cells, size.bins)
        tokens = tokenise(cells, edges)
        key = fingerprint(tokens, tokens.shape, size, training.seed, options.pretrain)
        # The user's own random numbers go on as if nothing had been drawn.
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(training.seed)
            encoder = Encoder(size, torch.from_numpy(gene_embeddings(cells, size.width)))
            reconstructor, network = Reconstructor(encoder, size), Labeller(encoder, training.n_types)
            losses = (
                {"pretraining": _pretrain(trainer, key, reconstructor, tokens)} if options.pretrain else {}
            )
            losses["fine-tuning"] = _fine_tune(trainer, key, network, tokens, labels, training)
        return cls(genes, edges, replace(size, genes=len(genes)), network.eval(), losses)

    def scorer(self, query: Query) -> Callable[[sparse.csr_array], Scores]:
        """A gene that the query lacks reads as not detected."""
        measured = query.measured
        if measured.mean() < LEAST_MEASURED_SHARE:
            raise InputError(
                f"The cells have only {measured.sum()} of the {len(measured)} genes that this scBERT reads, too few "
                "to trust a label. Give them with all their genes, or train on a reference cut to the same genes."
            )
        return self._score

    @torch.inference_mode()
    def _score(self, cells: sparse.csr_array) -> Scores:
        device = self.network.encoder.genes.device
        tokens = torch.from_numpy(tokenise(cells, self.edges)).to(device)
        with half_precision(device):
            logits = torch.cat([self.network(batch) for batch in tokens.split(self.size.batch)])
        probabilities = logits.softmax(dim=1).cpu().numpy()
        # The paper's rule: a cell is novel where no type reaches a probability of one half.
        return Scores(probabilities, 1 - probabilities.max(axis=1))

    def stored(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        weights = {f"network.{name}": array for name, array in weights_of(self.network).items()}
        settings = {"size": asdict(self.size), "types": self.network.types, "losses": self.losses}
        return {"genes": self.genes, "edges": self.edges, **weights}, settings

    @classmethod
    def restored(cls, arrays: Mapping[str, np.ndarray], settings: Mapping[str, Any]) -> Self:
        size, genes, edges = Size(**settings["size"]), arrays["genes"], arrays["edges"]
        if genes.shape != (size.genes,) or edges.shape != (size.bins,):
            raise ValueError("the genes or bins do not fit the network")
        # A network without storage draws no random numbers, and claims no memory on a damaged file's word.
        with torch.device("meta"):
            network = Labeller(Encoder(size, torch.empty(size.genes, size.width)), settings["types"])
        weights = {name: torch.tensor(arrays[f"network.{name}"]).float() for name in network.state_dict()}
        try:
            network.load_state_dict(weights, assign=True)
        except RuntimeError as error:
            raise ValueError("the weights do not fit the network") from error
        return cls(genes, edges, size, network.to(find_device(None)).eval(), dict(settings["losses"]))


def _pretrain(trainer: Trainer, key: str, network: Reconstructor, tokens: np.ndarray) -> list[float]:
    cells = torch.from_numpy(tokens).to(trainer.device)
    epochs = trainer.size.pretraining_epochs
    return trainer.run(
        "Pretraining", key, network, lambda rows: network.loss(cells[rows]), len(cells), epochs
    )


def _fine_tune(
    trainer: Trainer, key: str, network: Labeller, tokens: np.ndarray, labels: np.ndarray, training: Training
) -> list[float]:
    labelled = labels >= 0
    sizes = np.bincount(labels[labelled], minlength=training.n_types)
    weights = sizes[sizes > 0].mean() / sizes.clip(1) if training.balance else np.ones(len(sizes))
    cells, types, alpha = (
        torch.from_numpy(array).to(trainer.device)
        for array in (tokens[labelled], labels[labelled].astype(np.int64), weights.astype(np.float32))
    )

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return focal_loss(network(cells[rows]), types[rows], training.focal, alpha)

    key = fingerprint(key, labels, weights, training.focal)
    return trainer.run("Fine-tuning", key, network, loss, len(cells), trainer.size.epochs)
