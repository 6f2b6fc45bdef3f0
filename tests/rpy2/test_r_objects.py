import os
import subprocess
import sys
from pathlib import Path

import anndata
import pandas as pd
import pytest

import schilda
from schilda.io.r.session import call_r
from schilda.io.r_objects import labelled

DEMO = Path(schilda.__file__).parent / "data" / "pancreas.h5ad"
# R, once embedded, sets R_HOME and other variables that children would inherit.
ENVIRONMENT = dict(os.environ)
CONTAINERS = ["seurat", "experiment"]


def r(code):
    call_r("invisible")
    from rpy2 import rinterface

    return rinterface.evalr(code)


def command(*args, **variables):
    line = [sys.executable, "-m", "schilda", *args]
    return subprocess.run(line, capture_output=True, text=True, env=ENVIRONMENT | variables)


@pytest.fixture(scope="module")
def expected():
    return schilda.annotate(DEMO, groupby="cluster", tissue="pancreas").table


@pytest.mark.parametrize("container", CONTAINERS)
def test_files_and_live_objects_get_the_labels_of_the_anndata(saved, expected, container):
    path = saved / f"{container}.rds"
    pd.testing.assert_frame_equal(schilda.annotate(path, tissue="pancreas").table, expected)
    live = r("readRDS")(str(path))
    result = schilda.annotate(live, groupby="cluster", tissue="pancreas")
    pd.testing.assert_frame_equal(result.table, expected)
    assert str(schilda.results(labelled(live, result)).explain(0)) == str(result.explain(0))
    pd.testing.assert_frame_equal(schilda.find_markers(live), schilda.find_markers(DEMO, groupby="cluster"))


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_command_writes_the_object_back_with_all_else_intact(saved, expected, container, tmp_path):
    source, output = saved / f"{container}.rds", tmp_path / "out.rds"
    run = command("annotate", source, "--tissue", "pancreas", "-o", output)
    assert run.returncode == 0, run.stderr
    pd.testing.assert_frame_equal(schilda.results(output).table, expected)
    out = r("readRDS")(str(output))
    ids, clusters = r("function(x) list(x$hilda_cl_id, as.character(x$cluster))")(out)
    assert list(ids) == expected.set_index("cluster").cl_id[list(clusters)].tolist()
    intact = r("""function(out, source) {
        slots <- if (inherits(out, "Seurat")) c("meta.data", "misc") else c("colData", "metadata")
        columns <- attr(out, slots[1])
        attr(out, slots[1]) <- columns[, !startsWith(names(columns), "hilda_")]
        attr(out, slots[2]) <- list()
        identical(out, readRDS(source))
    }""")
    assert intact(out, str(source))[0]


def test_live_tables_and_lists():
    genes = 'c("MS4A1", "CD79A", "CD79B", "CD19")'
    for code in (f"list(`01` = {genes})", f'data.frame(cluster = factor("01"), gene = {genes})'):
        assert schilda.annotate(r(code)).row("01")["lineage"] == "B cell"


def test_an_aucell_result_for_an_experiment(saved):
    result = schilda.annotate(saved / "experiment.rds", aucell=saved / "aucell.rds", tissue="pancreas")
    assert result.evidence["0"]["activity"][0]["name"] == "type B pancreatic cell"


def test_an_anndata_is_written_as_an_experiment(expected, tmp_path):
    source, output = tmp_path / "in.h5ad", tmp_path / "out.rds"
    cells = anndata.read_h5ad(DEMO)
    cells.obs["Cell groups"] = cells.obs.cluster
    cells.write_h5ad(source)
    run = command("annotate", source, "--groupby", "Cell groups", "--tissue", "pancreas", "-o", output)
    assert run.returncode == 0, run.stderr
    pd.testing.assert_frame_equal(schilda.results(output).table, expected)
    again = schilda.annotate(output, groupby="cluster", tissue="pancreas")
    pd.testing.assert_frame_equal(again.table, expected)


def test_bad_input(saved, tmp_path):
    with pytest.raises(schilda.InputError, match="no column 'leiden'"):
        schilda.annotate(saved / "seurat.rds", groupby="leiden")
    cut = tmp_path / "cut.rds"
    cut.write_bytes((saved / "seurat.rds").read_bytes()[:5000])
    with pytest.raises(schilda.InputError, match=r"cut\.rds"):
        schilda.annotate(cut)


def test_a_missing_r_is_named(saved):
    run = command("annotate", saved / "seurat.rds", PATH="", R_HOME="")
    assert run.returncode == 1
    assert "pip install rpy2 anndata2ri" in run.stderr


def test_a_missing_r_is_named_before_the_work(tmp_path):
    run = command("annotate", DEMO, "--groupby", "cluster", "-o", tmp_path / "out.rds", PATH="", R_HOME="")
    assert run.stderr.startswith("Error: R objects need R")


def test_starting_r_leaves_the_library_path_of_child_processes(saved):
    schilda.annotate(saved / "seurat.rds")
    seen = subprocess.check_output(["sh", "-c", 'printf %s "$LD_LIBRARY_PATH"'], text=True)
    assert seen == ENVIRONMENT.get("LD_LIBRARY_PATH", "")
