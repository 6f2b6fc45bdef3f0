"""Matrix Market files, compressed or not."""

import io
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy  # It imports scipy.io when that is first used.
from scipy import sparse

from schilda.io.cells.arrays import quietly, reading
from schilda.io.file_contents import is_compressed, text_blocks, warn_of_open_end

# An entry takes six bytes or more as text, and gzip shrinks such text to no less than a fiftieth.
LEAST_ENTRY_BYTES = 6
BEST_COMPRESSION = 50


def matrix_shape(path: Path) -> tuple[int, int]:
    """The reader reserves memory for as many entries as the header claims, so the claim is checked first."""
    with _stream(path) as stream:
        rows, columns, entries, *_ = scipy.io.mminfo(stream)
        room = path.stat().st_size * (BEST_COMPRESSION if is_compressed(path) else 1) // LEAST_ENTRY_BYTES
        if entries > min(rows * columns, room):
            raise ValueError(f"it claims {entries:,} entries, more than it can hold")
    return rows, columns


def read_transposed(path: Path) -> sparse.csr_array:
    # SciPy warns that it will return an array in place of a matrix, and either will do.
    with _stream(path) as stream, quietly():
        matrix = sparse.csr_array(scipy.io.mmread(stream).T)
    if matrix.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            counts = matrix.data.astype(np.int64)
        if np.array_equal(counts, matrix.data):
            matrix.data = counts
    return matrix


@contextmanager
def _stream(path: Path) -> Iterator[Any]:
    """With no `seek`, which SciPy would call on a file that is closed by then."""
    with reading(path), closing(_blocks_for_scipy(path)) as blocks:
        held = io.BytesIO()

        def read(size: int) -> bytes:
            nonlocal held
            if not (part := held.read(size)):
                held = io.BytesIO(next(blocks, b""))
                part = held.read(size)
            return part

        yield SimpleNamespace(read=read)


def _blocks_for_scipy(path: Path) -> Generator[bytes, None, None]:
    """SciPy crashes on a zero byte or an open last line, and drops fractions where the banner says integer."""
    block = b"\n"
    for number, block in enumerate(text_blocks(path)):
        if number == 0:
            banner, end, rest = block.partition(b"\n")
            block = banner.replace(b" integer", b" real") + end + rest
        yield block
    if not block.endswith(b"\n"):
        warn_of_open_end(path.name)
        yield b"\n"
