import gzip

import pytest

from schilda.errors import InputError
from schilda.io.cells.matrix_market import matrix_shape, read_transposed

TEXT = b"%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 1 4\n2 3 17\n"


def read(tmp_path, data):
    (path := tmp_path / "matrix.mtx").write_bytes(data)
    assert matrix_shape(path) == (2, 3)
    return read_transposed(path)


@pytest.mark.parametrize("data", [TEXT, gzip.compress(TEXT, mtime=0), TEXT.replace(b"\n", b"\r\n")[:-1]])
def test_counts_stay_whole(tmp_path, data):
    matrix = read(tmp_path, data)
    assert (matrix.toarray().tolist(), matrix.dtype.kind) == ([[4, 0], [0, 0], [0, 17]], "i")


def test_fractions_outlive_a_banner_that_says_integer(tmp_path):
    assert read(tmp_path, TEXT.replace(b"17", b"0.5")).data.tolist() == [4, 0.5]


def test_a_cut_in_the_last_number_is_noted(tmp_path, caplog):
    read(tmp_path, TEXT[:-2])
    assert "no final line end" in caplog.text


def test_an_unfilled_download_is_refused(tmp_path):
    with pytest.raises(InputError, match="gives way to zero bytes"):
        read(tmp_path, TEXT[:-2] + bytes(50))
