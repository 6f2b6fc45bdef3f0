import datetime
import gzip
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from schilda.annotation.markers import KEPT_PER_CLUSTER
from schilda.errors import InputError
from schilda.io.markers.marker_tables import read_markers
from tests.python.support.marker_samples import (
    PLANTED,
    SAMPLES,
    every_gene,
    grid,
    saved,
    seurat_table,
    workbook,
)

CSV = (SAMPLES / "seurat.csv").read_text()
LINES = CSV.splitlines()


def ordered(markers):
    return list(markers.genes.items())


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("seurat.csv", "Seurat"),
        ("seurat_csv2.csv", "Seurat"),
        ("seurat_table.txt", "Seurat"),
        ("seurat.tsv", "Seurat"),
        ("seurat_roc.csv", "Seurat"),
        ("seurat.rds", "Seurat"),
        ("tibble_xz.rds", "Seurat"),
        ("findmarkers_list.rds", "Seurat"),
        ("scran_find.rds", "scran"),
        ("gene_lists.rds", "Gene lists"),
        ("joined_genes.rds", "Gene lists"),
        ("gene_matrix.rds", "Gene lists"),
    ],
)
def test_files_written_by_r_give_the_planted_markers(name, form):
    markers = read_markers(SAMPLES / name)
    assert ordered(markers) == list(PLANTED.items())
    assert markers.origin.startswith(form)


@pytest.mark.parametrize("name", ["scran_find.csv", "scran_wilcox.csv", "scran_score.csv"])
def test_scran_tables_lose_their_down_regulated_genes(name):
    assert read_markers(SAMPLES / name).genes == {"1": PLANTED["1"]}
    assert read_markers({"B": pd.read_csv(SAMPLES / name, index_col=0)}).genes == {"B": PLANTED["1"]}


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("Seurat 3", {"fc": "avg_logFC", "p": "p_val", "in": "pct.1", "out": "pct.2"}),
        ("Seurat", {"fc": "avg_diff", "p": "p_val", "in": "pct.1", "out": "pct.2"}),
        ("scanpy", {"cluster": "group", "gene": "names", "fc": "logfoldchanges", "p": "pvals"}),
        ("scanpy", {"cluster": "group", "gene": "names", "fc": "scores"}),
        ("presto", {"cluster": "group", "gene": "feature", "fc": "logFC", "p": "padj", "in": "pct_in"}),
        ("Marker", {"cluster": "Cell type", "gene": "Gene Symbol", "fc": "my log2FC vs rest"}),
    ],
)
def test_long_forms_as_frames_and_files(form, names, tmp_path):
    table = every_gene()[list({"cluster": 0, "gene": 0} | names)].rename(columns=names)
    table.to_parquet(tmp_path / "markers.parquet")
    for source in (table, saved(tmp_path, table.to_csv()), tmp_path / "markers.parquet"):
        markers = read_markers(source)
        assert ordered(markers) == list(PLANTED.items())
        assert markers.origin.startswith(f"{form} table")


def test_percentages_rank_as_shares_do():
    table = seurat_table()
    percent = table.assign(**{"pct.1": table["pct.1"] * 100, "pct.2": table["pct.2"] * 100})
    assert read_markers(percent).genes == PLANTED
    assert (
        read_markers(table.assign(**{c: percent[c].map("{:.1f}%".format) for c in ("pct.1", "pct.2")})).genes
        == PLANTED
    )


@pytest.mark.parametrize(
    ("form", "pattern", "endings"),
    [
        ("Cell Ranger", "Cluster {} {}", ("Mean Counts", "Log2 fold change", "Adjusted p value")),
        ("Cell Ranger", "Cluster.{}.{}", ("Mean.Counts", "Log2.fold.change", "Adjusted.p.value")),
        ("Cell Ranger", "{}, {}", ("Mean Counts", "Log2 fold change", "Adjusted p value")),
        ("Loupe", "{} {}", ("Average", "Log2 Fold Change", "P-Value")),
    ],
)
def test_columns_for_each_cluster(form, pattern, endings, tmp_path):
    wide = {}
    for cluster, rows in every_gene().groupby("cluster"):
        wide |= {"Feature ID": [f"ENSG{n}" for n in range(13)], "Feature Name": [*rows.gene, "ABSENT"]}
        values = ([*rows["in"] * 20, 0], [*rows.fc, 7.1], [*rows.p, 0.001])
        wide |= {pattern.format(cluster, end): each for end, each in zip(endings, values, strict=True)}
    markers = read_markers(saved(tmp_path, pd.DataFrame(wide).to_csv(index=False)))
    assert ordered(markers) == list(PLANTED.items())
    assert markers.origin.startswith(form)


@pytest.mark.parametrize(
    "text",
    [
        ",0,1\n0,CD3D,LYZ\n1,CD3E,CD14\n2,IL7R,\n",
        "0,1\nCD3D,LYZ\nCD3E,CD14\nIL7R\n",
        '"","rank","0","1"\n"1",1,"CD3D","LYZ"\n"2",2,"CD3E","CD14"\n"3",3,"IL7R",NA\n',
        '"0" "1"\n"1" "CD3D" "LYZ"\n"2" "CD3E" "CD14"\n"3" "IL7R" NA\n',
        ",0_n,0_p,1_n,1_p\n0,CD3D,0.01,LYZ,0.1\n1,CD3E,0.5,CD14,0.2\n2,IL7R,1e-9,,\n",
        '"","Broad.cell.type","Top.Markers"\n"1","0","CD3D,CD3E,IL7R"\n"2","1","LYZ,CD14"\n',
        "cluster\tmarker\n0\tCD3D, CD3E, IL7R\n1\tLYZ, CD14\n",
        "cluster,markers\n0,CD3D;CD3E;IL7R\n1,LYZ;CD14\n",
        "cluster,markers\n0,CD3D, CD3E, IL7R\n1,LYZ, CD14\n",
        "cluster,markers\n0,\"['CD3D', 'CD3E', 'IL7R']\"\n1,\"['LYZ', 'CD14']\"\n",
        "cluster,gene\n0,CD3D\n1,LYZ\n0,CD3E\n1,CD14\n0,IL7R\n",
        "cluster,gene\n0,CD3D\n,CD3E\n,IL7R\n1,LYZ\n,CD14\n",
        "cluster,gene,rank\n0,IL7R,3\n0,CD3D,1\n0,CD3E,2\n1,CD14,2\n1,LYZ,1\n",
        "cluster,gene1,gene2,gene3\n0,CD3D,CD3E,IL7R\n1,LYZ,CD14,\n",
        "0,CD3D,CD3E,IL7R\n1,LYZ,CD14\n",
        "0,CD3D\n0,CD3E\n0,IL7R\n1,LYZ\n1,CD14\n",
        "0: CD3D, CD3E, IL7R\n1: LYZ, CD14\n",
    ],
)
def test_gene_lists_keep_their_order(text, tmp_path):
    assert ordered(read_markers(saved(tmp_path, text))) == [
        ("0", ["CD3D", "CD3E", "IL7R"]),
        ("1", ["LYZ", "CD14"]),
    ]


@pytest.mark.parametrize("text", ["Tcell,CD3D,CD3E\nMono,LYZ,CD14\n", "Tcell,Mono\nCD3D,LYZ\nCD3E,CD14\n"])
def test_rows_of_genes_are_told_from_columns(text, tmp_path):
    assert read_markers(saved(tmp_path, text)).genes == {"Tcell": ["CD3D", "CD3E"], "Mono": ["LYZ", "CD14"]}


@pytest.mark.parametrize(
    "text",
    [
        "LYZ\nCD14\nFCN1\n",
        "gene\nLYZ\nCD14\nFCN1",
        "LYZ, CD14, FCN1",
        '"","x"\n"1","LYZ"\n"2","CD14"\n"3","FCN1"\n',
    ],
)
def test_one_list_in_a_file(text, tmp_path):
    assert read_markers(saved(tmp_path, text)).genes == {"1": ["LYZ", "CD14", "FCN1"]}


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pd.Index, ", ".join, " ".join])
def test_mappings(kind):
    markers = read_markers({2.0: kind(["Lyz2", "cd14", "Lyz2"]), "01": kind([]), "NA": None})
    assert ordered(markers) == [("2", ["Lyz2", "cd14"]), ("01", []), ("NA", [])]
    assert set(markers.reasons) == {"01", "NA"}


def test_series_and_frames_of_lists():
    assert read_markers(["LYZ", "CD14"]).genes == {"1": ["LYZ", "CD14"]}
    assert read_markers(pd.Series(PLANTED)).genes == PLANTED
    assert read_markers(pd.DataFrame(PLANTED)).genes == PLANTED
    assert read_markers(pd.DataFrame({"cluster": list(PLANTED), "genes": PLANTED.values()})).genes == PLANTED
    assert read_markers({"B": pd.Series({"LYZ": -3.0, "CD19": 1.0, "CD79A": 2.0})}).genes == {
        "B": ["CD79A", "CD19"]
    }


def test_long_lists_are_cut():
    genes = [f"G{number}" for number in range(500)]
    assert read_markers(genes).genes["1"] == genes[:KEPT_PER_CLUSTER]


RESAVED = {
    "byte order mark": "\ufeff" + CSV,
    "Windows": CSV.replace("\n", "\r\n"),
    "old Mac": CSV.replace("\n", "\r"),
    "no final line end": CSV.rstrip(),
    "tabs": CSV.replace(",", "\t"),
    "spaces after commas": CSV.replace(",", ", "),
    "spaces around values": CSV.replace('"', "").replace(",", " , "),
    "capitals": "\n".join([LINES[0].upper(), *LINES[1:], ""]),
    "title": "Table S1. Markers, by cluster\n\nExported,2024-01-01\n" + CSV,
    "title on Windows": ("Table S1\n\n\n" + CSV).replace("\n", "\r\n"),
    "separator line": "sep=;\n" + CSV.replace(",", ";"),
    "empty rows": "\n".join([*LINES[:3], "", ",,,,,,,", "   ", *LINES[3:], ",,,,,,,", ""]),
    "footnote": CSV + "\nP values are from Wilcoxon tests\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "second index": seurat_table().reset_index(names="X").to_csv(),
    "joined files": "\n".join([*LINES[:13], LINES[0], *LINES[13:], ""]),
    "typographic minus": CSV.replace(",-", ",\N{MINUS SIGN}"),
    "dates": CSV.replace('"SEPT1"', '"1-Sep"'),
    "write.table through a spreadsheet": "\n".join([LINES[0][3:] + ",", *LINES[1:], ""]),
    "row names last": "".join(",".join(line.split(",")[::-1]) + "\n" for line in LINES),
    "code fence": f"```csv\n{CSV}```\n",
    "totals": CSV + "Total,1,50,20,20,3,,\n",
    "totals under the clusters too": CSV + "Total,1,50,20,20,3,36,\n",
    "gzip": gzip.compress(CSV.encode()),
}


@pytest.mark.parametrize("how", RESAVED)
def test_files_as_people_save_them(how, tmp_path):
    assert ordered(read_markers(saved(tmp_path, RESAVED[how]))) == list(PLANTED.items())


@pytest.mark.parametrize("seed", range(5))
def test_row_and_column_order_change_nothing(seed):
    table = seurat_table().round({"avg_log2FC": 0, "pct.1": 0, "pct.2": 0})
    shuffled = table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    markers = read_markers(shuffled)
    assert markers.genes == read_markers(table).genes
    assert list(markers.genes) == list(shuffled.cluster.unique())


@pytest.mark.parametrize(
    "names", [["01", "1", "1.0"], ["NA", "7_0", "T cells?"], ["=1+1", "<script>", "β, δ"]]
)
def test_cluster_names_stay_as_given(names, tmp_path):
    table = seurat_table().replace({"cluster": dict(zip(PLANTED, names, strict=True))})
    for source in (table, saved(tmp_path, table.to_csv())):
        assert ordered(read_markers(source)) == list(zip(names, PLANTED.values(), strict=True))


def test_numeric_categorical_and_missing_cluster_names(caplog):
    table = seurat_table()
    assert read_markers(table.astype({"cluster": float})).genes == PLANTED
    assert read_markers(table.set_index(["cluster", "gene"])).genes == PLANTED
    markers = read_markers(table.assign(cluster=pd.Categorical(table.cluster, ["2", "9", "0", "1"])))
    assert list(markers.genes) == ["2", "9", "0", "1"]
    assert list(markers.reasons) == ["9"]
    assert (
        read_markers(table.assign(cluster=table.cluster.mask(table.cluster == "1"))).genes["NA"]
        == PLANTED["1"]
    )
    assert "no cluster" in caplog.text


def test_a_cluster_without_markers_keeps_its_entry():
    table = seurat_table()
    markers = read_markers(
        table.assign(gene=table.gene.mask((table.cluster == "1") & (table.avg_log2FC > 0)))
    )
    assert markers.genes == PLANTED | {"1": []}
    assert "column of genes is empty" in markers.reasons["1"]
    down = read_markers(table[(table.cluster != "1") | (table.avg_log2FC < 0)])
    assert "up-regulated" in down.reasons["1"]


def test_frames_are_left_untouched():
    table = seurat_table()
    read_markers(table)
    pd.testing.assert_frame_equal(table, seurat_table())


def test_columns_name_the_roles(tmp_path):
    table = every_gene().set_axis(["kind", "locus", "effect", "sig", "a", "b"], axis=1)
    path = saved(tmp_path, "My results\n" + table.to_csv(index=False))
    roles = {"cluster": "kind", "gene": "Locus", "log2fc": "effect", "p": "sig"}
    assert read_markers(path, columns=roles).genes == PLANTED
    with pytest.raises(InputError, match=r"'kind', 'locus'.*columns="):
        read_markers(path)
    with pytest.raises(InputError, match=r"no column 'lfc'.*'effect'"):
        read_markers(path, columns=roles | {"log2fc": "lfc"})
    with pytest.raises(InputError, match="roles are"):
        read_markers(path, columns={"fold": "effect"})


def test_workbook_with_a_sheet_per_cluster(tmp_path):
    sheets = {"Legend": [["Column", "Meaning"], ["gene", "Gene symbol"], ["p_val", "Wilcoxon test"]]}
    for (cluster, rows), tab in zip(
        seurat_table().groupby("cluster"), ("Cluster_{}", "{} cluster", "cluster{}"), strict=True
    ):
        rows = rows.set_index("gene").drop(columns="cluster").reset_index(names="")
        sheets[tab.format(cluster)] = [[f"Markers of cluster {cluster}"], [], *grid(rows)]
    markers = read_markers(workbook(tmp_path, sheets | {"Cluster 3": []}))
    assert ordered(markers) == [*PLANTED.items(), ("3", [])]
    assert "left out 'Legend'" in markers.origin


def test_a_cluster_column_beats_the_sheet_name(tmp_path):
    table = seurat_table().astype({"cluster": int})
    sheets = {str(cluster + 1): grid(rows) for cluster, rows in table.groupby("cluster")}
    assert read_markers(workbook(tmp_path, sheets | {"All": grid(table)})).genes == PLANTED
    other = table.assign(cluster=(table.cluster + 1) % 3)
    with pytest.raises(InputError, match=r"'coarse'.*'fine'.*different markers"):
        read_markers(workbook(tmp_path, {"coarse": grid(table), "fine": grid(other)}))


def test_date_cells_are_repaired_only_where_one_gene_fits(tmp_path):
    dates = {"SEPT1": datetime.datetime(2023, 9, 1), "MARCH1": datetime.datetime(2023, 3, 1)}
    table = seurat_table()
    path = workbook(tmp_path, {"Sheet1": grid(table.assign(gene=[dates.get(g, g) for g in table.gene]))})
    assert read_markers(path).genes == PLANTED | {"1": ["CD79A", "MS4A1", "CD79B", "1-Mar"]}


def test_workbook_of_plain_lists(tmp_path):
    sheets = {name: [[gene] for gene in genes] for name, genes in PLANTED.items()}
    notes = {"Read me": [["Exported from the lab"], ["Do not share"]]}
    assert read_markers(workbook(tmp_path, notes | sheets)).genes == PLANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("cluster,gene\n0,\n1,\n", "column of genes .* is empty"),
        (LINES[0] + "\n", "no rows"),
        (seurat_table().drop(columns="gene").to_csv(index=False), "no column of genes"),
        (seurat_table().drop(columns="gene").to_csv(), "R changes those that recur"),
        (seurat_table().drop(columns="cluster").to_csv(), "Genes recur"),
        (every_gene()[["cluster", "gene", "fc", "p"]].rename(columns={"fc": "d"}).to_csv(), "numbers in 'd'"),
        ("gene,avg_log2FC,gene,avg_log2FC\nLYZ,1,CD3D,2\n", "side by side"),
        ("cluster,gene,avg_log2FC\n0,LYZ,high\n", "'high' in column 'avg_log2FC'"),
        (
            "cluster,gene,avg_log2FC\n0,LYZ,1\n0,CD14,1\n,FCN1,2\n",
            "no cluster, the first for the gene 'FCN1'",
        ),
        ("\n".join([*LINES[:4], LINES[4][:30], *LINES[5:], ""]), "Line 5 .* truncated"),
        (CSV.replace('"', "").replace(",MS4A1\n", ',"MS4A1\n', 1), "unclosed quotation mark"),
        (CSV.encode("utf-16"), "CSV UTF-8"),
    ],
    ids=range(13),
)
def test_what_would_be_misread_is_refused(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_markers(saved(tmp_path, text))


@pytest.mark.parametrize(
    "x", [{}, 5, None, [["A"], ["B"]], {"0": {"A": 1}}, {1: ["A"], "1": ["B"]}, pd.DataFrame()]
)
def test_other_objects_are_refused(x):
    with pytest.raises(InputError):
        read_markers(x)


def test_every_cut_within_a_row_is_an_error(tmp_path):
    start = len("\n".join(LINES[:20])) + 1
    for end in range(start + 1, start + len(LINES[20])):
        with pytest.raises(InputError, match="truncated"):
            read_markers(saved(tmp_path, CSV[:end]))


def test_a_cut_that_cannot_be_told_from_a_missing_line_end_is_reported(tmp_path, caplog):
    read_markers(saved(tmp_path, CSV.replace('"', "")[:-3]))
    assert "cut short" in caplog.text


def test_a_csv_needs_no_slow_import():
    code = (
        "import sys, schilda.io.markers.marker_tables as m; m.read_markers(sys.argv[1]); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, SAMPLES / "seurat.csv"], capture_output=True, text=True, check=True
    )
    assert not re.search(r"\b(numba|anndata|rdata|python_calamine|scipy\.special)\b", run.stdout)
