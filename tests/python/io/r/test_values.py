import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from schilda.io.r.matrices import RMatrix
from schilda.io.r.values import from_r, to_r


def test_a_table_comes_back_bit_for_bit():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "p": [*(10.0 ** rng.uniform(-320, 0, 2)), np.inf, np.nan],
            "n": [0, -1, 2, 2**31 - 1],
            "up": [True, False, True, True],
            "name": pd.Series(["NA", None, "01", "β"], dtype=object),
            "cluster": pd.Categorical(["b", None, "a", "b"], ["unused", "b", "a"]),
        }
    ).set_axis(list("wxyz"))
    for rows in (table, table[:0]):
        sent, numbers = to_r(rows)
        back = from_r(json.dumps(sent, allow_nan=False), lambda *_, numbers=numbers: numbers)
        pd.testing.assert_frame_equal(back, rows, check_exact=True, check_index_type=False)


@pytest.mark.parametrize(("whole", "edges"), [(True, [0, 30]), (False, [0, 30]), (False, [0, 1, 2, 29, 30])])
def test_blocks_make_up_the_matrix(whole, edges):
    cells = sparse.random(30, 7, 0.2, "csr", random_state=0)
    header = {"nrow": 7, "ncol": 30, "rownames": None, "colnames": None, "edges": edges}
    header["sparse"] = whole

    def fetch(_, number):
        if number == 0:
            return [json.dumps(header).encode()]
        block = cells[edges[number - 1] : edges[number]]
        return [part.tobytes() for part in (block.data, block.indices, block.indptr)]

    np.testing.assert_array_equal(RMatrix(1, fetch).to_frame(), cells.toarray().T)
