import io
import json
import logging
import zipfile
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from typer.testing import CliRunner

import schilda
from schilda.api import classifier as api
from schilda.classifier import novel_groups
from schilda.cli import app
from schilda.errors import InputError
from schilda.stats import blocks

PANCREAS = Path(schilda.__file__).parent / "data" / "pancreas.h5ad"
FORMAT_1 = Path(__file__).parents[1] / "formats" / "classifier-1.npz"
ALPHA, BETA, ACINAR = "pancreatic A cell", "type B pancreatic cell", "pancreatic acinar cell"


@pytest.fixture(scope="module")
def pancreas():
    return ad.read_h5ad(PANCREAS)


@pytest.fixture(scope="module")
def reference(pancreas):
    return pancreas[::2].copy()


@pytest.fixture(scope="module")
def query(pancreas):
    return pancreas[1::2].copy()


@pytest.fixture(scope="module")
def classifier(reference):
    return schilda.train_classifier(reference, label="cell_type")


@pytest.fixture(scope="module")
def found(classifier, query):
    return classifier.predict(query)


def accuracy(table, cells):
    return np.mean(table.cell_type.astype(str) == cells.obs.cell_type.astype(str))


def with_values(cells, values):
    return ad.AnnData(values, cells.obs, cells.var)


def test_held_out_cells_get_their_published_labels(found, query):
    assert list(found.index) == list(query.obs_names)
    assert accuracy(found, query) > 0.93
    assert found.confidence.mean() == pytest.approx(accuracy(found, query), abs=0.06)
    assert found.novel.dtype == bool
    assert found.novel.mean() < 0.15


@pytest.mark.parametrize(("total", "log"), [(1e4, np.log), (1e6, np.log2)])
def test_logs_of_any_total_and_base_match_counts(classifier, query, found, total, log):
    counts = query.X.toarray().astype(float)
    logs = with_values(query, log(1 + counts / counts.sum(axis=1, keepdims=True) * total))
    pd.testing.assert_frame_equal(classifier.predict(logs)[found.columns[:2]], found.iloc[:, :2], atol=1e-3)


def test_a_file_in_small_blocks_matches_memory(classifier, query, found, tmp_path, monkeypatch):
    with_values(query, sparse.csc_matrix(query.X)).write_h5ad(tmp_path / "query.h5ad")
    monkeypatch.setattr(blocks, "BLOCK_AREA", 40 * query.n_vars)
    pd.testing.assert_frame_equal(classifier.predict(tmp_path / "query.h5ad"), found, check_index_type=False)


def test_the_cells_are_not_changed(reference):
    cells = with_values(reference, reference.X.astype(np.float32))
    before = cells.copy()
    schilda.train_classifier(cells, label="cell_type").predict(cells, groupby="cluster")
    assert (cells.X != before.X).nnz == 0
    pd.testing.assert_frame_equal(cells.obs, before.obs)


@pytest.mark.parametrize("naming", ["ensembl", "mouse"])
def test_shuffled_genes_match_by_id_and_ortholog(classifier, query, naming):
    graph = schilda.load_graph()
    genes = graph.genes
    known = genes.resolve(list(query.var_names), "human")
    if naming == "mouse":
        known = genes.in_species(known, "mouse")
        names = pd.Series(genes.symbols(known[known >= 0]))
    else:
        others = graph.table("gene_names").to_pandas()
        ids = others[others.name.str.startswith("ENSG")].groupby("gene", observed=True).name.first()
        names = ids.reindex(genes.ids.take(known[known >= 0]).to_pylist()).reset_index(drop=True)
    names = names.dropna().drop_duplicates().sample(frac=1, random_state=0)
    renamed = query[:, np.flatnonzero(known >= 0)[names.index]].copy()
    renamed.var_names = names.tolist()
    assert accuracy(classifier.predict(renamed), query) > 0.9


def test_shallow_cells_and_missing_genes_keep_their_labels(classifier, query):
    shallow = query.X.copy()
    shallow.data = np.random.default_rng(0).binomial(shallow.data.astype(int), 0.2)
    assert accuracy(classifier.predict(with_values(query, shallow)), query) > 0.85
    assert accuracy(classifier.predict(query[:, np.arange(query.n_vars) % 4 > 0]), query) > 0.85


@pytest.mark.parametrize("count", [1, 16])
def test_a_query_of_one_type_keeps_its_label(classifier, query, count):
    table = classifier.predict(query[query.obs.cell_type == BETA][:count])
    assert set(table.cell_type) == {BETA}
    assert table.novel.mean() < 0.2


def test_an_empty_cell_has_no_confidence(classifier, query):
    counts = query.X.toarray()
    counts[0] = 0
    assert classifier.predict(with_values(query, counts)).confidence.iloc[0] == pytest.approx(1 / 9)


@pytest.mark.parametrize(("hidden", "term"), [(ALPHA, "CL:0000171"), (ACINAR, "CL:0002064")])
def test_a_hidden_type_is_flagged_and_named(pancreas, reference, hidden, term):
    lacking = schilda.train_classifier(reference[reference.obs.cell_type != hidden], label="cell_type")
    table = lacking.predict(pancreas, name_novel=True, tissue="pancreas")
    is_hidden = pancreas.obs.cell_type == hidden
    assert table.novel[is_hidden].mean() > 0.7
    assert table.novel[~is_hidden].mean() < 0.15
    assert table.novel_cl_id[is_hidden].mode().tolist() == [term]
    assert table.novel_group[~table.novel].isna().all()


@pytest.mark.parametrize("hidden", [ALPHA, BETA, ACINAR])
def test_a_query_of_one_unknown_type_is_flagged_and_unsure(reference, query, hidden):
    lacking = schilda.train_classifier(reference[reference.obs.cell_type != hidden], label="cell_type")
    table = lacking.predict(query[query.obs.cell_type == hidden])
    assert table.novel.mean() > 0.8
    assert table.confidence[table.novel].max() < 0.5


def test_a_lone_novel_group_is_named_by_its_genes(pancreas, reference, monkeypatch):
    monkeypatch.setattr(novel_groups, "WIDEST_GROUP", 2)
    lacking = schilda.train_classifier(reference[reference.obs.cell_type != ACINAR], label="cell_type")
    monkeypatch.setattr(api, "NOVEL_ABOVE", -1)
    acinar = pancreas[pancreas.obs.cell_type == ACINAR]
    table = lacking.predict(acinar, name_novel=True, tissue="pancreas")
    assert set(table.novel_group) == {"novel 1"}
    assert set(table.novel_cell_type) == {ACINAR}


def test_shallow_cells_of_one_known_type_are_not_novel(classifier, query):
    beta = query[query.obs.cell_type == BETA]
    shallow = beta.X.copy()
    shallow.data = np.random.default_rng(0).binomial(shallow.data.astype(int), 0.1)
    assert classifier.predict(with_values(beta, shallow)).novel.mean() < 0.2


def test_too_few_novel_cells_leave_the_names_empty(classifier, query):
    assert classifier.predict(query[:8], name_novel=True).novel_cell_type.isna().all()


def test_clusters_vote_and_loose_cells_keep_their_own(classifier, query, found):
    cells = query.copy()
    strays = np.flatnonzero(found.cell_type == ALPHA)[:2]
    cells.obs["group"] = found.cell_type.astype(object)
    cells.obs.loc[cells.obs_names[strays], "group"] = [BETA, None]
    table = classifier.predict(cells, groupby="group")
    assert table.cell_type.iloc[strays].tolist() == [BETA, ALPHA]
    assert table.own_cell_type.tolist() == found.cell_type.tolist()


def test_disagreement_follows_the_ontology(classifier, query, found):
    labels = pd.Series(None, query.obs_names, object)
    alphas = found.index[found.cell_type == ALPHA][:4]
    labels[alphas] = [ALPHA, "endocrine cell", "B cell", "zzz"]
    disagrees = classifier.predict(query, against=labels[::-1]).disagrees
    assert disagrees[alphas].tolist() == [False, False, True, pd.NA]
    assert disagrees.drop(alphas).isna().all()


def test_unlabelled_cells_and_tiny_types_are_reported(reference, query, caplog):
    cells = reference.copy()
    labels = cells.obs.cell_type.astype(object)
    labels[labels.index[labels == ACINAR][1:]] = None
    labels[labels == BETA] = "Unknown"
    cells.obs["cell_type"] = labels
    with caplog.at_level(logging.INFO, "schilda"):
        classifier = schilda.train_classifier(cells, label="cell_type")
    assert classifier.provenance["cells"][ACINAR] == 1
    assert classifier.provenance["unlabelled"] == (labels.isna() | (labels == "Unknown")).sum()
    assert "Unknown" not in classifier.types
    assert ACINAR in caplog.text
    assert np.mean(classifier.predict(query).cell_type[query.obs.cell_type == ACINAR] == ACINAR) > 0.5


def test_bad_references_and_options_are_refused(reference):
    with pytest.raises(InputError, match="only one type"):
        schilda.train_classifier(reference[reference.obs.cell_type == BETA], label="cell_type")
    with pytest.raises(InputError, match="scaled values"):
        schilda.train_classifier(with_values(reference, reference.X.toarray() - 0.5), label="cell_type")
    with pytest.raises(InputError, match="Set label to one of 'cluster'"):
        schilda.train_classifier(reference, label="kind")
    for option in ({"model": "forest"}, {"focal": 2}, {"epochs": 3}, {"seed": -1}):
        with pytest.raises(InputError, match=next(iter(option))):
            schilda.train_classifier(reference, label="cell_type", **option)


def test_bad_queries_are_refused(classifier, query):
    with pytest.raises(InputError, match="share only 12 genes"):
        classifier.predict(query[:, :12])
    with pytest.raises(InputError, match="scaled values"):
        classifier.predict(with_values(query, query.X.toarray() - 0.5))
    padded = query.X.toarray() * (np.arange(query.n_vars) < 60)
    assert classifier.predict(with_values(query, padded)).confidence.max() < 0.5


def test_a_saved_classifier_gives_the_same_labels(classifier, query, found, tmp_path):
    classifier.save(tmp_path / "model.npz")
    loaded = schilda.load_classifier(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(loaded.predict(query), found)
    assert loaded.provenance == classifier.provenance
    assert loaded.genes == list(query.var_names)


@pytest.mark.parametrize("name", ["classifier-1.npz", "classifier-2.npz"])
def test_each_format_still_loads(query, name):
    assert accuracy(schilda.load_classifier(FORMAT_1.with_name(name)).predict(query), query) > 0.9


@pytest.mark.parametrize("cut", [False, True])
def test_a_panel_is_labelled_from_a_whole_reference_or_a_cut_one(reference, query, cut):
    panel = (
        schilda.find_markers(reference, groupby="cell_type", only_pos=True)
        .groupby("cluster", observed=True)
        .head(6)
        .gene.unique()
    )
    trained = schilda.train_classifier(reference[:, panel] if cut else reference, label="cell_type")
    assert accuracy(trained.predict(query[:, panel]), query) > 0.88


def test_a_known_type_in_a_new_state_is_not_novel(pancreas):
    induced = [
        "ISG15",
        "ISG20",
        "IFIT1",
        "IFIT2",
        "IFIT3",
        "MX1",
        "OAS1",
        "RSAD2",
        "CXCL10",
        "CXCL11",
        "CCL8",
        "IDO1",
    ]
    cells = pancreas[:, ~pancreas.var_names.isin(induced)]
    counts, names = cells.X.toarray(), pd.DataFrame(index=[*cells.var_names, *induced])
    rates = np.outer(counts.sum(axis=1) * (np.arange(len(counts)) % 4 == 1), np.full(len(induced), 0.02))
    cells = ad.AnnData(np.hstack([counts, np.random.default_rng(0).poisson(rates)]), cells.obs, names)
    table = schilda.train_classifier(cells[::2], label="cell_type").predict(cells[1::2])
    assert table.novel[::2].mean() < 0.1
    assert accuracy(table, cells[1::2]) > 0.93


def rewritten(path, name, change):
    with zipfile.ZipFile(FORMAT_1) as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return path


def test_damaged_newer_and_pickled_files_are_refused(tmp_path):
    path, whole = tmp_path / "model.npz", FORMAT_1.read_bytes()
    half = len(whole) // 2
    for content in (b"", whole[:half], whole[:half] + bytes(50) + whole[half + 50 :]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            schilda.load_classifier(path)
    objects = io.BytesIO()
    np.save(objects, np.array([{}], object))
    with pytest.raises(InputError, match="allow_pickle"):
        schilda.load_classifier(rewritten(path, "shares.npy", lambda _: objects.getvalue()))
    rewritten(path, "manifest.json", lambda text: json.dumps(json.loads(text) | {"format_version": 3}))
    with pytest.raises(InputError, match="Upgrade schilda"):
        schilda.load_classifier(path)
    with pytest.raises(InputError, match="no file"):
        schilda.load_classifier(tmp_path / "absent.npz")


def test_the_commands_match_python(reference, query, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reference.write_h5ad("reference.h5ad")
    query.write_h5ad("query.h5ad")
    for command in (
        "train reference.h5ad --label cell_type -o model.npz",
        "predict model.npz query.h5ad --name-novel --against cell_type -o labels.csv",
    ):
        run = CliRunner().invoke(app, ["classifier", *command.split()], catch_exceptions=False)
        assert run.exit_code == 0
    written = pd.read_csv("labels.csv", index_col="cell")
    assert written.cell_type.to_dict() == found.cell_type.to_dict()
    assert written.disagrees.tolist() == (found.cell_type.astype(str) != query.obs.cell_type).tolist()
