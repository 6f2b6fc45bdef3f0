"""Zebrafish have marker lists, genes and cell types of their own, which no other species sees."""

import anndata
import numpy as np
import pandas as pd
import pytest

import schilda

LISTS = {
    "hatching gland cell": "he1.1 he1.2 ctslb cd63 klf17 xbp1",
    "xanthophore cell": "gch2 aox5 pax7b bscl2l xdh uraha",
    "peridermal cell": "krt4 cyt1 cyt1l krt5 krt17 cldne",
    "notochordal cell": "col8a1a col9a2 ntd5 cmn shha loxl5b",
}


def labels(lists, **options):
    return schilda.annotate({name: genes.split() for name, genes in lists.items()}, **options).table


def test_types_and_genes_that_mammals_lack_are_recognised():
    table = labels(LISTS, tissue="24 hpf embryo")
    assert table.cell_type.tolist() == list(LISTS)
    assert "he1.1" in table.supporting_genes[0]


def test_a_former_symbol_is_the_same_gene():
    genes = schilda.load_graph().for_species("zebrafish").genes
    assert genes.symbols(genes.resolve(["he1a", "he1.1", "ntla"], "zebrafish")) == ["ASTL", "ASTL", "TBXT"]


def test_cells_are_labelled_too():
    rng, genes = np.random.default_rng(0), " ".join(LISTS.values()).split()
    types = np.repeat(np.arange(len(LISTS)), 40)
    counts = rng.poisson(0.1 + 8 * (types[:, None] == np.arange(len(genes)) // 6))
    cells = anndata.AnnData(
        counts.astype(np.float32), {"cluster": pd.Categorical(types)}, pd.DataFrame(index=genes)
    )
    result = schilda.annotate(cells, groupby="cluster", species="zebrafish", tissue="embryo")
    assert result.table.cell_type.tolist() == list(LISTS)


@pytest.mark.parametrize("species", ["human", "mouse"])
def test_other_species_are_labelled_as_without_them(species):
    lists = {"0": "KRT4 KRT13 KRT5 SPRR3", "1": "GCH1 XDH PAX7 MYF5", "2": "PMEL DCT TYRP1"}
    without = labels(lists, species=species, graph=schilda.load_graph(without="zebrafish"))
    pd.testing.assert_frame_equal(labels(lists, species=species), without)


def test_a_saved_graph_keeps_them(tmp_path):
    schilda.load_graph().save(tmp_path / "graph")
    found = schilda.load_graph(tmp_path / "graph").query("markers", "xanthophore cell", species="zebrafish")
    assert {"gch2", "XDH"} <= set(found.gene)


def test_genes_that_only_fish_have_are_not_reported_as_unknown(caplog):
    with caplog.at_level("INFO", logger="schilda"):
        table = labels({"0": LISTS["xanthophore cell"]}, species="zebrafish")
    assert "did not resolve" not in caplog.text
    assert table.cell_type[0] == "xanthophore cell"
