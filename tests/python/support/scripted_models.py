"""Scripts that play a language model which labels clusters."""

import re

import schilda
from schilda.annotation.llm.known_lists import KNOWN_LISTS
from tests.python.support.scripted_server import ScriptedServer, answering, items_of

B = ["MS4A1", "CD79A", "CD79B", "CD19", "BANK1", "CD22"]
NK = ["GNLY", "NKG7", "KLRD1", "KLRF1", "PRF1", "GZMB"]
_KNOWN = {f"Markers: {genes}": term for term, genes in KNOWN_LISTS.items()}


def label(name, cl_id="", **others):
    """Every field that any stage asks for."""
    blank = {"genes": [], "reasoning": "", "lineage": "", "alternative": "", "second": ""}
    return blank | {"name": name, "cl_id": cl_id, "candidates": [{"name": name, "cl_id": cl_id}]} | others


def stage(body):
    asked = items_of(body)
    if "K1" in asked:
        return "known lists"
    text = "\n".join(asked.values())
    return (
        "refine"
        if "Major type:" in text
        else "arbitrate"
        if re.search("Readings:|Candidates:", text)
        else "propose"
    )


def knowing(script):
    """A model that names the known lists rightly, and answers the rest as `script`."""
    known = answering(lambda _, text: label(_KNOWN[text]))
    return lambda body: (known if stage(body) == "known lists" else script)(body)


def by_stage(**answers):
    return lambda body: answering(lambda *_: answers.get(stage(body), answers["propose"]))(body)


def by_gene(**names):
    """Names each cluster after the first of these genes that it lists."""

    def answer(_, text):
        listed = text.splitlines()[0].split()
        return label(next((name for gene, name in names.items() if gene in listed), "Unknown"))

    return answering(answer)


def annotate_with(script, x, *, tissue="blood", without=(), groupby=None, **settings):
    """The result, and the requests about clusters."""
    with ScriptedServer(script) as server:
        llm = schilda.LLM("scripted", base_url=server.url, **settings)
        result = schilda.annotate(x, groupby=groupby, tissue=tissue, llm=llm, without=without)
    return result, [body for body in server.bodies if stage(body) != "known lists"]
