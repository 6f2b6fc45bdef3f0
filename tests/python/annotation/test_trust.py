"""How far models are believed, alone and in consensus."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

import schilda
from tests.python.support.scripted_models import (
    NK,
    B,
    annotate_with,
    by_gene,
    by_stage,
    knowing,
    label,
    stage,
)
from tests.python.support.scripted_server import BAD_KEY, ScriptedServer, answer_batch, answering, items_of

SURE = {
    "b": B,
    "nk": NK,
    "pdc": ["LILRA4", "CLEC4C", "IL3RA", "IRF7", "TCF4", "PLD4"],
    "plasma": ["MZB1", "JCHAIN", "SDC1", "TNFRSF17", "XBP1", "DERL3"],
}
# Genes of two myeloid types, between which the graph cannot choose.
DOUBTFUL = {"myeloid": ["LYZ", "CST3", "HLA-DRA", "AIF1", "CD74", "FCER1G"]}
CLUSTERS = SURE | DOUBTFUL


@pytest.fixture(scope="module")
def alone():
    return schilda.annotate(CLUSTERS, tissue="blood").table


@pytest.fixture(scope="module")
def rival(alone):
    """A label that the doubtful cluster's genes allow, and that is not the graph's."""
    assert (alone.status[0], alone.status[4]) == ("confident", "uncertain")
    return "monocyte" if "dendritic" in alone.lineage[4] else "conventional dendritic cell"


@pytest.fixture(scope="module")
def good(alone, rival):
    return knowing(
        by_gene(
            **dict(
                zip(["MS4A1", "GNLY", "LILRA4", "MZB1", "LYZ"], [*alone.cell_type[:4], rival], strict=True)
            )
        )
    )


def consensus(*scripts, **settings):
    with ExitStack() as stack:
        servers = [stack.enter_context(ScriptedServer(script)) for script in scripts]
        llms = [schilda.LLM(f"m{at}", base_url=each.url, **settings) for at, each in enumerate(servers)]
        return schilda.annotate(CLUSTERS, tissue="blood", llm=llms), servers


def test_a_good_model_overrules_the_graphs_doubt_and_the_table_says_so(good, alone, rival):
    result, bodies = annotate_with(good, CLUSTERS)
    assert result.table.cell_type.tolist() == [*alone.cell_type[:4], rival]
    assert result.table.disagreement.tolist() == [None] * 4 + [f"graph: {alone.cell_type[4]}"]
    assert [list(items_of(body)) for body in bodies if stage(body) == "arbitrate"] == [["C5"]]


@pytest.mark.parametrize("knows_lists", [False, True])
def test_a_model_that_calls_everything_a_kupffer_cell_changes_nothing(knows_lists, alone, caplog):
    script = by_stage(propose=label("Kupffer cell"))
    result, bodies = annotate_with(knowing(script) if knows_lists else script, CLUSTERS)
    shown = ["cl_id", "confidence", "status", "decided_by"]
    pd.testing.assert_frame_equal(result.table[shown], alone[shown])
    assert set(result.table.disagreement) == {"scripted: Kupffer cell"}
    assert list(map(stage, bodies)) == ["propose"]
    assert "no vote" in caplog.text and "too little trust" in result.evidence["b"]["reasoning"]


def test_one_wild_answer_of_a_good_model_leaves_a_sure_label(good, alone):
    def script(body):
        answers = good(body)["answers"]
        return {"answers": [each | label("hepatocyte") if each["id"] == "C1" else each for each in answers]}

    row = annotate_with(script, CLUSTERS)[0].row("b")
    assert (row["cl_id"], row["disagreement"]) == (alone.cl_id[0], "scripted: hepatocyte")
    assert row["confidence"] < alone.confidence[0]


def test_a_subtype_of_another_tissue_is_not_taken():
    markers = {"m": ["C1QA", "C1QB", "CD68", "CSF1R", "AIF1", "CD163"]}
    result, _ = annotate_with(knowing(by_gene(C1QA="microglial cell")), markers, tissue="pancreas")
    assert result.row("m")["lineage"] == "macrophage"
    assert "microglial cell, was not taken" in result.evidence["m"]["reasoning"]


def test_a_subtype_never_borrows_its_lineages_certainty():
    row = annotate_with(by_gene(MS4A1="IgE memory B cell"), {"b": B}, method="paper")[0].row("b")
    assert (row["cell_type"], row["status"]) == ("IgE memory B cell", "uncertain")
    assert row["lineage_confidence"] > 0.83


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_model_names_no_tumour_that_the_user_did_not(method):
    markers = {"x": ["KRT19", "KRT8", "S100P", "CEACAM6", "TFF1"]}
    script = knowing(by_stage(propose=label("malignant cell")))
    result, _ = annotate_with(script, markers, tissue="pancreas", method=method)
    assert result.table.cl_id.equals(schilda.annotate(markers, tissue="pancreas").table.cl_id)


def test_two_good_models_and_a_bad_one_label_as_the_good_ones_do(good, rival):
    two, _ = consensus(good, good)
    three, servers = consensus(good, by_stage(propose=label("Kupffer cell")), good)
    shown = ["cl_id", "confidence", "status"]
    pd.testing.assert_frame_equal(three.table[shown], two.table[shown])
    assert (three.table.cell_type[4], three.table.decided_by[4]) == (rival, "m0, m2")
    assert [len(server.bodies) for server in servers] == [3, 2, 3]
    record = json.loads(json.dumps(three.provenance["llm"]))
    assert (record["requests"], len(record["exchanges"])) == (8, 8)
    assert [each["trust"] > 0.5 for each in record["models"]] == [True, False, True]


def test_the_majority_of_equally_good_models_wins(good, alone, rival):
    names = dict(zip(["C1", "C2", "C3", "C4", "C5"], alone.cell_type, strict=True))
    graphs = knowing(answering(lambda item, _: label(names[item])))
    assert consensus(good, graphs, graphs)[0].table.cell_type[4] == alone.cell_type[4]


def test_a_model_that_fails_does_not_stop_the_others(good, rival):
    with ScriptedServer(good) as server, ScriptedServer(BAD_KEY) as refusing:
        llms = [
            schilda.LLM("refused", base_url=refusing.url),
            schilda.LLM("keyless", base_url=refusing.url, api_key_env="NOT_SET_ANYWHERE"),
            schilda.LLM("good", base_url=server.url),
        ]
        with pytest.warns(schilda.RequestsFailed, match="decided without it") as caught:
            table = schilda.annotate(CLUSTERS, tissue="blood", llm=llms).table
    assert len(caught) == 2 and "NOT_SET_ANYWHERE" in str(caught[1].message)
    assert "failed" not in set(table.status) and table.cell_type[4] == rival


def test_the_limit_on_requests_is_for_all_the_models_together(good):
    with pytest.warns(schilda.RequestsFailed, match="limit of 5 requests"):
        _, servers = consensus(good, good, max_requests=5)
    assert sum(len(server.bodies) for server in servers) == 5


def test_models_share_one_batch_file(good, rival, tmp_path):
    requests, replies, counts = tmp_path / "requests.jsonl", [], []
    for number in range(3):
        try:
            llms = [schilda.LLM(name, requests=requests, replies=replies) for name in "ab"]
            table = schilda.annotate(CLUSTERS, tissue="blood", llm=llms).table
        except schilda.RepliesPending:
            replies = [tmp_path / f"replies{number}.jsonl"]
            counts.append(answer_batch(good, requests, replies[0]))
    assert (counts, table.cell_type[4], table.decided_by[4]) == ([4, 2], rival, "a, b")


def test_the_command_takes_several_models(good, tmp_path):
    pd.Series(CLUSTERS, name="markers").str.join(",").rename_axis("cluster").to_csv(tmp_path / "in.csv")
    with ScriptedServer(good) as server:
        command = [
            sys.executable,
            "-m",
            "schilda",
            "annotate",
            "in.csv",
            "-o",
            "out.csv",
            "--tissue",
            "blood",
        ]
        subprocess.run(
            [*command, "--model", "a", "--model", "b", "--base-url", server.url], cwd=tmp_path, check=True
        )
    assert set(pd.read_csv(tmp_path / "out.csv").decided_by) == {"a, b"}


@pytest.mark.parametrize(
    ("llm", "message"),
    [
        ([], "empty list"),
        (["ollama/a", "ollama/a"], "twice"),
        (["ollama/a", {"model": "ollama/b", "method": "paper"}], "one model"),
        (
            ["ollama/a", {"model": "ollama/b", "max_cost": 1, "input_price": 1, "output_price": 1}],
            "no prices",
        ),
    ],
)
def test_a_list_that_cannot_be_a_consensus_is_refused(llm, message):
    with pytest.raises(schilda.InputError, match=message):
        schilda.annotate(SURE, llm=llm)


def test_one_models_dry_run_keeps_all_from_sending(good):
    with ScriptedServer(good) as server:
        one, two = (schilda.LLM(name, base_url=server.url, dry_run=name == "b") for name in "ab")
        both, single = (schilda.annotate(SURE, llm=llm).dry_run for llm in ([one, two], two))
    assert not server.bodies and both.requests == 2 * single.requests
