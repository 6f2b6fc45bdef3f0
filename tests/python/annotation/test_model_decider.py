"""A model as the decider, played by a scripted server."""

import json
import subprocess
import sys

import anndata
import pandas as pd
import pytest

import schilda
from schilda.graph.store import BUNDLED
from tests.python.support.scripted_models import NK, B, annotate_with, by_stage, knowing, label, stage
from tests.python.support.scripted_server import (
    BAD_KEY,
    CHAT,
    ScriptedServer,
    answer_batch,
    answering,
    error,
    items_of,
    prompt_of,
)

METHODS = ["default", "paper"]


def sensible(_, text):
    return label("B cell" if "MS4A1" in text.splitlines()[0] else "natural killer cell")


def run(script, markers, **settings):
    return annotate_with(knowing(script), markers, **settings)


@pytest.mark.parametrize("method", METHODS)
def test_the_model_decides_and_is_recorded(method):
    result, bodies = run(answering(sensible), {"x": B, "y": NK, "empty": []}, method=method)
    assert result.table.lineage_cl_id.tolist() == ["CL:0000236", "CL:0000623", None]
    assert result.table.decided_by.tolist()[1:] == ["scripted", "graph"]
    record = json.loads(json.dumps(result.to_dict()))["provenance"]["llm"]
    assert (record["method"], len(record["exchanges"])) == (method, len(bodies) + (method == "default"))


@pytest.mark.parametrize("method", METHODS)
def test_only_genes_species_tissue_and_context_are_sent(method):
    markers = {"patient-17": [*B, "private note"], "donor Ada": NK}
    _, bodies = run(answering(sensible), markers, method=method, context="after vaccination")
    sent = json.dumps(bodies)
    assert all(text in sent for text in ("MS4A1", "human", "blood", "after vaccination"))
    assert not any(text in sent.lower() for text in ("patient-17", "donor ada", "private note"))


def test_a_key_alone_turns_no_model_on(monkeypatch):
    with ScriptedServer(answering(sensible)) as server:
        monkeypatch.setenv("OPENAI_API_KEY", "sk-planted")
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert schilda.annotate({"x": B}).provenance["llm"] is None
    assert not server.bodies


def test_agreement_needs_one_round_and_never_lowers_confidence():
    alone = schilda.annotate({"x": B, "y": NK}, tissue="blood").table
    names = dict(zip(["C1", "C2"], alone.cell_type, strict=True))
    result, bodies = run(answering(lambda item, _: label(names[item])), {"x": B, "y": NK})
    assert list(map(stage, bodies)) == ["propose"]
    assert (result.table.confidence >= alone.confidence).all()


def test_by_the_papers_method_the_model_decides_but_the_graph_withholds_confidence():
    result, bodies = run(
        by_stage(propose=label("hepatocyte", reasoning="I am 100% certain.")), {"x": B}, method="paper"
    )
    assert "B cell" not in items_of(bodies[0])["C1"]
    row = result.row("x")
    assert (row["cell_type"], row["status"]) == ("hepatocyte", "uncertain")
    assert row["confidence"] < 0.2


def test_the_model_sees_clusters_outside_its_request():
    _, bodies = run(answering(sensible), {"x": B, "y": NK}, per_request=1)
    first = next(body for body in bodies if list(items_of(body)) == ["C1"] and stage(body) == "propose")
    assert "C2: GNLY NKG7" in prompt_of(first)


@pytest.mark.parametrize("method", METHODS)
def test_a_wrong_id_is_repaired_and_an_invented_gene_removed(method):
    answer = label("plasma cell", "CL:0000980", genes=["mzb1", "APOE"])
    result, _ = run(by_stage(propose=answer), {"x": ["MZB1", "SDC1", "TNFRSF17", "JCHAIN"]}, method=method)
    reasoning = result.evidence["x"]["reasoning"]
    assert result.row("x")["cl_id"] == "CL:0000786"
    assert all(text in reasoning for text in ("repaired from the name", "Cited: MZB1.", "cited APOE"))


def test_a_subtype_outside_the_lineage_is_caught():
    script = by_stage(propose=label("memory B cell"), refine=label("neutrophil"))
    result, _ = run(script, {"x": B}, method="paper")
    assert result.row("x")["cell_type"] == "memory B cell"
    assert "neutrophil" in result.evidence["x"]["reasoning"]


def test_a_label_against_its_own_conclusion_is_asked_again():
    answers = iter(["cytotoxic T cell"])
    reasoning = "No CD3 genes. Conclusion: natural killer cell."
    script = answering(lambda *_: label(next(answers, "natural killer cell"), reasoning=reasoning))
    result, bodies = run(script, {"y": NK})
    assert result.row("y")["lineage"] == "natural killer cell"
    assert "The reasoning concludes natural killer cell" in prompt_of(bodies[1])


def test_a_name_outside_the_ontology_stays_as_text():
    result, _ = run(by_stage(propose=label("=vaccine-primed B cells", "CL:0000182")), {"x": B})
    row = result.row("x")
    assert (row["cl_id"], row["free_text"]) == ("CL:0000236", "=vaccine-primed B cells")


def test_the_models_unknown_is_no_failure():
    default, paper = (
        run(by_stage(propose=label("Unknown")), {"x": B}, method=each)[0].row("x") for each in METHODS
    )
    assert (default["lineage"], default["disagreement"]) == ("B cell", "scripted: Unknown")
    assert paper["status"] == "unknown"


def test_the_paper_refines_each_part_of_a_mixture_alone():
    def answer(item, text):
        if "Major type: B cell" in text:
            return label("naive B cell")
        return label("natural killer cell") if "Major type:" in text else label("B cell", second="NK cell")

    result, bodies = run(answering(answer), {"x": B + NK}, method="paper")
    row = result.row("x")
    assert (row["status"], row["cell_type"], row["second_cl_id"]) == ("mixed", "naive B cell", "CL:0000623")
    assert list(items_of(bodies[-1])) == ["C1", "C1b"]
    assert "co-expressed:" in prompt_of(bodies[1]) and "co-expressed:" not in prompt_of(bodies[2])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("pathways:", {"without": "pathways"}),
        ("co-expressed:", {"without": "coexpression"}),
        ("markers for it", {"without": "markers"}),
        ("may hold two", {"mixture_hint": False}),
        ('"reasoning"', {"explanations": False}),
        ("second opinion", {"wording": "graph"}),
        ("second opinion", {"wording": "model"}),
    ],
)
def test_each_ablation_takes_its_part_out_of_the_prompts(text, options):
    whole, ablated = (
        "".join(map(prompt_of, run(answering(sensible), {"x": B}, method="paper", cache=False, **each)[1]))
        for each in ({}, options)
    )
    assert text in whole and text not in ablated


def thirty_clusters():
    markers = schilda.find_markers(BUNDLED.parent / "pancreas.h5ad", groupby="cluster", only_pos=True)
    lists = markers.groupby("cluster").gene.agg(list).tolist()
    return {str(n): lists[n % len(lists)][n // len(lists) :][:60] for n in range(30)}


def test_the_default_is_cheap_even_when_every_cluster_is_disputed(monkeypatch):
    monkeypatch.setattr("schilda.annotation.llm.default.LEAST_TRUST", 0)
    wordy = by_stage(propose=label("neuron", reasoning="word " * 40, genes=["A"] * 5))
    result, _ = run(wordy, BUNDLED.parent / "pancreas.h5ad", tissue="pancreas", groupby="cluster")
    record = result.provenance["llm"]
    asked = [name for each in record["exchanges"] if each["attempt"] == 1 for name in each["ids"]]
    assert sum(name.startswith("C") for name in asked) == 2 * len(result.table)
    assert record["input_tokens"] + record["output_tokens"] <= 2000 * len(result.table)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("script", [CHAT, BAD_KEY])
def test_a_useless_model_leaves_the_graphs_labels(method, script):
    markers = thirty_clusters()
    with pytest.warns(schilda.RequestsFailed, match="30 of 30"):
        result, bodies = annotate_with(script, markers, method=method)
    assert set(result.table.status) == {"failed"} and result.table.reason.notna().all()
    assert result.table.cl_id.equals(schilda.annotate(markers, tissue="blood").table.cl_id)
    assert len(bodies) <= 20


def test_the_command_writes_the_table_and_then_fails(tmp_path):
    def script(body):
        return error(400) if "C2" in items_of(body) else answering(sensible)(body)

    (tmp_path / "in.csv").write_text(f'cluster,markers\nx,"{",".join(B)}"\ny,"{",".join(NK)}"\n')
    with ScriptedServer(script) as server:
        command = [sys.executable, "-m", "schilda", "annotate", "in.csv", "-o", "out.csv", "--model", "m"]
        command += ["--base-url", server.url, "--model-option", "per_request=1"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert (
        "Warning: The model 'm' gave no answer for 1 of 2" in done.stderr and "Traceback" not in done.stderr
    )
    assert (pd.read_csv(tmp_path / "out.csv").status == "failed").tolist() == [False, True]


@pytest.mark.parametrize("method", METHODS)
def test_a_dry_run_sends_and_changes_nothing(method, capsys):
    cells = anndata.read_h5ad(BUNDLED.parent / "pancreas.h5ad")
    with ScriptedServer(CHAT) as server:
        llm = schilda.LLM(
            "m",
            base_url=server.url,
            method=method,
            dry_run=True,
            context_tokens=100_000,
            input_price=1,
            output_price=4,
        )
        estimate = schilda.annotate(cells, groupby="cluster", llm=llm).provenance["llm"]["estimate"]
    assert not server.bodies and "hilda" not in cells.uns
    assert estimate["requests"] == {"default": 3, "paper": 9}[method]
    assert estimate["cost"] == pytest.approx((estimate["input_tokens"] + 4 * estimate["output_tokens"]) / 1e6)
    assert "nothing was sent" in capsys.readouterr().out


@pytest.mark.parametrize("method", METHODS)
def test_batch_files_give_the_live_table(method, tmp_path):
    script = knowing(
        by_stage(propose=label("lymphocyte"), arbitrate=label("B cell"), refine=label("memory B cell"))
    )
    markers = {"x": B, "y": NK}
    live, _ = annotate_with(script, markers, method=method, cache=False)
    requests, replies = tmp_path / "requests.jsonl", []
    for number in range(4):
        try:
            llm = schilda.LLM("scripted", method=method, requests=requests, replies=replies)
            result = schilda.annotate(markers, tissue="blood", llm=llm)
            break
        except schilda.RepliesPending:
            replies = [tmp_path / f"replies{number}.jsonl"]
            answer_batch(script, requests, replies[0])
    assert number == {"default": 2, "paper": 3}[method]
    pd.testing.assert_frame_equal(result.table, live.table)
