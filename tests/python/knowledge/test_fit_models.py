import numpy as np
import pandas as pd

from knowledge.fit_models.cases import read_cases
from knowledge.fit_models.models import Run, fit
from knowledge.fit_models.stand_ins import STAND_INS
from schilda.annotation.llm.known_lists import KNOWN_LISTS
from schilda.annotation.llm.opinions import Opinion
from schilda.annotation.llm.replies import ModelLabel


def test_the_fit_trusts_a_sound_model_and_not_a_spoilt_one(tmp_path):
    lists = [genes.replace(" ", ",") for genes in KNOWN_LISTS.values()]
    # Only a model can name this one.
    lists[0] = "GNLY,NKG7,CCL5,CST7"
    columns = {"study": "a", "species": "human", "tissue": "", "markers": lists, "cl_ids": list(KNOWN_LISTS)}
    pd.DataFrame(columns).to_csv(tmp_path / "cases.csv")
    (case,) = read_cases(tmp_path / "cases.csv")
    truths = [case.view.ontology.index[term] for term in KNOWN_LISTS]
    labels, rng = dict(enumerate(map(ModelLabel, truths))), np.random.default_rng(0)
    good = Opinion("good", labels, labels, dict(zip(truths, truths, strict=True)))
    runs = {name: Run(case, each.opinion(case, good, rng), good, 1) for name, each in STAND_INS.items()}
    sound = Run(case, good, good, len(runs))
    weights = fit([sound, *runs.values()])
    assert sound.consensus(weights).chosen() == truths
    assert runs["always wrong"].consensus(weights).chosen() == [call.term for call in case.view.calls]
