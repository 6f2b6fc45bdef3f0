from schilda import annotate
from schilda.result.explanation import WIDTH, Explanation
from tests.python.support.textbook import MARKERS


def test_every_kind_of_reason_is_given():
    genes = [*MARKERS["T"][1:], "FOO1X"]
    explanation = annotate({"a": genes}).explain("a")
    sections = dict(explanation.sections())
    assert {"Pathways", "Citations", "Other terms"} <= set(sections)
    assert set(sections["Supporting"].split(", ")) <= set(genes)
    assert "CD3D" in sections["Missing"]
    assert sections["Unresolved"] == "FOO1X"
    assert sections["Ontology"].startswith("cell > ")
    assert sections["Ontology"].endswith(explanation.label["cell_type"])
    assert explanation.label["cl_id"] in explanation.headline()


def test_an_unknown_cluster_gives_only_its_reason():
    explanation = annotate({"a": ["RPL3", "RPS6"]}).explain("a")
    assert explanation.headline() == "Cluster a: Unknown, unknown"
    assert list(dict(explanation.sections())) == ["Reason"]


def test_lines_never_break_inside_a_gene():
    plain = annotate({"a": []}).explain("a")
    text = str(Explanation(plain.label, plain.evidence | {"unresolved": ["ABC-DEFGHI"] * 30}))
    assert text.count("ABC-DEFGHI") == 30
    assert max(map(len, text.splitlines())) <= WIDTH
