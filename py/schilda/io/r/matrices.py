"""A matrix that stays in R: read whole if sparse, or else in blocks of columns. R/matrices.R is the other end."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from schilda import progress
from schilda.stats.stored import StoredMatrix, canonical, evenly_spaced

# Given a matrix's number and a block's, the bytes of its three arrays. Block 0 is the header, as text,
# and block -n is n evenly spaced columns.
Fetch = Callable[[int, int], Sequence[Any]]


class RMatrix(StoredMatrix):
    """R's columns are the rows here, so genes by cells arrives as cells by genes with no transposing."""

    portable = False

    def __init__(self, number: int, fetch: Fetch) -> None:
        self._number, self._fetch = number, fetch
        header = json.loads(fetch(number, 0)[0])
        self.shape = (header["ncol"], header["nrow"])
        self.rownames: list[str] | None = header["rownames"]
        self.colnames: list[str] | None = header["colnames"]
        # Otherwise it is dense, delayed or on disk, and may be far larger than memory.
        self.is_sparse_in_memory: bool = header["sparse"]
        self._edges: list[int] = header["edges"]
        self._last: tuple[int, Any] = (0, None)

    def edges(self) -> list[int]:
        return self._edges

    def lines(self, first: int, last: int) -> sparse.csr_array:
        parts = []
        for number in range(bisect_right(self._edges, first), bisect_left(self._edges, last) + 1):
            # Consecutive stretches share a block of R's.
            if self._last[0] != number:
                self._last = number, self._block(number)
            offset = self._edges[number - 1]
            parts.append(self._last[1][max(first - offset, 0) : min(last, self._edges[number]) - offset])
        return canonical(sparse.vstack(parts, format="csr"))

    def take(self, positions: np.ndarray) -> sparse.csr_array:
        """A sample comes in one request, not with the blocks that it falls in."""
        count = len(positions)
        is_sample = count > 1 and np.array_equal(positions, evenly_spaced(count, self.length))
        return canonical(self._block(-count)) if is_sample else super().take(positions)

    def _block(self, number: int) -> sparse.csr_array:
        values, indices, starts = self._fetch(self._number, number)
        starts = np.frombuffer(starts, np.int32)
        arrays = np.frombuffer(values, np.float64), np.frombuffer(indices, np.int32), starts
        return sparse.csr_array(arrays, shape=(len(starts) - 1, self.shape[1]))

    def blocks(self) -> Iterator[sparse.csr_array]:
        return map(self._block, progress.track(range(1, len(self._edges)), "Reading the matrix"))

    def to_memory(self) -> sparse.csr_array:
        if not self.length:
            return sparse.csr_array(self.shape)
        return (
            self._block(1) if self.is_sparse_in_memory else sparse.vstack(list(self.blocks()), format="csr")
        )

    def to_frame(self) -> pd.DataFrame:
        """The same way round as in R."""
        return pd.DataFrame(self.to_memory().toarray().T, self.rownames, self.colnames)
