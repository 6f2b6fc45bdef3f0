"""One small set of differential expression results, from which tests write each tool's form."""

from pathlib import Path

import openpyxl
import pandas as pd

# Written by Seurat and scran: see write.R there.
SAMPLES = Path(__file__).parents[1] / "samples" / "marker_tables"

PLANTED = {
    "0": ["CD3D", "CD3E", "IL7R", "SEPT1"],
    "1": ["CD79A", "MS4A1", "CD79B", "MARCH1"],
    "2": ["LYZ", "CD14", "FCN1", "S100A8"],
}


def seurat_table():
    return pd.read_csv(SAMPLES / "seurat.csv", index_col=0, dtype={"cluster": str})


def every_gene():
    """Each gene in each cluster, in order of name: the planted ones up, the others down."""
    rows = [
        {"cluster": cluster, "gene": gene, "fc": 4.0 - planted.index(gene), "p": 1e-20, "in": 0.9, "out": 0.1}
        if gene in planted
        else {"cluster": cluster, "gene": gene, "fc": -6.5, "p": 1e-30, "in": 0.15, "out": 0.5}
        for cluster, planted in PLANTED.items()
        for gene in sorted(gene for genes in PLANTED.values() for gene in genes)
    ]
    return pd.DataFrame(rows)


def saved(folder, content, name="markers.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def workbook(folder, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "markers.xlsx")
    return folder / "markers.xlsx"


def grid(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]
