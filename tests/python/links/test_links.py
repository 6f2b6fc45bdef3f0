import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from scipy.stats import rankdata
from typer.testing import CliRunner

import schilda
from schilda import InputError, load_link_model, split_triples, train_link_model
from schilda.cli import app
from schilda.links import features, network, sampling
from schilda.links.archive import FORMAT
from schilda.links.triples import Triples
from tests.python.support.link_samples import frame, planted
from tests.python.support.release_samples import TINY, write_release

FORMATS = Path(__file__).parents[1] / "formats"
TRAIN, VALID, TEST = split_triples(planted(), relations="REGULATES")


@pytest.fixture(scope="module")
def model():
    return train_link_model(TRAIN, valid=VALID, relations="REGULATES")


def tuples(*tables):
    return {tuple(row) for table in tables for row in table.to_numpy()}


def facts(table):
    return {(relation, frozenset([h.split(":")[1], t.split(":")[1]])) for h, relation, t in tuples(table)}


@pytest.mark.parametrize("seed", range(4))
def test_splits_part_the_triples_and_keep_twins_together(seed):
    train, valid, test = split_triples(planted(seed), share=0.2, seed=seed)
    assert tuples(train, valid, test) == tuples(planted(seed))
    assert len(facts(train)) + len(facts(valid)) + len(facts(test)) == len(facts(planted(seed)))
    assert min(len(valid), len(test)) > 40
    assert {*planted(seed)["head"], *planted(seed)["tail"]} == {*train["head"], *train["tail"]}


def test_the_planted_families_are_found(model):
    figures = model.evaluate(TEST).set_index(["subset", "side"])
    # Chance is about 0.15 for tails and 0.06 for heads.
    assert figures.mrr["twin-free", "tail"] > 0.55
    assert figures.mrr["twin-free", "head"] > 0.25


@pytest.mark.parametrize("typed", [False, True])
def test_ranks_are_scipys_among_unknown_entities(typed):
    model, true = load_link_model(FORMATS / "rotate-1.links"), tuples(TRAIN, VALID, TEST)
    ranks = model.ranks(TEST, known=pd.concat([TRAIN, VALID]), typed=typed)
    assert len(ranks) == len(TEST)
    for head, relation, tail, head_rank, tail_rank, _ in ranks.to_numpy():
        heads, tails = model.score_heads(relation, tail), model.score_tails(head, relation)
        rivals = [e for e in heads.index if (e, relation, tail) not in true and (not typed or e[0] == "F")]
        assert head_rank == rankdata(-heads[[head, *rivals]])[0]
        rivals = [e for e in tails.index if (head, relation, e) not in true and (not typed or e[0] == "L")]
        assert tail_rank == rankdata(-tails[[tail, *rivals]])[0]


def test_ties_share_a_rank_and_twins_are_told_apart():
    model = train_link_model(frame("F:a R L2:x", "F:b R L3:x", "F:c R L3:y", "F:d R L3:z"))
    figures = model.evaluate(frame("F:a R L3:x", "F:b R L3:y")).set_index(["subset", "side"])
    assert figures.triples["all", "both"] == 2
    assert figures.loc["twin-free", "tail"][["triples", "mrr", "hits_1", "hits_3"]].tolist() == [1, 0.5, 0, 1]


def test_ridges_match_one_regression_per_column_and_row():
    edges = (np.random.default_rng(0).random((9, 5)) < 0.4).astype(np.float32)

    def regressed(matrix):
        columns = []
        for column in range(matrix.shape[1]):
            rest = np.delete(matrix, column, axis=1)
            gram = rest.T @ rest + features.RIDGE_PENALTIES[0] * np.eye(rest.shape[1])
            columns.append(rest @ np.linalg.solve(gram, rest.T @ matrix[:, column]))
        return np.column_stack(columns)

    products = features._ridges(features.sparse.csr_array(edges))
    for (left, right), expected in zip(products, [regressed(edges), regressed(edges.T).T], strict=False):
        np.testing.assert_allclose((left @ right.T)[edges == 0], expected[edges == 0], atol=1e-5)


def test_columns_are_alike_by_their_rows_centred_names():
    random = np.random.default_rng(0)
    edges, names = (random.random((30, 5)) < 0.4).astype(np.float32), random.random((30, 8), np.float32)
    _, (left, right) = features._like_columns(sparse.csr_array(edges), np.arange(5), sparse.csr_array(names))
    means = [names[column > 0].mean(axis=0) - names.mean(axis=0) for column in edges.T]
    cosines = 1 - cdist(means, means, "cosine") - np.eye(5)
    expected = edges @ cosines / np.maximum(edges.sum(axis=1, keepdims=True), 1)
    np.testing.assert_allclose(10 * left @ right.T, expected, atol=1e-3)


def test_the_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    batch = sampling.TrainingSet(
        random.normal(size=(3, 6, 4)), np.eye(3, 6, dtype=bool), random.random((3, 6))
    )
    fitted = network.Network(*(random.normal(size=shape) for shape in (4, (4, 2), 2, 2)))

    def loss():
        return -log_softmax(fitted(batch.features) + batch.offsets, axis=1)[batch.hidden].sum()

    for part, slope in zip(fitted, network.gradient(fitted, batch), strict=True):
        for at in np.ndindex(part.shape):
            before = loss()
            part[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(slope[at], abs=1e-3)


def test_folds_hide_an_edge_with_its_reverse():
    triples = Triples.of(planted())
    folds = list(
        sampling.folds(triples, triples.vocabulary.relation("INTERACTS_WITH"), np.random.default_rng(0))
    )
    assert sum(len(hidden) for _, hidden in folds) == 6 * 12
    for shown, hidden in folds:
        assert not facts(shown.table()) & facts(shown.with_rows(hidden).table())


def test_the_order_of_rows_changes_nothing(model):
    again = train_link_model(TRAIN[::-1], valid=VALID, relations="REGULATES")
    assert again.score_tails("FACTOR:f1", "REGULATES").equals(model.score_tails("FACTOR:f1", "REGULATES"))


def test_hypotheses_are_new_and_their_paths_are_real(model):
    true = tuples(TRAIN, VALID)
    found = model.predict("REGULATES", tail="L3:cell2b", top=500)
    known = {head for head, _, tail in true if tail == "L3:cell2b"}
    assert set(found["head"]) == {f"FACTOR:f{number}" for number in range(90)} - known
    assert found.score.is_monotonic_decreasing
    assert set(found.status) == {"hypothesis"}
    for path in found.paths[0].split("; "):
        stops = path.split()
        assert (stops[0], stops[-1]) == (found["head"][0], "L3:cell2b")
        for start, step, end in zip(stops[::2], stops[1::2], stops[2::2], strict=False):
            assert (start, step.strip("<->"), end)[:: -1 if step[0] == "<" else 1] in true


def test_a_known_edges_twin_is_no_hypothesis():
    model = train_link_model(frame("F:a_ko R L2:x", "F:b R L3:x", "F:a_oe R L3:y"))
    assert list(model.predict("R", tail="L3:x")["head"]) == ["F:a_oe"]
    found = model.predict("R", head="F:a_ko")
    assert list(found.paths) == ["F:a_ko ~named like~ F:a_oe -R-> L3:y"]


def test_a_saved_model_scores_the_same(model, tmp_path):
    model.save(tmp_path / "m.links")
    loaded = load_link_model(tmp_path / "m.links")
    assert loaded.predict("REGULATES", tail="L3:cell0a").equals(model.predict("REGULATES", tail="L3:cell0a"))


@pytest.mark.parametrize(("name", "version"), [("ranker", 1), ("rotate", 1), ("ranker", 2)])
def test_each_format_scores_as_when_it_was_written(name, version, tmp_path):
    load_link_model(FORMATS / f"{name}-{version}.links").save(tmp_path / "again.links")
    scores = load_link_model(tmp_path / "again.links").score_tails("FACTOR:f1", "REGULATES")
    written = json.loads((FORMATS / f"links-{version}.json").read_text())[name]
    assert scores[list(written)].to_dict() == pytest.approx(written, abs=1e-3)


def test_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "m.links"
    path.write_bytes((FORMATS / "ranker-1.links").read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        load_link_model(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "schilda link model", "format_version": 3}))
    with pytest.raises(InputError, match="Upgrade"):
        load_link_model(path)


def test_a_model_with_too_few_rotations_is_refused(tmp_path):
    with FORMAT.reading(FORMATS / "rotate-1.links", "") as (manifest, arrays):
        FORMAT.write(tmp_path / "m.links", manifest, arrays | {"phases": arrays["phases"][:-1]})
    with pytest.raises(InputError, match=r"damaged.*rotations"):
        load_link_model(tmp_path / "m.links")


def test_one_name_can_be_left_out_of_a_prediction(model):
    best, second = model.predict("REGULATES", tail="L3:cell0a", top=2)["head"]
    assert model.predict("REGULATES", tail="L3:cell0a", without=best)["head"][0] == second


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.score_heads("REGULATES", "Cell0b"), "Did you mean 'L3:cell0b'"),
        (lambda model: model.score_heads("regulates", "L3:cell0b"), "Choose from"),
        (lambda model: model.score_heads("MARKER_OF", "L3:cell0b"), "not trained"),
        (lambda model: model.predict("REGULATES", head="L3:cell0b"), "Swap head and tail"),
        (lambda model: model.predict("REGULATES"), "exactly one"),
        (lambda model: model.evaluate(TRAIN), "are training triples"),
        (lambda _: train_link_model(TRAIN[:0]), "no rows"),
        (lambda _: train_link_model(TRAIN.drop(columns="tail")), "named 'tail'"),
        (lambda _: train_link_model(TRAIN.assign(head=None)), "lacks a head"),
        (lambda _: train_link_model(TRAIN, model="transe"), "'ranker', 'rotate'"),
        (lambda _: train_link_model(TRAIN, epochs=3), "no setting 'epochs'"),
        (lambda _: train_link_model(TRAIN, model="rotate", epochs=0), "whole number"),
    ],
)
def test_bad_input_is_explained(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model)


def test_unseen_test_triples_are_a_counted_skip(model, caplog):
    assert len(model.ranks(pd.concat([TEST, frame("FACTOR:new REGULATES L3:cell0a")]))) == len(TEST)
    assert "1 name something that training lacks" in caplog.text


def test_missing_pytorch_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "schilda.links.rotate_training", None)
    with pytest.raises(schilda.SchildaError, match=r"pip install torch$"):
        train_link_model(TRAIN, model="rotate")


def test_the_commands_train_evaluate_and_predict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted().to_csv("all.txt", sep="\t", header=False, index=False)
    planted().to_csv("all.csv", index=False)
    Path("bad.txt").write_text("a\tR\tb\na\tR\n")

    def run(command):
        return CliRunner().invoke(app, ["links", *command.split()], catch_exceptions=False).stdout

    assert f"{len(planted())} triples" in run("train all.txt --relation MARKER_OF -o m.links")
    assert "Hypothesis 1: GENE:g3" in run("predict m.links --relation MARKER_OF --tail L3:cell3a")
    run("evaluate all.csv --relation MARKER_OF --seeds 2 --typed -o figures.csv")
    figures = pd.read_csv("figures.csv")
    assert set(zip(figures.relation, figures.seeds, strict=True)) == {("MARKER_OF", 2)}
    with pytest.raises(InputError, match=r"Line 2 of bad\.txt"):
        run("train bad.txt -o m.links")


def test_predicted_regulators_are_those_not_reported(tmp_path):
    graph = schilda.import_neurocellkg(write_release(tmp_path / "release"), graph=TINY)
    everything = set(graph.table("factors").to_pandas()["name"])
    for scope in ("exact", "all"):
        found = schilda.regulators("T cell", scope=scope, predicted=5)
        assert set(found.factor) == everything - set(schilda.regulators("T cell", scope=scope).factor)
        assert set(zip(found.cl_id, found.status, strict=True)) == {("CL:0000084", "hypothesis")}
    with pytest.raises(InputError, match="predicted is -1"):
        schilda.regulators("T cell", predicted=-1)
