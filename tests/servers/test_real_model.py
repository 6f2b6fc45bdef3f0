"""The protocol against a real llama-server, which `.ci/llama.sh` starts. Its small model labels at chance."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import schilda
from schilda.annotation.llm import default

MARKERS = {"b": ["MS4A1", "CD79A", "CD79B"], "nk": ["GNLY", "NKG7", "KLRF1"]}


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_real_server_is_understood(method, tmp_path, monkeypatch):
    # The model writes about ten tokens a second, and may not stop by itself.
    monkeypatch.setattr(default, "KNOWN_LISTS", dict(list(default.KNOWN_LISTS.items())[:2]))
    llm = schilda.LLM(
        os.environ["SCHILDA_TEST_LLM_MODEL"],
        base_url=os.environ["SCHILDA_TEST_LLM_URL"],
        method=method,
        explanations=False,
        temperature=0,
        max_tokens=250,
        cache=tmp_path,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", schilda.RequestsFailed)
        result = schilda.annotate(MARKERS, tissue="blood", llm=llm)
    record, alone = result.provenance["llm"], schilda.annotate(MARKERS, tissue="blood").table
    assert record["input_tokens"] > 100 and record["output_tokens"] > 10
    assert any('"answers"' in exchange["reply"] for exchange in record["exchanges"])
    for row, graph in zip(result.table.itertuples(), alone.itertuples(), strict=True):
        if row.status == "failed":
            assert row.cl_id == graph.cl_id and row.reason
        elif method == "default":
            assert row.cl_id == graph.cl_id
        else:
            assert row.decided_by == llm.model
            # However it guesses, a wrong label is not passed off as certain.
            assert row.lineage == graph.lineage or row.status != "confident" or row.cl_id is None


def test_a_real_server_is_reached_from_r(r_library):
    script = """
        llm <- scHilda::hilda_llm(Sys.getenv("SCHILDA_TEST_LLM_MODEL"), base_url = Sys.getenv("SCHILDA_TEST_LLM_URL"),
                                  method = "paper", explanations = FALSE, temperature = 0, max_tokens = 250,
                                  cache = FALSE)
        labels <- scHilda::annotate_hilda(list(nk = c("GNLY", "NKG7", "KLRF1")), llm = llm)
        cat(attr(labels, "hilda")$provenance$llm$output_tokens)"""
    environment = os.environ | {"R_LIBS": str(r_library), "RETICULATE_PYTHON": sys.executable}
    done = subprocess.run(["Rscript", "-e", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 10


@pytest.fixture(scope="module")
def r_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    subprocess.run(["R", "CMD", "INSTALL", f"--library={library}", Path(__file__).parents[2]], check=True)
    return library
