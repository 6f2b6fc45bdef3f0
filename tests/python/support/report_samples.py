"""Results for the tests of the report and the plots."""

import json

import schilda
from tests.python.support.textbook import MARKERS

HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)>$\\x$"
NAMES = ["<script>", "</script>", "$\\x$", "=1+1", "細胞\x01", '" onfocus="alert(3)']


def hostile_result():
    """Markup in the clusters' names, a model's text and the genes. The last cluster is unknown."""
    lists = dict(zip(NAMES, MARKERS.values(), strict=False)) | {"10": ["RPL3", "RPS6"]}
    lists["<script>"] = [*lists["<script>"], HOSTILE]
    text = json.dumps(schilda.annotate(lists).to_dict())
    stored = json.loads(text.replace("CD3D", "<b>$\\\\y$</script>"))
    stored["table"][0] |= {"decided_by": HOSTILE, "free_text": HOSTILE, "reason": HOSTILE}
    stored["evidence"]["<script>"] |= {
        "reasoning": HOSTILE,
        "citations": [{"gene": HOSTILE, "pmids": [HOSTILE]}],
    }
    stored["provenance"]["llm"] = {"model": HOSTILE}
    return schilda.Result.from_dict(stored)
