"""A trained link model, stored and restored."""

from pathlib import Path

import numpy as np
import pandas as pd

from schilda.archives import Format
from schilda.files import replacing
from schilda.links.evaluation import Scorer
from schilda.links.ranker import Ranker
from schilda.links.rotate import RotatE
from schilda.links.triples import Triples, Vocabulary

# The ranker's weights fit its features in their order, so a change to those needs a new version.
FORMAT = Format("schilda link model", 2)
MODELS: dict[str, type[Ranker] | type[RotatE]] = {"ranker": Ranker, "rotate": RotatE}


def write_model(path: Path, name: str, scorer: Scorer, valid: np.ndarray) -> None:
    vocabulary = scorer.triples.vocabulary
    facts = {"model": name, "entities": list(vocabulary.entities), "relations": list(vocabulary.relations)}
    with replacing(path) as draft:
        FORMAT.write(draft, facts, scorer.arrays() | {"triples": scorer.triples.rows, "valid": valid})


def read_model(path: Path) -> tuple[str, Scorer, np.ndarray]:
    with FORMAT.reading(path, str(path)) as (manifest, arrays):
        vocabulary = Vocabulary(
            pd.Index(manifest["entities"], name="entity"), pd.Index(manifest["relations"])
        )
        triples, valid = Triples(vocabulary, arrays["triples"]), arrays["valid"]
        rows = np.concatenate([triples.rows, valid])
        if (rows < 0).any() or (rows >= [triples.size, len(vocabulary.relations), triples.size]).any():
            raise ValueError("its triples do not fit its entities")
        return manifest["model"], MODELS[manifest["model"]].restored(triples, arrays), valid
