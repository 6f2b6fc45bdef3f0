import pytest

from schilda.errors import InputError
from schilda.io.knowledge.obo import read_obo


def read(tmp_path, parents):
    stanzas = (f"[Term]\nid: CL:{term}\nis_a: CL:{parent}\n" for term, parent in parents.items())
    (tmp_path / "cl.obo").write_text("[Term]\nid: CL:0\n" + "".join(stanzas))
    return read_obo(tmp_path / "cl.obo")


def test_a_cycle_is_named(tmp_path):
    with pytest.raises(InputError, match=r"terms 'CL:[23]', 'CL:[23]' are kinds of one another"):
        read(tmp_path, {1: 0, 2: 3, 3: 2})


def test_depth_is_limited(tmp_path):
    assert len(read(tmp_path, {term: term - 1 for term in range(1, 200)})) == 200
    with pytest.raises(InputError, match="200 levels"):
        read(tmp_path, {term: term - 1 for term in range(1, 201)})


def test_parents_beyond_a_cut_are_named(tmp_path, caplog):
    read(tmp_path, {1: 0, 2: 9})
    assert "names the parents 'CL:9'" in caplog.text
