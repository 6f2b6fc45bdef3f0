import random

import pytest

from schilda.literature.extraction.abstracts import Abstract

SENTENCES = [
    "We do not find that IL-10 activates microglia.",
    "E. coli raised TNF\u2013α by 2.5 times (Fig. 2).",  # noqa: RUF001
    "miR-124 had no effect on astrocytes.",
]
PAPER = Abstract.of("1", "A title about neurons", " ".join(SENTENCES))


@pytest.mark.parametrize(
    ("quotation", "sentence"),
    [
        ("IL-10 activates microglia", SENTENCES[0]),
        ('"raised  tnf-α by 2.5 times."', SENTENCES[1]),  # noqa: RUF001
        ("had no effect", SENTENCES[2]),
        ("We do find that IL-10 activates microglia.", None),
        ("We do not ... activates microglia.", None),
        ("A title about neurons", None),
        ("microglia", None),
        (". . .", None),
    ],
)
def test_a_quotation_gives_its_whole_sentence_or_nothing(quotation, sentence):
    assert PAPER.sentence_of(quotation) == sentence


def test_any_run_of_words_is_found_and_none_with_a_word_changed():
    words, draw = PAPER.text.split(), random.Random(0)
    for _ in range(200):
        start = draw.randrange(len(words) - 3)
        run = words[start : draw.randint(start + 3, len(words))]
        assert " ".join(run) in PAPER.sentence_of(" ".join(run)) in PAPER.text
        run[draw.randrange(len(run))] = "lowered"
        assert PAPER.sentence_of(" ".join(run)) is None


def test_names_are_found_as_whole_words():
    assert all(map(PAPER.names, ["IL10", "astrocyte", "Neurons", "miR 124"]))
    assert not any(map(PAPER.names, ["IL-1", "glia", "LPS", "", "-"]))
