"""The parts of scBERT that need no PyTorch. The rest is in tests/torch."""

import sys

import numpy as np
import pytest
from scipy import sparse

import schilda
from schilda.classifier.scbert.settings import Options, resized
from schilda.classifier.scbert.tokens import bin_edges, gene_embeddings, tokenise, variable_genes
from schilda.cli.options import typed_pairs
from tests.python.support.typed_cells import logged, typed_cells

CELLS = typed_cells({"a": 60, "b": 60, "c": 60})


def test_tokens_count_the_edges_below_each_value():
    values = logged(CELLS)
    edges = bin_edges(values, 7)
    tokens = tokenise(values, edges)
    assert (tokens == (values.toarray()[..., None] > edges).sum(axis=2)).all()
    assert ((tokens == 0) == (CELLS.X.toarray() == 0)).all()
    assert tokens.max() == 7


def test_variable_genes_beat_others_of_their_mean_and_are_never_silent():
    random = np.random.default_rng(0)
    values = random.uniform(2, 5, 400) + random.normal(0, 0.1, (100, 400))
    values[:50, ::40] += 1
    values[:, 7] = 0
    assert variable_genes(sparse.csr_array(values), 10).tolist() == list(range(0, 400, 40))
    assert 7 not in variable_genes(sparse.csr_array(values), 1000)


@pytest.mark.parametrize("width", [8, 200])
def test_a_marker_lies_nearest_to_another_of_its_type(width):
    vectors = gene_embeddings(logged(CELLS), width)
    assert vectors.shape == (120, width)
    nearest = (vectors @ vectors.T - 2 * np.eye(120)).argmax(axis=1)
    assert (nearest[:60] // 20 == np.arange(60) // 20).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"epoch": 3}, "no option 'epoch'"),
        ({"size": "huge"}, "'cpu', 'gpu'"),
        ({"pretrain": "no"}, "true or false"),
        ({"epochs": 0}, "positive whole"),
        ({"width": 33}, "heads"),
        ({"checkpoints": __file__}, "Name a folder"),
    ],
)
def test_bad_options_are_explained(given, message):
    with pytest.raises(schilda.InputError, match=message):
        Options.of(given).checkpoint_folder()
        resized("cpu", given)


def test_checkpoints_may_be_kept_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    assert Options(checkpoints="~/runs").checkpoint_folder() == tmp_path / "home" / "runs"
    assert list(tmp_path.iterdir()) == [tmp_path / "home"]


def test_the_commands_options_get_their_types():
    found = typed_pairs(["pretrain=False", "epochs=3", "learning_rate=1e-3", "checkpoints=Runs"], "--option")
    assert found == {"pretrain": False, "epochs": 3, "learning_rate": 0.001, "checkpoints": "Runs"}


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(schilda.SchildaError, match=r"pip install torch$"):
        schilda.train_classifier(CELLS, label="type", model="scbert")
