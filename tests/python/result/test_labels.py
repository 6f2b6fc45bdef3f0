import anndata
import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv, to_rgb
from typer.testing import CliRunner

import schilda
from schilda.cli import app
from schilda.result.labels import LONGEST_LABEL, with_labels
from schilda.result.short_names import short_name, terms_called
from tests.python.support.textbook import FORMATS, MARKERS, blood_cells

ONTOLOGY = schilda.load_graph().cell_types


def row(cluster, name, state=None, second=None, **more):
    term = ONTOLOGY.find(name)
    lineage = schilda.load_graph().lineage[term]
    return {
        "cluster": cluster,
        "cell_type": ONTOLOGY.names[term],
        "cl_id": ONTOLOGY.ids[term],
        "lineage": ONTOLOGY.names[lineage],
        "lineage_cl_id": ONTOLOGY.ids[lineage],
        "second_cell_type": second,
        "second_cl_id": second and ONTOLOGY.ids[ONTOLOGY.find(second)],
        "state": state,
        "n_cells": 10,
    } | more


def labels(*rows):
    found = with_labels(list(rows), ONTOLOGY, lambda names: [["Gm123", "Pomc", "Agrp"]] * len(names))
    return [each["label"] for each in found]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("CL:0000895", "CD4 naive T"),
        ("CL:0000169", "Beta"),
        ("CL:0002063", "AT2"),
        ("CL:0002038", "Tfh"),
    ],
)
def test_short_names_are_the_fields(term, expected):
    assert short_name(ONTOLOGY.index[term], ONTOLOGY) == expected


def test_every_term_has_a_short_name_and_those_with_written_markers_a_listed_one():
    names = [short_name(term, ONTOLOGY) for term in range(len(ONTOLOGY))]
    assert max(map(len, names)) <= LONGEST_LABEL
    written = schilda.load_graph().table("marker_of", ["cell_type"], "schilda")["cell_type"]
    terms = set(ONTOLOGY.positions(written).tolist())
    assert [ONTOLOGY.names[term] for term in terms if term not in terms_called(names[term], ONTOLOGY)] == []


def test_namesakes_differ_by_state_then_gene_then_cluster():
    assert labels(row("a", "neuron"), row("b", "neuron", "stressed; interferon response")) == [
        "Neuron",
        "Neuron (IFN)",
    ]
    assert labels(*(row(name, "neuron") for name in "abc")) == [
        "Neuron (Pomc)",
        "Neuron (Agrp)",
        "Neuron (c)",
    ]


def test_mixtures_doublets_and_tumours_say_what_they_are():
    ductal = {"resembles": "pancreatic ductal cell", "resembles_cl_id": "CL:0002079"}
    alveolar = {"resembles": "pulmonary alveolar type 2 cell", "resembles_cl_id": "CL:0002063"}
    assert labels(
        row("a", "T cell", second="B cell"),
        row("b", "T cell", "doublet", second="B cell"),
        row("c", "malignant cell", **ductal),
        row("d", "malignant cell", "cycling", **ductal),
        row("e", "malignant cell", **alveolar),
    ) == [
        "T cell + B cell",
        "Doublet (T cell + B cell)",
        "Malignant (ductal)",
        "Malignant (ductal, cycling)",
        "Malignant (AT2)",
    ]


@pytest.mark.parametrize("seed", range(5))
def test_any_labels_are_distinct_with_each_lineage_together(seed):
    random = np.random.default_rng(seed)
    terms = random.choice(random.choice(np.flatnonzero(schilda.load_graph().notes.usage), 15), 40)
    states = random.choice([None, None, "cycling"], 40)
    rows = [row(str(at), ONTOLOGY.ids[term], states[at]) for at, term in enumerate(terms)]
    found = sorted(
        with_labels(rows, ONTOLOGY, lambda names: [[]] * len(names)), key=lambda each: each["label_order"]
    )
    assert len({each["label"] for each in found}) == len({each["colour"] for each in found}) == 40
    lineages = np.array([each["lineage"] for each in found])
    assert np.count_nonzero(lineages[1:] != lineages[:-1]) == len(set(lineages)) - 1


def test_subtypes_are_nearer_in_hue_than_lineages():
    names = ["memory B cell", "fibroblast", "naive B cell", "hepatocyte"]
    found = with_labels([row(name, name) for name in names], ONTOLOGY, list)
    hues = np.exp(2j * np.pi * rgb_to_hsv([to_rgb(each["colour"]) for each in found])[:, 0])
    assert abs(hues[0] - hues[2]) < min(abs(hues[0] - hues[1]), abs(hues[0] - hues[3])) / 2


def test_the_gene_in_a_label_is_the_one_that_the_namesake_lacks():
    cells = blood_cells(size=40)
    cells.obs.loc[cells.obs_names[:20], "cluster"] = "T2"
    cells.X = cells.X.toarray()
    cells.X[:20, cells.var_names.get_loc("IL7R")] = 0
    assert schilda.annotate(cells, groupby="cluster").row("T")["label_gene"] == "IL7R"
    lists = {"a": [*MARKERS["B"], "CD83"], "b": [*MARKERS["B"], "CD69"]}
    assert schilda.annotate(lists).table.label_gene.tolist() == ["CD83", "CD69"]


def test_cells_get_ordered_labels_and_scanpys_colours_from_the_command_too(tmp_path):
    blood_cells().write_h5ad(source := tmp_path / "in.h5ad")
    CliRunner().invoke(
        app, ["annotate", str(source), "--groupby", "cluster", "-o", str(tmp_path / "out.h5ad")]
    )
    cells = anndata.read_h5ad(tmp_path / "out.h5ad")
    for change in (
        schilda.results,
        lambda x: schilda.correct(x, {"T": "memory B cell", "B": "memory B cell"}),
    ):
        table = change(cells).table.sort_values("label_order")
        assert cells.obs.hilda_label.cat.categories.tolist() == table.label.tolist()
        assert list(cells.uns["hilda_label_colors"]) == table.colour.tolist()
    assert cells.obs.hilda_short_name.value_counts()["Memory B"] == 40
    schilda.roll_up(cells)
    assert cells.obs.hilda_coarse_short_name.cat.categories.tolist() == ["Monocyte", "B cell"]
    assert len(cells.uns["hilda_coarse_short_name_colors"]) == 2


def test_the_users_own_colours_stay():
    cells = blood_cells()
    schilda.annotate(cells, groupby="cluster")
    cells.uns["hilda_label_colors"] = ["red", "green", "blue"]
    schilda.roll_up(cells)
    assert cells.uns["hilda_label_colors"] == ["red", "green", "blue"]


def test_cells_of_format_1_gain_the_new_columns():
    cells = anndata.read_h5ad(FORMATS / "annotated-1.h5ad")
    assert schilda.results(cells).row("B")["label"] == "B cell"
    schilda.correct(cells, {"T": "Treg"})
    assert cells.obs.hilda_label.cat.categories.tolist()[1:] == ["B cell", "Treg"]
