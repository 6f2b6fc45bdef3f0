"""Tables as labs keep them. Each is read from memory, from text and from a workbook, and all must agree."""

import ast
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from schilda.cli import app
from schilda.errors import InputError, messages_for
from schilda.io.markers.gene_sets import read_cell_type_markers
from schilda.io.markers.marker_tables import read_markers
from tests.python.support.marker_samples import PLANTED, every_gene, grid, saved, seurat_table, workbook

LISTS = pd.DataFrame(
    [(name, gene) for name in PLANTED for gene in PLANTED[name]], columns=["cluster", "gene"]
)
EVERY = every_gene()
UP = EVERY.merge(LISTS)


@pytest.fixture(params=["frame", "text", "workbook"])
def held(request, tmp_path):
    def hold(table):
        if request.param == "frame":
            return table
        if request.param == "text":
            return saved(tmp_path, table.to_csv(index=False))
        return workbook(tmp_path, {"Markers": grid(table.astype(object).where(table.notna(), None))})

    return hold


@pytest.fixture(params=["text", "workbook"])
def written(request, tmp_path):
    def write(rows):
        if request.param == "workbook":
            return workbook(tmp_path, {"Markers": rows})
        return saved(tmp_path, pd.DataFrame(rows).to_csv(index=False, header=False))

    return write


@pytest.mark.parametrize("heading", ["orig.ident", "RNA_snn_res.0.5", "celltype.l2", "kind"])
def test_clusters_under_an_unusual_heading_are_not_pooled(held, heading):
    table = seurat_table().rename(columns={"cluster": heading}).assign(tissue="blood")
    assert read_markers(held(table)).genes == PLANTED


def test_parts_that_share_no_gene_are_not_pooled_either(held):
    assert read_markers(held(LISTS.rename(columns={"cluster": "Cell class"}))).genes == PLANTED
    with pytest.raises(InputError, match=r'\{"cluster": "kind"\}'):
        read_markers(held(LISTS.rename(columns={"cluster": "kind"})))


def test_kinds_of_genes_do_not_divide_one_cluster(held):
    table = pd.DataFrame({"gene": PLANTED["0"], "chr": ["1", "1", "2", "2"], "sig": ["**", "**", "*", "*"]})
    assert list(read_markers(held(table)).genes.values()) == [PLANTED["0"]]


@pytest.mark.parametrize(
    "headings", [("True Cell Type", "Marker List"), ("What", "Signature"), ("cluster", "Sig")]
)
def test_each_row_of_joined_genes_is_a_cluster(held, headings):
    table = pd.DataFrame(zip(PLANTED, map(", ".join, PLANTED.values()), strict=True), columns=headings)
    source = held(table.assign(Tissue="blood"))
    assert read_markers(source).genes == PLANTED
    assert read_markers(source, columns={"gene": headings[1]}).genes == PLANTED


def test_a_name_that_serves_in_two_samples_is_two_clusters(held, caplog):
    other = LISTS.assign(gene=LISTS.gene[::-1].array)
    table = pd.concat([LISTS.assign(sample="a"), other.assign(sample="b")], ignore_index=True)
    found = read_markers(held(table)).genes
    assert found == {" ".join(key): list(rows.gene) for key, rows in table.groupby(["sample", "cluster"])}
    assert "several values of 'sample'" in caplog.text
    assert list(read_cell_type_markers(held(table))) == list(PLANTED)


def side_by_side(heading, titles):
    blocks = [
        [
            [title, None, None],
            heading(name),
            *([gene, fc, None] for gene, fc in zip(rows.gene, rows.fc, strict=True)),
        ]
        for title, (name, rows) in zip(titles, EVERY.groupby("cluster"), strict=True)
    ]
    return [[cell for block in row for cell in block] for row in zip(*blocks, strict=True)]


def test_tables_side_by_side_are_all_read(written):
    expected = read_markers(EVERY[["cluster", "gene", "fc"]].rename(columns={"fc": "log2FC"})).genes
    titled = side_by_side(lambda _: ["gene", "log2FC", None], [f"Cluster {name}" for name in PLANTED])
    assert read_markers(written(titled)).genes == expected
    headed = side_by_side(lambda name: [f"Cluster {name}", "log2FC", None], [None] * 3)
    assert read_markers(written(headed)).genes == expected
    with pytest.raises(InputError, match="side by side"):
        read_markers(written(titled[1:]))


def test_tables_side_by_side_with_their_own_cluster_columns(held, tmp_path):
    table = pd.concat([rows.reset_index(drop=True) for _, rows in seurat_table().groupby("cluster")], axis=1)
    assert read_markers(held(table)).genes == PLANTED
    assert read_markers(pd.read_csv(saved(tmp_path, table.to_csv(index=False)))).genes == PLANTED


@pytest.mark.parametrize("repeats_header", [True, False])
def test_tables_one_below_another_are_not_pooled(written, repeats_header):
    rows = []
    for name, part in seurat_table().groupby("cluster"):
        header, *body = grid(part.drop(columns="cluster"))
        rows += [[f"Cluster {name}"], *[header] * (repeats_header or not rows), *body]
    assert read_markers(written(rows)).genes == PLANTED


def test_lists_under_headings_and_tables_joined_without_any(written):
    rows = [[cell] for name, genes in PLANTED.items() for cell in (f"Cluster_{name}", *genes)]
    assert read_markers(written(rows)).genes == PLANTED
    joined = [row for _, part in UP.groupby("cluster") for row in grid(part[["gene", "fc", "p"]])]
    with pytest.raises(InputError, match="one below another"):
        read_markers(written(joined))


def wide(pattern, names):
    columns = {
        pattern.format(cluster=cluster, statistic=name): rows.set_index("gene")[column]
        for cluster, rows in EVERY.groupby("cluster")
        for column, name in names.items()
    }
    return pd.DataFrame(columns).rename_axis("Feature Name").reset_index()


@pytest.mark.parametrize(
    "pattern", ["{cluster}_{statistic}", "{statistic}_{cluster}", "{statistic} (Cluster {cluster})"]
)
def test_wide_statistics(held, pattern):
    assert read_markers(held(wide(pattern, {"fc": "log2fc", "p": "pvalues_adj"}))).genes == PLANTED


def test_a_wide_tables_other_clusters_stay(held):
    table = wide("{cluster}_{statistic}", {"fc": "effect", "p": "padj"})
    with pytest.raises(InputError, match='"log2fc": "0_effect"'):
        read_markers(held(table))
    assert read_markers(held(table), columns={"log2fc": "1_effect"}).genes == PLANTED
    table = wide("{cluster} {statistic}", {"fc": "Log2 Fold Change", "p": "P-Value"}).drop(
        columns="1 P-Value"
    )
    assert {name: genes[:2] for name, genes in read_markers(held(table)).genes.items()} == {
        name: genes[:2] for name, genes in PLANTED.items()
    }


def test_conserved_markers(held):
    table = seurat_table()
    statistics = table.drop(columns=["cluster", "gene"])
    both = [statistics.add_prefix(f"{condition}_") for condition in ("ctrl", "stim_2h")]
    both = pd.concat([table[["cluster", "gene"]], *both], axis=1)
    assert read_markers(held(both.rename(columns={"cluster": "cluster_id"}))).genes == PLANTED
    one = both[both.cluster == "2"].drop(columns="cluster").assign(max_pval=0.01, minimump_p_val=0.001)
    assert list(read_markers(held(one)).genes.values()) == [PLANTED["2"]]


def test_scvi_and_monocle3(held):
    scvi = pd.DataFrame(
        {
            "": EVERY.gene,
            "proba_de": 0.9,
            "bayes_factor": np.where(EVERY.p < 0.001, 2.0, -1.0),
            "lfc_mean": EVERY.fc,
            "lfc_std": 1.5,
            "non_zeros_proportion1": EVERY["in"],
            "non_zeros_proportion2": EVERY.out,
            "comparison": EVERY.cluster + " vs Rest",
            "group1": EVERY.cluster,
            "group2": "Rest",
        }
    )
    assert read_markers(held(scvi)).genes == PLANTED
    monocle = pd.DataFrame(
        {
            "gene_id": [f"ENSG{row}" for row in UP.index],
            "gene_short_name": UP.gene,
            "cell_group": UP.cluster,
            "marker_score": UP.fc / 10,
            "fraction_expressing": 1 - UP["in"],
            "marker_test_q_value": UP.p,
        }
    )
    assert read_markers(held(monocle)).genes == PLANTED


@pytest.mark.parametrize("lacking", [slice(1, None), slice(0, 12)], ids=["nearly all", "one cluster"])
def test_missing_fold_changes_give_way_to_scores(held, lacking, caplog):
    table = pd.DataFrame({"group": EVERY.cluster, "names": EVERY.gene, "pvals": EVERY.p})
    table = table.assign(scores=EVERY.fc * 5, logfoldchanges=EVERY.fc)
    table.iloc[lacking, -1] = np.nan
    assert read_markers(held(table)).genes == PLANTED
    assert "lacks values of 'logfoldchanges'" in caplog.text


@pytest.mark.parametrize(
    ("heading", "up", "down"),
    [
        ("direction", "up", "down"),
        ("x", "Up-regulated", "NS"),
        ("sign", 1, -1),
        ("is_up", True, False),
        ("x", "+", "-"),
    ],
)
def test_genes_marked_as_down_are_left_out(held, heading, up, down):
    table = pd.concat([LISTS.assign(gene="ACTB", **{heading: down}), LISTS.assign(**{heading: up})])
    assert read_markers(held(table)).genes == PLANTED


def test_columns_of_down_regulated_genes_and_unclear_directions(held):
    table = pd.DataFrame(
        {"cluster": list(PLANTED), "Up": map(", ".join, PLANTED.values()), "Down": "ACTB, B2M"}
    )
    assert read_markers(held(table)).genes == PLANTED
    with pytest.raises(InputError, match="whether 'left' means up"):
        read_markers(held(LISTS.assign(direction="left")))


def test_plain_fold_changes_below_one_are_down(held):
    table = EVERY[["cluster", "gene", "p"]].assign(**{"Fold change": 2**EVERY.fc})
    assert read_markers(held(table)).genes == PLANTED


def test_an_empty_column_of_genes_is_a_fault_of_the_file(held):
    table = seurat_table()
    assert read_markers(held(table.assign(gene_id=table.gene, gene=None))).genes == PLANTED
    with pytest.raises(InputError, match=r"column of genes .* is empty"):
        read_markers(held(table.assign(gene=None)))
    with pytest.raises(InputError, match="not p values"):
        read_markers(held(table.assign(p_val=-np.log10(table.p_val))))


def test_zebrafish_symbols_and_entrez_ids_in_columns(held):
    for lists in (
        {"24hpf-neural - mid": ["si:ch211-5k11.12", "zgc:110283"], "24hpf-blood": ["wu:fb12c09", "hbbe1.1"]},
        {"T cells": ["915", "916"], "B cells": ["973", "931"]},
    ):
        assert read_markers(held(pd.DataFrame(lists))).genes == lists


def test_a_column_for_each_cluster_is_never_cut_down_to_one(held):
    lists = {f"type {name}": genes for name, genes in PLANTED.items()}
    assert read_markers(held(pd.DataFrame(lists).assign(Remarks="seen twice"))).genes == lists
    with pytest.raises(InputError, match="remove the columns 'who'"):
        read_markers(held(pd.DataFrame(lists).assign(who="seen twice")))


def test_clusters_in_no_order_and_lists_of_one_gene(held, caplog):
    mixed = LISTS.sort_values("gene")
    assert len(read_markers(held(mixed.rename(columns={"cluster": "Subset"}))).genes) == 3
    read_markers(held(mixed.rename(columns={"cluster": "k"})))
    assert "Does its column 'k' hold clusters?" in caplog.text
    table = pd.DataFrame({"Name": ["Beta", "Delta", "Alpha"], "Genes": ["Iapp", "Sst", "Gcg, Ttr"]})
    assert read_markers(held(table)).genes == {"Beta": ["Iapp"], "Delta": ["Sst"], "Alpha": ["Gcg", "Ttr"]}


def test_a_plus_beside_fold_changes_is_no_direction(held):
    table = seurat_table()
    assert read_markers(held(table.assign(surface=np.where(table.gene < "D", "+", "-")))).genes == PLANTED


def test_genes_headed_by_their_cluster_beside_its_scores(held):
    pairs = [
        rows[["gene", "fc"]].set_axis([name, f"{name}_score"], axis=1)
        for name, rows in EVERY.groupby("cluster")
    ]
    assert (
        read_markers(held(pd.concat([each.reset_index(drop=True) for each in pairs], axis=1))).genes
        == PLANTED
    )


def test_a_matrix_is_not_taken_for_one_list(held):
    counts = pd.DataFrame(np.eye(12, dtype=int)).add_prefix("AAAC").assign(gene=LISTS.gene).iloc[:, ::-1]
    with pytest.raises(InputError, match=r"matrix of numbers.*add clusters"):
        read_markers(held(counts))


@pytest.mark.parametrize(
    "names",
    [
        {"cluster": "kind", "gene": "my locus", "fc": "effect size"},
        {"fc": "d"},
        {"gene": "locus", "fc": "avg_log2FC"},
    ],
)
def test_following_the_advice_gives_the_right_result(held, names):
    source = held(EVERY[["cluster", "gene", "fc", "p"]].rename(columns=names))
    with pytest.raises(InputError) as raised:
        read_markers(source)
    advised = ast.literal_eval(re.search(r"columns=(\{.*?\})", str(raised.value))[1])
    assert read_markers(source, columns=advised).genes == PLANTED
    with messages_for("command", {}), pytest.raises(InputError) as raised:
        read_markers(source)
    words = shlex.split(re.search(r"as in (.*?)\.( |$)", str(raised.value))[1])
    assert dict(word.split("=") for word in words[1::2]) == advised


def test_an_option_picks_a_supplements_sheet(tmp_path):
    other = seurat_table().assign(cluster=lambda table: table.cluster[::-1].array)
    path = workbook(tmp_path, {"Table S1": grid(other), "Table S2": grid(seurat_table())})
    with pytest.raises(InputError, match="set sheet to one of 'Table S1', 'Table S2'"):
        read_markers(path)
    assert read_markers(path, sheet="table s2").genes == PLANTED
    run = CliRunner().invoke(
        app, ["annotate", str(path), "--sheet", "Table S2", "-o", str(tmp_path / "out.csv")]
    )
    assert (run.exit_code, pd.read_csv(tmp_path / "out.csv").lineage[1]) == (0, "B cell")
    with pytest.raises(InputError, match="no sheet 'S3'"):
        read_markers(path, sheet="S3")


def test_a_clusters_sheet_without_statistics_is_not_taken_for_a_legend(tmp_path):
    sheets = {name: grid(rows.drop(columns="cluster")) for name, rows in seurat_table().groupby("cluster")}
    sheets["1"] = [[gene] for gene in PLANTED["1"]]
    assert read_markers(workbook(tmp_path, sheets)).genes == PLANTED
