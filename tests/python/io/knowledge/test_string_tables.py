import gzip

import numpy as np
import pytest

import schilda
from tests.python.support.release_samples import TINY

INFO = "#string_protein_id\tpreferred_name\tannotation\n9606.P1\tCD3D\tOne; of, two\n9606.P2\tCD3E\tTwo\n"
LINKS = "protein1 protein2 combined_score\n9606.P1 9606.P2 900\n9606.P2 9606.P1 900\n9606.P1 9606.P3 150\n"


@pytest.fixture
def edges(tmp_path):
    def imported(text, **options):
        (tmp_path / "pairs.gz").write_bytes(gzip.compress(text.encode()))
        graph = schilda.import_string(tmp_path / "pairs.gz", graph=TINY, output=tmp_path / "graph", **options)
        return {
            (e["gene"], e["partner"]): round(e["weight"], 3)
            for e in graph.table("interacts_with").to_pylist()
        }

    return imported


@pytest.mark.parametrize(
    "text",
    [
        LINKS,
        "#node1\tnode2\tnode1_string_id\tcombined_score\nCD3E\tCD3D\t9606.P2\t0.9\nCD2\tCD5\t9606.P3\t0.399\n",
        "stringId_A\tpreferredName_A\tpreferredName_B\tscore\n9606.P1\tCD3D\tCD3E\t0.9\n",
        "Node1;Node2;Combined score\nCD3D;CD3E;0,9\n;;\n",
    ],
)
def test_strings_forms_agree(edges, tmp_path, text):
    (tmp_path / "info.txt").write_text(INFO)
    assert edges(text, info=tmp_path / "info.txt") == {("human:CD3D", "human:CD3E"): 0.9}


def test_random_pairs_match_the_slow_way(edges, caplog):
    random, expected, lines = np.random.default_rng(0), {}, ["protein1,protein2,combined_score"]
    for _ in range(60):
        a, b = random.choice(["CD2", "CD5", "LCK", "PAX5", "BLK", "NOSUCH"], 2)
        score = random.integers(1000)
        lines.append(f"{a},{b},{score}")
        if score >= 500 and a != b and "NOSUCH" not in (a, b):
            pair = (f"human:{min(a, b)}", f"human:{max(a, b)}")
            expected[pair] = max(expected.get(pair, 0), score / 1000)
    assert edges("\n".join(lines) + "\n", min_score=0.5) == expected
    assert "unknown genes: 'NOSUCH'" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LINKS, {}, "protein.info"),
        (LINKS, {"min_score": 700}, "700 is 0.7"),
        (LINKS, {"min_score": 0.95}, "no pair with a score of 0.95"),
        (LINKS.replace("9606", "7227"), {}, "taxa '7227'"),
        ("node1,node2,score\nCD2,CD5,0.5\nCD2,LCK,700\n", {}, "the score 700"),
        ("node1,node2,score\nCD2,CD5,0.5\nCD2,LCK,\n", {}, "an empty score"),
        ("node1,node2\nFOO,BAR\n", {}, "No pair has two known genes"),
        ("node1,node2\n", {}, "no rows"),
        ("a,b\nCD2,CD5\n", {}, "name no pair of proteins"),
    ],
)
def test_bad_tables_are_refused(edges, text, options, message):
    with pytest.raises(schilda.InputError, match=message):
        edges(text, **options)
