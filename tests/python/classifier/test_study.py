import shlex
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

import schilda
from schilda import progress
from schilda.classifier.linear import Linear
from schilda.classifier.models import Query, Scores, Training
from schilda.classifier.study import trials
from schilda.classifier.study.findings import TABLES, Study, paired_test
from schilda.classifier.study.remedies import REMEDIES, Levels
from schilda.classifier.study.seurat import transfer_labels
from schilda.classifier.study.splits import plan_splits
from schilda.cli import main
from tests.python.support.typed_cells import logged, typed_cells

SIZES = {"a": 90, "=b $^$": 50, "c": 30, "rare": 12, "unknown": 8}
CELLS = typed_cells(SIZES, signal=0.8)
LABELS = np.repeat([0, 1, 2, 3, -1], [100, 40, 20, 3, 7])
VALUES = sparse.csr_array(np.random.default_rng(0).random((len(LABELS), 6), np.float32))


@pytest.fixture(scope="module")
def study():
    return schilda.study_classifier(CELLS, label="type", remedies=["none", "smote", "focal"], folds=3)


def test_splits_are_stratified_and_share_no_cell(caplog):
    test, *folds, first, second = plan_splits(LABELS, list("abcd"), 5, True, 0)
    assert np.bincount(LABELS[test.scored]).tolist() == [30, 12, 6]
    assert sorted([*test.train, *test.scored]) == list(range(len(LABELS)))
    assert "not scored: 'd'" in caplog.text
    assert sorted(np.concatenate([fold.scored for fold in folds])) == sorted(
        set(test.train) - {*range(160, 170)}
    )
    for fold in folds:
        assert sorted([*fold.train, *fold.scored]) == sorted(test.train)
        assert np.sum(LABELS[fold.scored] == 0) == 14
    for hidden, split in enumerate([first, second]):
        assert split.hidden == "ab"[hidden]
        assert set(split.train) == {row for row in test.train if LABELS[row] != hidden}


@pytest.mark.parametrize(
    ("remedy", "levels", "sizes"),
    [
        ("subsample", Levels(), [15, 15, 15, 3]),
        ("subsample", Levels(subsample_to=30), [30, 30, 20, 3]),
        ("oversample", Levels(), [100] * 4),
        ("oversample", Levels(oversample_to=2), [100, 40, 20, 3]),
        ("smote", Levels(oversample_to=50), [100, 50, 50, 50]),
    ],
)
def test_resampling_reaches_its_level_and_keeps_every_cell(remedy, levels, sizes):
    values, labels = REMEDIES[remedy].resample(VALUES, LABELS, levels, 0)
    assert np.bincount(labels[labels >= 0]).tolist() == sizes
    assert (values[: len(LABELS)] != VALUES).nnz == 0
    assert np.sum(LABELS < 0) == 7


def test_smote_makes_new_cells_between_two_of_their_type():
    values, labels = REMEDIES["smote"].resample(VALUES, LABELS, Levels(oversample_to=25), 0)
    real = VALUES.toarray()[LABELS == 2]
    direct = np.linalg.norm(real[:, None] - real, axis=2)
    made = values.toarray()[labels == 2][20:]
    assert len(made) == 5
    for cell in made:
        away = np.linalg.norm(real - cell, axis=1)
        assert away.min() > 0
        assert (away[:, None] + away - direct).min() < 1e-5


def test_no_scored_cell_or_copy_of_one_reaches_training(monkeypatch):
    seen = []

    def spy(kind, values, labels, training, query):
        seen.append((training.balance, training.focal))
        assert not {row.tobytes() for row in values.toarray()} & {row.tobytes() for row in query.toarray()}
        return Scores(np.eye(training.n_types)[[-1] * query.shape[0]], np.zeros(query.shape[0]))

    monkeypatch.setattr(trials, "_fit_and_score", spy)
    monkeypatch.setattr(trials, "CANNOT_TAKE", {})
    cells = schilda.study_classifier(CELLS, label="type", folds=2).predictions
    assert len(seen) == 6 * (1 + 2 + 3)
    assert set(seen) == {(False, 0), (True, 0), (True, 2)}
    assert set(cells.predicted) == {"rare"}
    assert (cells.truth.to_numpy() == CELLS.obs.type.to_numpy()[cells.row]).all()


def test_scores_agree_with_scikit_learn(study):
    assert study.summary.remedy.tolist() == ["none", "smote"]
    assert len(study.scores) == 8
    for row in study.scores.itertuples():
        cells = study.predictions.query("remedy == @row.remedy and split == @row.split")
        assert row.accuracy == pytest.approx(accuracy_score(cells.truth, cells.predicted))
        assert row.macro_f1 == pytest.approx(f1_score(cells.truth, cells.predicted, average="macro"))
        assert row.accuracy > 0.7
    cells = study.predictions.query("remedy == 'none' and split == 'test'")
    counts = study.confusion.query("remedy == 'none'").pivot(
        index="truth", columns="predicted", values="cells"
    )
    assert (
        counts.reindex(columns=counts.index).fillna(0).to_numpy()
        == confusion_matrix(cells.truth, cells.predicted)
    ).all()
    assert not (study.predictions.predicted == study.predictions.hidden).any()


def test_correlation_agrees_with_scipy(study):
    means = [logged(CELLS)[(CELLS.obs.type == name).to_numpy()].mean(axis=0) for name in study.correlation]
    np.testing.assert_allclose(study.correlation, stats.spearmanr(means, axis=1).statistic, atol=1e-3)


def test_novelty_and_thresholds_by_hand():
    cells = {
        "truth": list("xxaaab"),
        "predicted": list("aaaabb"),
        "confidence": [0.45, 0.8, 0.9, 0.4, 0.9, 0.5],
        "novel": [True, True, False, False, False, True],
    }
    study = Study(pd.DataFrame(cells).assign(model="m", remedy="none", split="novelty", hidden="x"), None)
    assert study.novelty[["caught", "false"]].to_numpy().tolist() == [[1, 0.25]]
    curve = study.thresholds.set_index("threshold")[["caught", "false", "known_accuracy"]]
    assert curve.loc[[0, 0.5, 0.9]].to_numpy().tolist() == [[0, 0, 0.75], [0.5, 0.25, 0.5], [1, 0.5, 0.25]]


def test_models_are_paired_by_fold(study):
    first, second = (study.predictions.query("remedy == @name") for name in ("none", "smote"))
    second = second.assign(
        model="other", remedy="none", predicted=second.predicted.where(second.row % 4 > 0, "a")
    )
    both = Study(pd.concat([first, second[::-1]]), study.correlation)
    folds = both.scores.query("split != 'test'").pivot(index="split", columns="model", values="macro_f1")
    found = both.comparison.set_index("figure").loc["macro_f1"]
    expected = stats.ttest_rel(folds.linear, folds.other)
    assert found.difference == pytest.approx(folds.linear.mean() - folds.other.mean())
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.corrected_p_value == pytest.approx(2 * stats.t.sf(abs(expected.statistic) / 2.5**0.5, 2))
    assert paired_test(np.zeros(5)) == (1, 1)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"model": "forest"}, "'seurat'"),
        ({"remedies": ["more"]}, "Choose from 'none'"),
        ({"remedies": "focal"}, "cannot take"),
        ({"against": "linear"}, "Both models"),
        ({"folds": 1}, "folds is 1"),
        ({"folds": 40}, "two types of at least 80"),
        ({"subsample_to": 0.5}, "whole number"),
        ({"label": "kind"}, "no column 'kind'"),
        ({"options": {"epochs": 1}}, "no option 'epochs'"),
    ],
)
def test_bad_choices_are_explained(choices, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.study_classifier(CELLS, **{"label": "type", **choices})


def test_missing_r_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(schilda.SchildaError, match="Install R"):
        schilda.study_classifier(CELLS, label="type", against="seurat")


@pytest.fixture
def rscript(tmp_path, monkeypatch):
    """Put a shell script in the place of R."""

    def install(commands):
        (tmp_path / "Rscript").write_text(f"#!/bin/sh\n{commands}\n")
        (tmp_path / "Rscript").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")

    return install


def test_a_failure_of_r_is_given_in_its_words(rscript):
    rscript("echo no anchors >&2; exit 1")
    with pytest.raises(schilda.SchildaError, match=r"R said: no anchors$"):
        transfer_labels(VALUES, LABELS, Training(4), VALUES)


def test_an_interrupt_ends_r(rscript, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    rscript("exec tail -f /dev/null")
    monkeypatch.setattr(progress, "pulse", interrupt)
    with pytest.raises(KeyboardInterrupt):
        transfer_labels(VALUES, LABELS, Training(4), VALUES)


def test_a_model_adapts_to_a_bounded_sample_and_scores_every_cell(monkeypatch):
    monkeypatch.setattr(trials, "SAMPLED_CELLS", 50)
    cells, labels = logged(CELLS), np.repeat(range(5), list(SIZES.values()))
    found = trials.Contender("linear").learner()(cells, labels, Training(5), cells)
    sample = cells[np.linspace(0, 189, 50).astype(int)]
    expected = Linear.fit(cells, labels, Training(5)).scorer(
        Query(sample, np.ones(120, bool), np.zeros(120, bool))
    )(cells)
    np.testing.assert_allclose(np.column_stack(found), np.column_stack(expected), atol=1e-5)


def test_two_types_are_studied_without_novelty(caplog):
    study = schilda.study_classifier(typed_cells({"a": 40, "b": 40}), label="type", remedies="none", folds=0)
    assert "Novelty is not measured" in caplog.text
    assert study.summary.columns.tolist() == ["model", "remedy", "accuracy", "macro_f1"]
    with pytest.raises(schilda.InputError, match="no plot 'thresholds'"):
        schilda.plot_study(study, "thresholds")


def test_a_study_without_novelty_removes_an_earlier_ones_curve(tmp_path, monkeypatch):
    monkeypatch.setattr("schilda.report.study_plots.PLOTS", {})
    (tmp_path / "thresholds.png").touch()
    plain = schilda.study_classifier(CELLS, label="type", remedies=["none"], folds=0, novelty=False)
    schilda.write_study(plain, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {f"{name}.csv" for name in TABLES}


def test_the_f1_plot_shows_the_test_split_rarest_first(study):
    drawn = schilda.plot_study(study).axes[0].images[0].get_array()
    expected = study.per_type.query("split == 'test' and remedy == 'smote'").sort_values("cells").f1
    np.testing.assert_allclose(drawn[1], expected)


def test_the_command_writes_tables_and_plots_and_spares_a_used_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CELLS.copy().write_h5ad("cells.h5ad")
    line = "schilda classifier study cells.h5ad --label type --remedy weights --folds 2 -o out"
    monkeypatch.setattr(sys, "argv", shlex.split(line))
    with pytest.raises(SystemExit, match=r"^0$"):
        main()
    assert "macro_f1" in capsys.readouterr().out
    assert {path.stem for path in tmp_path.glob("out/*.csv")} == set(TABLES)
    assert {path.stem for path in tmp_path.glob("out/*.png")} == {
        "confusion",
        "f1",
        "correlation",
        "thresholds",
    }
    assert "'=b $^$" in pd.read_csv("out/per_type.csv").cell_type.tolist()
    with pytest.raises(SystemExit, match="--overwrite"):
        main()
