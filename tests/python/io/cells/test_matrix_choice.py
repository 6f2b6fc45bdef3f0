import logging

import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from numpy.testing import assert_array_equal
from scipy import sparse

from schilda.errors import InputError
from schilda.io.cells.anndata_matrices import find_expression, read_cells

COUNTS = np.random.default_rng(0).poisson(1.0, (60, 40)).astype(np.float32)
LOGS = np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 1e4)
SCALED = LOGS - LOGS.mean(axis=0)


def cells(matrix=COUNTS, raw=None, **layers):
    adata = AnnData(matrix, layers=layers)
    if raw is not None:
        adata.raw = AnnData(raw)
    return adata


def grouped(column):
    return AnnData(obs=pd.DataFrame({"by": column}).rename(index=str))


def assert_uses(expression, origin, matrix):
    assert expression.origin == origin
    assert_array_equal(sparse.csr_array(expression.matrix[:]).toarray(), matrix)
    assert expression.counts == np.all(matrix % 1 == 0)


@pytest.mark.parametrize(
    ("adata", "origin", "matrix"),
    [
        (cells(LOGS, counts=COUNTS), "X", LOGS),
        (cells(COUNTS, raw=LOGS), "X", COUNTS),
        (cells(SCALED, raw=LOGS), "raw", LOGS),
        (cells(LOGS[:, :10], raw=LOGS, counts=COUNTS[:, :10]), "raw", LOGS),
        (cells(LOGS[:, :30], raw=SCALED), "X", LOGS[:, :30]),
        (cells(SCALED, denoised=LOGS, counts=COUNTS), "layer 'counts'", COUNTS),
        (AnnData(SCALED, layers={"raw": COUNTS}), "layer 'raw'", COUNTS),
        (cells(None, counts=COUNTS), "layer 'counts'", COUNTS),
    ],
)
def test_the_best_matrix_is_found_and_named(adata, origin, matrix, caplog):
    with caplog.at_level(logging.INFO):
        assert_uses(find_expression(adata), origin, matrix)
    assert f"Using {origin} " in caplog.text


def test_a_named_layer_is_used_or_refused():
    adata = cells(LOGS[:, :30], raw=COUNTS, scaled=SCALED[:, :30])
    adata.layers["raw"] = COUNTS[:, :30]
    assert_uses(find_expression(adata, "X"), "X", LOGS[:, :30])
    assert_uses(find_expression(adata, "raw"), "raw", COUNTS)
    assert_uses(find_expression(adata, "layers/raw"), "layer 'layers/raw'", COUNTS[:, :30])
    with pytest.raises(InputError, match=r"layer 'scaled' holds scaled values.*'X', 'raw'"):
        find_expression(adata, "scaled")
    with pytest.raises(InputError, match=r"no layer 'count'\. Choose from 'X', 'raw', 'scaled'"):
        find_expression(adata, "count")


def test_scaled_values_and_velocity_layers_are_not_enough():
    with pytest.raises(InputError, match="X holds scaled values"):
        find_expression(cells(SCALED, unspliced=COUNTS, Ms=LOGS))
    with pytest.raises(InputError, match="no matrix"):
        find_expression(grouped([1, 2]))


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_views_and_backed_objects(layout, tmp_path):
    adata = cells(layout(LOGS), raw=layout(COUNTS))
    view = adata[10:50]
    assert_uses(find_expression(view), "X", LOGS[10:50])
    assert view.is_view
    adata.write_h5ad(tmp_path / "cells.h5ad")
    backed = read_h5ad(tmp_path / "cells.h5ad", backed="r")
    assert_uses(find_expression(backed), "X", LOGS)
    assert_uses(find_expression(backed, "raw"), "raw", COUNTS)
    assert_uses(find_expression(backed[10:50]), "X", LOGS[10:50])
    assert_uses(find_expression(backed[10:50], "raw"), "raw", COUNTS[10:50])
    backed.file.close()


def test_antibodies_are_left_out_even_where_they_were_scaled():
    mixed = np.hstack([COUNTS[:, :35], SCALED[:, 35:]])
    adata = cells(sparse.csr_matrix(mixed), raw=mixed)
    adata.var["feature_types"] = pd.Categorical(["Gene Expression"] * 35 + ["Antibody Capture"] * 5)
    for layer in ("X", "raw"):
        expression = find_expression(adata, layer)
        assert_uses(expression, layer, COUNTS[:, :35])
        assert expression.genes == list(adata.var_names[:35])
    assert_array_equal(adata.X.toarray(), mixed)
    with pytest.raises(InputError, match="only 'Antibody Capture'"):
        find_expression(adata[:, 35:], "X")


@pytest.fixture
def file(tmp_path):
    cells(sparse.csr_matrix(COUNTS)).write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


def test_a_file_is_read(file):
    assert_array_equal(read_cells(file).X.toarray(), COUNTS)


def cut_short(file):
    file.write_bytes(file.read_bytes()[:5000])


def write_other_hdf5(file):
    with h5py.File(file, "w") as other:
        other["matrix/data"] = [1, 2]


def damage_an_index(file):
    with h5py.File(file, "r+") as damaged:
        damaged["X/indices"][3] = 10**6


@pytest.mark.parametrize(
    "damage",
    [
        cut_short,
        write_other_hdf5,
        damage_an_index,
        lambda file: file.unlink(),
        lambda file: file.write_text("gene,cluster"),
        lambda file: h5py.File(file, "w").close(),
    ],
)
def test_a_bad_file_gets_one_clear_error(file, damage):
    damage(file)
    with pytest.raises(InputError, match=r"cells\.h5ad.* (Check the path|Copy it again)"):
        read_cells(file)
