import pytest

import schilda
from schilda.graph import factor_synonyms
from schilda.graph.factors import identify, named_within, spelling_key

GENES = schilda.load_graph().genes


@pytest.mark.parametrize(
    ("names", "factor", "gene"),
    [
        (["TGF-β1", "TGF-BETA", "Tgfb1 KO", "recombinant TGF-beta 1"], "TGFB1", "TGFB1"),
        (["TNF-α", "TNF-ALPHA treatment"], "TNF", "TNF"),  # noqa: RUF001
        (["ALCOHOL", "EtOH exposure", "Ethanol withdrawal"], "ethanol", ""),
        (["LPS", "lipopolysaccharide (LPS)"], "LPS", ""),
        (["MK-801", "MK801", "mk 801 injection"], "MK-801", ""),
        (["Ctip2 cKO", "BCL11B"], "BCL11B", "BCL11B"),
    ],
)
def test_spellings_give_one_factor(names, factor, gene):
    found = identify(names, GENES)
    assert set(zip(found.factor, found.gene, strict=True)) == {(factor, gene)}


def test_abbreviations_are_not_taken_for_genes_aliases():
    names = ["ATP", "THC", "TMT", "PP2", "CS", "MET-1", "Fer-1", "PKC inhibition", "ERK KO", "LPS + IFNG"]
    assert set(identify(names, GENES).gene) == {""}


def test_an_action_is_split_off_only_from_what_is_known():
    names = ["Pten cKO", "CSF1R inhibitor", "SIRT1 OE", "optogenetic inhibition", "optogenetic activation"]
    found = identify(names, GENES)
    assert list(found.action) == ["knockout", "inhibition", "overexpression", "", ""]
    assert list(found.factor) == ["PTEN", "CSF1R", "SIRT1", *names[3:]]


def test_a_longer_name_holds_its_factors():
    assert {"ethanol", "ifng"} <= named_within(["chronic alcohol exposure + IFN-gamma"], GENES)


def test_the_tables_name_current_genes_and_no_synonym_twice():
    symbols = list(factor_synonyms.GENES)
    assert GENES.symbols(GENES.resolve(symbols, "human")) == symbols
    tables = [*factor_synonyms.GENES.items(), *factor_synonyms.OTHERS.items()]
    keys = [spelling_key(each) for name, others in tables for each in [name, *others.split("; ")] if each]
    assert len(keys) == len(set(keys))
