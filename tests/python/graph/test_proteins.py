import pytest

from schilda import annotate, load_graph
from schilda.graph import proteins


def symbols(names, species):
    genes = load_graph().genes
    found = genes.resolve(names, species)
    return [genes.symbols(found[at : at + 1])[0] if gene >= 0 else None for at, gene in enumerate(found)]


@pytest.mark.parametrize(
    ("typed", "human", "mouse"),
    [
        ("CD20", "MS4A1", "Ms4a1"),
        ("CD3", "CD3E", "Cd3e"),
        ("CD8", "CD8A", "Cd8a"),
        ("CD16", None, "Fcgr3"),
        ("CD56", "NCAM1", "Ncam1"),
        ("Ki-67", "MKI67", "Mki67"),
        ("FoxP3", "FOXP3", "Foxp3"),
        ("\N{GREEK SMALL LETTER ALPHA}-SMA", "ACTA2", "Acta2"),
        ("IgM", "IGHM", "Ighm"),
        ("IFN-gamma", "IFNG", "Ifng"),
        ("IL-1\N{GREEK SMALL LETTER BETA}", "IL1B", "Il1b"),
        ("TNF-\N{GREEK SMALL LETTER ALPHA}", "TNF", "Tnf"),
        ("TCF-1", None, None),
        ("insulin", "INS", None),
    ],
)
def test_proteins_names_give_their_genes_or_none(typed, human, mouse):
    assert symbols([typed], "human") + symbols([typed], "mouse") == [human, mouse]


def test_the_table_names_genes_of_the_graph():
    for species, table in (("human", proteins.HUMAN), ("mouse", proteins.MOUSE)):
        single = {name: gene for name, gene in table.items() if " " not in gene}
        assert symbols(list(single), species) == list(single.values())


def test_an_antibody_panel_is_labelled_and_a_doubtful_name_is_reported(caplog):
    panel = {"B": ["CD20", "CD19", "IgD", "IgM", "HLA-DR"], "NK": ["CD56", "CD16", "NKp46", "perforin"]}
    result = annotate(panel)
    assert result.table.lineage.tolist() == ["B cell", "natural killer cell"]
    assert [result.evidence[name]["unresolved"] for name in panel] == [[], ["CD16"]]
    assert "'CD16' can mean FCGR3A or FCGR3B" in caplog.text
