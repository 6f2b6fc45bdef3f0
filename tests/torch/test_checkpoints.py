"""Files that earlier releases wrote. They are never written again: a new format gets new files."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import schilda
from schilda.classifier.scbert.checkpoints import Checkpoint
from schilda.classifier.scbert.network import Encoder, Reconstructor
from schilda.classifier.scbert.settings import Size
from tests.python.support.typed_cells import typed_cells

FORMATS = Path(__file__).parents[1] / "python" / "formats"
SIZE = Size(genes=30, width=4, layers=1, batch=32, pretraining_epochs=2, epochs=30, learning_rate=0.01)


def restored(path):
    network = Reconstructor(Encoder(SIZE, torch.zeros(SIZE.genes, SIZE.width)), SIZE)
    optimiser = torch.optim.AdamW(network.parameters())
    return network, optimiser, Checkpoint(path).restore(network, optimiser)


def test_a_checkpoint_of_format_1_is_restored(tmp_path):
    network, optimiser, losses = restored(Path(shutil.copy(FORMATS / "checkpoint-1.npz", tmp_path)))
    assert losses == pytest.approx([2.2206, 2.0407], abs=1e-4)
    with np.load(FORMATS / "checkpoint-1.npz") as stored:
        assert np.array_equal(network.encoder.genes.detach(), stored["network/encoder.genes"])
    # Two epochs of three batches.
    assert {int(optimiser.state[weights]["step"]) for weights in network.parameters()} == {6}


def test_a_checkpoint_that_cannot_be_written_is_found_before_training(tmp_path):
    with pytest.raises(schilda.InputError, match="Could not write"):
        restored(tmp_path / "absent" / "stage.npz")


def test_a_scbert_of_format_1_labels_cells():
    query = typed_cells({"a": 20, "b": 20}, seed=1)
    labels = schilda.load_classifier(FORMATS / "scbert-1.npz").predict(query)
    assert list(labels.cell_type) == list(query.obs["type"])
