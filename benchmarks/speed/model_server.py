"""A model on the loopback interface that takes a fixed time to answer."""

import re

from tests.python.support.scripted_server import ScriptedServer, answering, delayed

SENTENCE = "Knockout of {} reduced phagocytosis in microglia."
_FINDING = {
    "kind": "other gene",
    "action": "knockout",
    "cells": "microglia",
    "cell_type": "microglial cell",
    "effect": "phagocytosis",
    "direction": "down",
    "confidence": 10,
}


def model_server(delay: float) -> ScriptedServer:
    return ScriptedServer(delayed(delay, answering(_answer)))


def _answer(item: str, text: str) -> dict[str, object]:
    """The fields of every question at once. Labels are wrong or too broad, so that every stage is needed."""
    if found := re.search(SENTENCE.format(r"(\S+)"), text):
        findings = [{"sentence": found[0], "factor": found[1], **_FINDING}]
        return {"relevant": True, "findings": findings, "factor": "less", "measure": "down"}
    term = {"name": "epithelial cell" if int(re.sub(r"\D", "", item)) % 2 else "neuron", "cl_id": ""}
    blanks = dict.fromkeys(["reasoning", "lineage", "alternative", "second"], "")
    return term | blanks | {"genes": [], "candidates": [term]}
