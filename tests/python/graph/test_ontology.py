import math
from itertools import pairwise, product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schilda import load_graph
from schilda.graph.ontology import Ontology, name_key

SIZE = 8
TERMS = range(SIZE)
quick = settings(max_examples=30)
# Term 0 is the root, and every other term has parents before it.
hierarchies = st.tuples(
    st.just(set()), *(st.sets(st.integers(0, n), min_size=1, max_size=2) for n in TERMS[:-1])
)


def build(parents):
    ids = [f"X:{term}" for term in range(len(parents))]
    edges = [{"child": ids[child], "parent": ids[p]} for child, above in enumerate(parents) for p in above]
    return Ontology(pa.table({"id": ids, "name": ids}), pa.Table.from_pylist(edges))


def closure(parents, term):
    return {term}.union(*(closure(parents, parent) for parent in parents[term]))


def information(parents, term):
    return -math.log(sum(term in closure(parents, other) for other in TERMS) / SIZE)


@quick
@given(hierarchies)
def test_closure_matches_a_recursive_walk(parents):
    ontology = build(parents)
    for a, b in product(TERMS, TERMS):
        below = b in closure(parents, a)
        assert (ontology.is_a(a, b), b in ontology.ancestors(a), a in ontology.descendants(b)) == (below,) * 3
        assert ontology.compatible(a, b) == (below or a in closure(parents, b))


@quick
@given(hierarchies)
def test_similarity_is_lins(parents):
    ontology, said = build(parents), [information(parents, term) for term in TERMS]
    together = ontology.similarities(np.arange(SIZE))
    for a, b in product(TERMS, TERMS):
        shared = max(said[term] for term in closure(parents, a) & closure(parents, b))
        expected = 1 if a == b else 2 * shared / (said[a] + said[b])
        assert [ontology.similarity(a, b), together[a, b]] == pytest.approx([expected] * 2, abs=1e-5)


@quick
@given(hierarchies, st.sets(st.sampled_from(TERMS)))
def test_nearest_is_the_most_specific_marked_ancestor(parents, marked):
    for term, found in enumerate(build(parents).nearest(np.isin(TERMS, list(marked)))):
        choices = closure(parents, term) & marked or {term}
        assert found in choices
        assert information(parents, found) == max(information(parents, choice) for choice in choices)


@quick
@given(hierarchies)
def test_a_path_runs_from_the_root_through_the_ancestor(parents):
    ontology = build(parents)
    for through in closure(parents, SIZE - 1):
        path = ontology.path(SIZE - 1, through)
        assert (path[0], path[-1], through in path) == (0, SIZE - 1, True)
        assert all(parent in parents[child] for parent, child in pairwise(path))


def test_a_cycle_ends():
    ontology = build([{2}, {0}, {1}])
    assert ontology.ancestors(0).tolist() == sorted(ontology.path(0, 1)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cl_0000084", "CL:0000084"),
        ("T cells", "CL:0000084"),
        ("CD4+ T cells", "CL:0000624"),
        ("CD14+ monocytes", "CL:0001054"),
        ("NK", "CL:0000623"),
        ("β cell", "CL:0000169"),
        ("CD4- T cell", None),
        ("", None),
    ],
)
def test_find(text, expected):
    ontology = load_graph().cell_types
    assert ontology.find(text) == ontology.index.get(expected)


def test_a_level_stays_with_its_marker():
    assert name_key("CD4+CD8- thymocytes") == name_key("thymocyte, CD8-negative, CD4-positive")
    assert name_key("CD4+CD8- thymocytes") != name_key("CD4-CD8+ thymocytes")


def test_a_misspelling_gets_a_suggestion():
    ontology = load_graph().cell_types
    assert ontology.names[ontology.suggest("hepatocite")[0]] == "hepatocyte"
