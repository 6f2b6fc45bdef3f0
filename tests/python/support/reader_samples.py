"""Every reader of users' files with a sound sample, and the ways in which files get damaged."""

import gzip
import io
import json
import re
import shutil
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from scipy import sparse

import schilda
from schilda.corrections.edits import read_edits
from schilda.graph.schema import TABLES
from schilda.graph.store import Store
from schilda.io.cells.anndata_matrices import find_expression
from schilda.io.cells.cluster_tables import read_clusters
from schilda.io.cells.groups import find_groups
from schilda.io.inputs import open_anndata
from schilda.io.knowledge.label_terms import read_terms
from schilda.io.knowledge.obo import read_cell_types
from schilda.io.knowledge.pathways import read_pathways
from schilda.io.knowledge.string_tables import read_pairs
from schilda.io.knowledge.triple_files import read_triples
from schilda.io.literature.abstract_files import read_abstracts
from schilda.io.literature.relation_tables import read_review
from schilda.io.markers.gene_sets import read_gmt
from schilda.io.markers.marker_tables import read_markers
from schilda.io.result.labels import pair_labels
from schilda.llm.batch import Batch
from schilda.llm.settings import LLM
from schilda.stats.stored import StoredMatrix
from tests.python.io.knowledge import test_pathways as pathways
from tests.python.io.literature import test_abstract_files as papers
from tests.python.support.cell_samples import (
    BARCODES,
    COUNTS,
    clustered,
    write_clusters,
    write_folder,
    write_h5,
    write_store,
)
from tests.python.support.textbook import FORMATS

TABLE_SAMPLES = Path(__file__).parents[1] / "samples" / "marker_tables"
RESULT = schilda.Result.from_dict(json.loads((FORMATS / "result-1.json").read_text()))
LABELS = "cluster,cell_type,cl_id\nB,B cell,CL:0000236\nT,T cell,CL:0000084\nmonocyte,monocyte,CL:0000576\n"
GMT = "T cell\tna\tCD3D\tCD3E\tTRAC\nB cell\tna\tMS4A1\tCD79A\nIL-1β response\tna\tIL6\tCXCL8\tNFKBIA\n"
PAIRS = "#node1\tnode2\tcombined_score\nCD3D\tCD3E\t0.999\nCD3E\tLCK\t0.951\nINS\tGCG\t0.42\nINS\tSST\t0.7\n"
TRIPLES = "IL-1β\tREGULATES\tIL6\nIL6\tMARKS\tT cell\nTNF\tREGULATES\tIL6\nTNF\tREGULATES\tCCL2\n"
REPLY = {"custom_id": f"{'a' * 40}-1-0", "response": {"status_code": 200, "body": {"choices": []}}}


class Reader(NamedTuple):
    """`sealed`: the format marks its own end, so no cut may pass for a whole file."""

    write: Callable[[Path], object]
    read: Callable[[Path], object]
    sealed: bool = False


def text(content):
    return lambda path: path.write_bytes(content.encode())


def copy(source):
    return partial(shutil.copytree if source.is_dir() else shutil.copyfile, source)


def gzipped(content):
    return lambda path: path.write_bytes(gzip.compress(content, mtime=0))


def seurat_table():
    return pd.read_csv(TABLE_SAMPLES / "seurat.csv", index_col=0)


def write_workbook(path):
    """With no time stamp, so that every run damages the same bytes."""
    seurat_table().to_excel(book := io.BytesIO(), engine="xlsxwriter")
    with zipfile.ZipFile(book) as archive:
        parts = {name: archive.read(name) for name in archive.namelist() if not name.startswith("docProps")}
    path.write_bytes(zipped(parts))


def write_zarr(path, matrix, version):
    write_store(clustered(matrix), path, version)


def markers(path):
    return read_markers(path).genes


def values(path):
    cells = open_anndata(path)
    matrix = find_expression(cells).matrix
    whole = matrix.to_memory() if isinstance(matrix, StoredMatrix) else matrix
    groups = find_groups(cells.obs, "Cluster")[0].tolist() if "Cluster" in cells.obs else None
    return whole.toarray().tolist(), groups


def members(path):
    return read_pathways(path, "human")[0].members.to_csv()


def graph_tables(path):
    store = Store.open(path)
    return [store.read(name, schema.names, ["tiny"]).to_pylist() for name, schema in TABLES.items()]


def evaluated(path):
    return pair_labels(path, {"B": "B cell", "T": "T cell"}, None, None, "hilda", "all").to_csv()


def link_scores(path):
    return schilda.load_link_model(path).score_tails("FACTOR:f1", "REGULATES").to_dict()


READERS = {
    "markers.csv": Reader(copy(TABLE_SAMPLES / "seurat.csv"), markers),
    "markers.txt": Reader(copy(TABLE_SAMPLES / "seurat_table.txt"), markers),
    "markers.csv.gz": Reader(gzipped((TABLE_SAMPLES / "scran_find.csv").read_bytes()), markers, True),
    "markers.xlsx": Reader(write_workbook, markers, True),
    "markers.parquet": Reader(lambda path: seurat_table().to_parquet(path), markers, True),
    "markers.rds": Reader(copy(TABLE_SAMPLES / "seurat.rds"), markers, True),
    "scran.rds": Reader(copy(TABLE_SAMPLES / "scran_find.rds"), markers, True),
    "lists.rds": Reader(copy(TABLE_SAMPLES / "gene_lists.rds"), markers, True),
    "lists.txt": Reader(text("T: CD3D, CD3E, TRAC\nB: MS4A1, CD79A, CD19\n"), markers),
    "clusters.csv": Reader(write_clusters, lambda path: list(read_clusters(path, pd.Index(BARCODES), None))),
    "labels.csv": Reader(text(LABELS), evaluated),
    "result.json": Reader(copy(FORMATS / "result-1.json"), evaluated, True),
    "corrections.csv": Reader(text(LABELS), lambda path: read_edits(path, RESULT)),
    "terms.csv": Reader(text(LABELS.replace("cluster", "label")), read_terms),
    "review.csv": Reader(
        text("record_id,verdict,effect_direction,pmid\nr1,keep,up,12345\nr2,drop,-1,13\nr3,keep,1,14\n"),
        lambda path: read_review(path).to_csv(),
    ),
    "sets.gmt": Reader(text(GMT), read_gmt),
    "cells.obo": Reader(
        text(pathways.CELLS), lambda path: [*map(pd.DataFrame.to_csv, read_cell_types(path).values())]
    ),
    "go.gaf": Reader(text(pathways.GAF), members),
    "reactome.txt": Reader(text(pathways.MOUSE_ROW + pathways.REACTOME), members),
    "string.tsv": Reader(text(PAIRS), lambda path: read_pairs(path, 0.4)[0].to_csv()),
    "triples.txt": Reader(text(TRIPLES), lambda path: read_triples(path).to_csv()),
    "triples.csv": Reader(
        text("head,relation,tail\n" + TRIPLES.replace("\t", ",")), lambda path: read_triples(path).to_csv()
    ),
    "papers.xml": Reader(text(papers.XML), read_abstracts, True),
    "papers.nbib": Reader(text(papers.MEDLINE), read_abstracts),
    "papers.csv": Reader(text(papers.FORMS["csv"].decode()), read_abstracts),
    "replies.jsonl": Reader(
        text(json.dumps(REPLY) + "\n"),
        lambda path: Batch(LLM("m", replies=path, dry_run=True)).has_reply("a" * 40),
    ),
    "sparse.h5ad": Reader(lambda path: clustered(sparse.csr_matrix(COUNTS)).write_h5ad(path), values, True),
    "dense.h5ad": Reader(lambda path: clustered().write_h5ad(path, compression="gzip"), values, True),
    "sparse.zarr": Reader(partial(write_zarr, matrix=sparse.csc_matrix(COUNTS), version=2), values, True),
    "dense.zarr": Reader(partial(write_zarr, matrix=COUNTS, version=3), values, True),
    "tenx.h5": Reader(write_h5, values, True),
    "tenx": Reader(write_folder, values),
    "graph": Reader(copy(FORMATS / "graph-1"), graph_tables, True),
    "classifier.npz": Reader(
        copy(FORMATS / "classifier-1.npz"), lambda path: repr(schilda.load_classifier(path)), True
    ),
    "model.links": Reader(copy(FORMATS / "rotate-1.links"), link_scores, True),
}

FOREIGN = [
    b"",
    b"\n\n",
    b"<!DOCTYPE html>\n<html><body><h1>404 Not Found</h1></body></html>\n",
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
    bytes(4096),
]
TOKENS = [b'"', b"\t", b",", b"\n", b"\r", b"\0", b"\xff", b"[", b"<", b"\\", b"-", b"null", b"\xc2\xb2"]
NUMBERS = [b"0", b"-1", b"1e999", b"nan", b"2147483648", b"999999999999", b"9" * 5000]


def zipped(parts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in parts.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def mutated(data, rng):
    """Inside gzip and zip too, since their checksums would catch all damage from outside."""
    if data.startswith(b"\x1f\x8b") and rng.random() < 0.8:
        return gzip.compress(mutated(gzip.decompress(data), rng), mtime=0)
    if data.startswith(b"PK\3\4") and rng.random() < 0.7:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(list(parts))
        return zipped(parts | {name: mutated(parts[name], rng)})
    start = rng.randrange(len(data))
    end = start + rng.choice([1, 1, 4, 40, 400])
    before, part, after = data[:start], data[start:end], data[end:]
    return rng.choice(
        [
            before,
            before + after,
            before + part * 3 + after,
            before + rng.randbytes(len(part)) + after,
            before + bytes([part[0] ^ 1 << rng.randrange(8)]) + part[1:] + after,
            before + rng.choice(TOKENS) + part + after,
            before + re.sub(rb"\d+", rng.choice(NUMBERS), part + after, count=1),
            before.ljust(len(data), b"\0"),
        ]
    )


def files_of(path):
    return sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]
