import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax

import schilda
from schilda import progress
from schilda.classifier.models import Query
from schilda.classifier.scbert.network import Encoder, choose_masked, focal_loss
from schilda.classifier.scbert.performer import linear_attention, orthogonal_features
from schilda.classifier.scbert.settings import SIZES
from tests.python.support.typed_cells import typed_cells

REFERENCE = typed_cells({"a": 60, "b": 40, "c": 12, "unknown": 16})
QUERY = typed_cells({"a": 20, "b": 20, "c": 20}, seed=1)
TINY = {"genes": 80, "width": 8, "pretraining_epochs": 3, "epochs": 3, "fewest_steps": 1, "device": "cpu"}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    torch.set_num_threads(1)


def train(cells=REFERENCE, **options):
    return schilda.train_classifier(cells, label="type", model="scbert", **(TINY | options))


def weights(classifier):
    return np.concatenate([array.ravel() for array in classifier.trained.model.stored()[0].values()])


@pytest.fixture(scope="module")
def trained():
    return train(fewest_steps=60, learning_rate=0.01)


def test_linear_attention_converges_on_softmax_attention():
    torch.manual_seed(0)
    queries, keys, values = 0.5 * torch.randn(3, 2, 30, 4)
    exact = torch.nn.functional.scaled_dot_product_attention(queries, keys, values)
    few, many = (
        (linear_attention(queries, keys, values, orthogonal_features(count, 4)) - exact).abs().mean()
        for count in (16, 40_000)
    )
    assert many < few / 4
    assert many < (values.mean(dim=1, keepdim=True) - exact).abs().mean() / 8


def test_attention_survives_huge_values():
    queries, keys, values = 100 * torch.randn(3, 10, 4)
    assert linear_attention(queries, keys, values, orthogonal_features(8, 4)).isfinite().all()


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_focal_loss_follows_its_formula(gamma):
    logits = torch.tensor([[1.0, 0, -1], [0, 2, 1], [0, 0, 90]], requires_grad=True)
    types, alpha = [0, 2, 2], np.array([1.0, 2, 3])
    true = softmax(logits.detach().numpy(), axis=1)[range(3), types]
    loss = focal_loss(logits, torch.tensor(types), gamma, torch.tensor(alpha))
    assert loss.item() == pytest.approx(np.mean(-alpha[types] * (1 - true) ** gamma * np.log(true)), 1e-5)
    loss.backward()
    assert logits.grad.isfinite().all()


def test_as_many_zeros_as_detected_genes_are_masked():
    torch.manual_seed(0)
    masked = choose_masked((torch.arange(1000) < 100).byte().expand(200, -1))
    assert masked[:, :100].sum() == pytest.approx(3000, rel=0.07)
    assert masked[:, 100:].sum() == pytest.approx(3000, rel=0.07)


def test_both_stages_learn(trained):
    losses = trained.trained.model.losses
    assert losses["pretraining"][-1] < 0.7 * losses["pretraining"][0]
    assert losses["fine-tuning"][-1] < 0.2 * losses["fine-tuning"][0]
    found = trained.predict(QUERY[:, ::-1].copy())
    assert (found.cell_type.astype(str) == QUERY.obs.type).mean() > 0.9
    np.testing.assert_allclose(found.novelty, 1 - found.confidence, atol=1e-6)


@pytest.mark.parametrize("change", [{"pretrain": False}, {"focal": 2}, {"balance": False}, {"seed": 1}])
def test_each_choice_changes_the_weights_even_beside_checkpoints(change, tmp_path):
    plain, changed = (weights(train(checkpoints=tmp_path, **options)) for options in ({}, change))
    assert not np.array_equal(plain, changed)
    assert np.array_equal(changed, weights(train(**change)))


def test_unlabelled_cells_are_pretrained_on():
    other = typed_cells({"a": 60, "b": 40, "c": 12, "unknown": 16})
    other.X = other.X[[*range(112), *range(127, 111, -1)]]
    first, second = (train(cells).trained.model.losses["pretraining"] for cells in (REFERENCE, other))
    assert first != pytest.approx(second, abs=1e-4)


@pytest.mark.parametrize("stage", ["Pretraining", "Fine-tuning"])
def test_a_resumed_run_ends_as_an_unbroken_one(stage, tmp_path):
    def interrupt(task, done, total):
        if (task, done) == (stage, 2):
            raise KeyboardInterrupt

    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        train(checkpoints=tmp_path)
    left = {}
    with progress.listening(lambda task, done, total: left.update({task: total})):
        resumed = train(checkpoints=tmp_path)
    assert left[stage] == 1
    assert np.array_equal(weights(resumed), weights(train()))


def test_checkpoints_are_plain_arrays_and_damage_is_named(tmp_path):
    train(checkpoints=tmp_path, pretrain=False)
    (path,) = tmp_path.iterdir()
    with np.load(path, allow_pickle=False) as stored:
        arrays = dict(stored)
    np.savez(path, **(arrays | {"format": 2}))
    with pytest.raises(schilda.InputError, match=r"has format 2.*Upgrade"):
        train(checkpoints=tmp_path, pretrain=False)
    np.savez(path, **(arrays | {"losses": np.array([{}])}))
    with pytest.raises(schilda.InputError, match="allow_pickle"):
        train(checkpoints=tmp_path, pretrain=False)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(schilda.InputError, match="Delete it"):
        train(checkpoints=tmp_path, pretrain=False)


def test_a_saved_model_predicts_alike_and_a_misfit_is_refused(trained, tmp_path):
    trained.save(tmp_path / "model.npz")
    found = schilda.load_classifier(tmp_path / "model.npz").predict(QUERY)
    pd.testing.assert_frame_equal(found, trained.predict(QUERY), atol=0.02)
    with zipfile.ZipFile(tmp_path / "model.npz") as whole, zipfile.ZipFile(tmp_path / "bad.npz", "w") as bad:
        manifest = json.loads(whole.read("manifest.json"))
        manifest["settings"]["size"]["width"] = 16
        for name in whole.namelist():
            bad.writestr(name, json.dumps(manifest) if name == "manifest.json" else whole.read(name))
    with pytest.raises(schilda.InputError):
        schilda.load_classifier(tmp_path / "bad.npz")


def test_a_query_without_the_networks_genes_is_refused(trained):
    with pytest.raises(schilda.InputError, match="genes that this scBERT reads"):
        trained.trained.model.scorer(Query(None, np.arange(80) < 10, np.zeros(80, bool)))


def test_the_users_random_numbers_are_left_alone():
    before = torch.get_rng_state()
    train()
    assert torch.equal(before, torch.get_rng_state())


def test_an_unusable_device_is_explained():
    with pytest.raises(schilda.InputError, match="cannot use the device"):
        train(device="cuda:99")


def test_the_study_compares_it_with_the_default():
    choices = {
        "options": TINY,
        "against": "linear",
        "remedies": ["smote", "focal"],
        "folds": 2,
        "novelty": False,
    }
    study = schilda.study_classifier(REFERENCE, label="type", model="scbert", **choices)
    assert study.summary.remedy.tolist() == ["smote", "focal", "smote"]
    assert study.comparison[["against", "remedy"]].to_numpy().tolist() == [["linear", "smote"]] * 2


def test_the_gpu_size_gives_like_answers_in_half_precision():
    torch.manual_seed(0)
    size = SIZES["gpu"]
    encoder = Encoder(size, torch.randn(size.genes, size.width) / size.width**0.5)
    tokens = torch.randint(size.bins + 1, (1, size.genes), dtype=torch.uint8)
    with torch.autocast("cpu", torch.bfloat16):
        halved = encoder(tokens)
    assert (halved - encoder(tokens)).abs().mean() < 0.02
