import numpy as np
import pandas as pd
import pytest

from schilda.errors import InputError
from schilda.io.cells.groups import find_groups


@pytest.mark.parametrize(
    ("column", "names", "codes"),
    [
        (pd.Categorical(["a", "b", None, "a"], ["z", "b", "a"]), ["b", "a"], [1, 0, -1, 1]),
        (
            ["10", "2", "01", "1", "7_0", "NA", None],
            ["01", "1", "2", "7_0", "10", "NA"],
            [4, 2, 0, 1, 3, 5, -1],
        ),
        ([10, 2, -1, -2], ["-2", "-1", "2", "10"], [3, 2, 1, 0]),
        ([1.0, np.nan, 0.0], ["0", "1"], [1, -1, 0]),
        (pd.array([3, None, 1], "Int64"), ["1", "3"], [1, -1, 0]),
        ([True, False], ["False", "True"], [1, 0]),
        ([1, "1", "b"], ["1", "b"], [0, 0, 1]),
        ([np.nan, np.nan], [], [-1, -1]),
        (np.arange(1500).repeat(4), list(map(str, range(1500))), np.arange(1500).repeat(4).tolist()),
    ],
)
def test_groups_are_named_by_strings_in_order(column, names, codes):
    found_codes, found_names = find_groups(pd.DataFrame({"by": column}), "by")
    assert (found_names, found_codes.tolist()) == (names, codes)


@pytest.mark.parametrize(
    ("groupby", "message"),
    [
        (None, "No groupby"),
        ("louvain", "no column 'louvain'"),
        ("by", "measurement"),
        ("genes", "measurement"),
    ],
)
def test_a_wrong_groupby_lists_the_columns_that_could_serve(groupby, message):
    rng = np.random.default_rng(0)
    obs = pd.DataFrame({"by": rng.random(600)}).assign(
        genes=rng.integers(200, 900, 600),
        barcode=np.arange(600).astype(str),
        one="a",
        leiden=np.arange(600) % 30,
    )
    with pytest.raises(InputError, match=rf"{message}.* one of 'leiden'\.$"):
        find_groups(obs, groupby)
