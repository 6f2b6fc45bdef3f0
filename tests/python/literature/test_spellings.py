import pandas as pd

import schilda
from schilda.literature.extraction.spellings import merged_names
from schilda.literature.records import add_regulations


def test_spellings_of_one_factor_merge_and_other_factors_stay_apart():
    groups = [
        ["IL-1β", "IL-1β", "IL-1 beta", "Il1b"],
        ["LPS", "lipopolysaccharide"],
        *([name] for name in ["miR-1-2", "miR-12", "NAD+", "NAD", "Aβ", "Ab", "rapamycin", "mTOR"]),
        *([name] for name in ["MT", "melatonin", "metallothionein"]),
    ]
    text = "Lipopolysaccharide (LPS), target of rapamycin (mTOR), melatonin (MT) and metallothionein (MT)."
    names = [name for group in groups for name in group]
    merged = merged_names(names, [text] * len(names), schilda.load_graph())
    assert merged == [group[0] for group in groups for _ in group]


def test_the_spelling_that_the_graph_has_wins():
    held = pd.DataFrame({"factor_name": ["TGF-beta 1"], "cell_type_mapping": ["astrocyte"]})
    graph = add_regulations(schilda.load_graph(), held, source="earlier")
    assert merged_names(["TGFβ1", "Tgfb1"], ["", ""], graph) == ["TGF-beta 1"] * 2
