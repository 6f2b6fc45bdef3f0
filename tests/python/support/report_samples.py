"""Results for the tests of the report and the plots."""

import json
import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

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


def demo_cells(**options):
    """The demo's 282 real cells in 9 numbered clusters, annotated."""
    cells = anndata.read_h5ad(Path(schilda.__file__).parent / "data" / "pancreas.h5ad")
    cells.obs["donor"] = pd.Categorical(np.resize(["a", "b", "b"], cells.n_obs))
    schilda.annotate(cells, groupby="cluster", tissue="pancreas", **options)
    return cells


def page_data(page):
    """What the page's script is given."""
    return json.loads(re.search(r'<script id="data" type="application/json">(.*?)</script>', page)[1])
