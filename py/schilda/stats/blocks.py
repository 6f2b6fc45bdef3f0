"""Work on an `Expression` block by block, wherever its values are and wherever the work runs.

    def totals(block, cells):
        return block.sum(axis=1)

    np.concatenate(list(map_cell_blocks(totals, expression, "Adding counts", client=client)))

`work` must be pure and leave its block unchanged. It runs on several threads at once, so compile loops
with `compiled.kernel`, not `prange`. For Dask it is a module's function, or a `functools.partial` of one,
whose arguments go to each worker once. `client` is None, a Dask client or a scheduler's address; around
several passes, open an address once with `steps.connected`.

Outcomes come lazily and in order, so they can be added up as they come. Blocks hold the stored values:
normalise them if `expression.counts`. Negative, missing and infinite values are refused on the way.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from schilda import progress
from schilda.errors import InputError
from schilda.stats.compiled import in_parallel
from schilda.stats.disk_transpose import Spill, spilled
from schilda.stats.expression import MISSING_ADVICE, Expression
from schilda.stats.gene_blocks import add_to_cells, gene_blocks
from schilda.stats.rank_sums import GeneBlock
from schilda.stats.stored import Sliceable, StoredMatrix, map_lines
from schilda.stats.workers import connected, run_steps

Outcome = TypeVar("Outcome")

# Cells times genes in a block of cells.
BLOCK_AREA = 2**25


def map_cell_blocks(
    work: Callable[[sparse.csr_array, slice], Outcome],
    expression: Expression,
    task: str,
    *,
    client: Any = None,
) -> Iterator[Outcome]:
    """`work(block, cells)` for each block: a CSR of all genes, and the slice of the cells that it holds.

    Indices ascend and never repeat, no zero is stored, and values keep their stored type. The cuts depend on
    the shape alone, so sums over blocks round alike for every layout. `task` names the progress.
    """
    cells, genes = expression.matrix.shape
    edges = [*range(0, cells, max(BLOCK_AREA // genes, 1)), cells]
    with connected(client) as cluster, by_cell(expression, client=cluster) as turned:
        matrix = turned.matrix if isinstance(turned.matrix, StoredMatrix) else Sliceable(turned.matrix)
        yield from map_lines(partial(_on_cells, work, expression.origin), matrix, task, cluster, edges)


@contextmanager
def by_cell(expression: Expression, *, client: Any = None) -> Iterator[Expression]:
    """The same values, laid out by cell. Put it around several passes, so that they share one spill."""
    matrix = expression.matrix
    if isinstance(matrix, StoredMatrix) and matrix.by_gene:
        with spilled(matrix, client) as turned:
            yield replace(expression, matrix=turned)
    else:
        yield replace(expression, matrix=matrix.tocsr()) if sparse.issparse(matrix) else expression


def map_gene_blocks(
    work: Callable[[GeneBlock, np.ndarray | None], Outcome],
    expression: Expression,
    task: str,
    *,
    client: Any = None,
) -> Iterator[Outcome]:
    """`work(block, depths)` for each block of consecutive genes, over all cells.

    `depths` is each cell's total where the values are counts, and None for logs. The cuts depend on the
    layout, so outcomes should be per gene. A matrix that is stored by cell is spilled once.
    """
    matrix = expression.matrix
    with connected(client) as cluster:
        if not isinstance(matrix, StoredMatrix):
            yield from _map_in_memory(work, expression, task, cluster)
            return
        with _by_gene(matrix, cluster) as turned:
            checked = partial(
                _on_genes, work, expression.origin, _depths(turned) if expression.counts else None
            )
            yield from map_lines(partial(_on_gene_lines, checked), turned, task, cluster)


def _map_in_memory(
    work: Callable[..., Outcome], expression: Expression, task: str, client: Any
) -> Iterator[Outcome]:
    blocks = gene_blocks(expression.matrix)
    checked = partial(_on_genes, work, expression.origin, blocks.depths() if expression.counts else None)
    numbers = range(len(blocks.edges) - 1)
    if client is not None:
        return run_steps(checked, map(blocks.block, numbers), len(numbers), task, client)
    outcomes = in_parallel(lambda number: checked(blocks.block(number)), numbers)
    return (outcome for _, outcome in zip(progress.track(numbers, task), outcomes, strict=True))


@contextmanager
def _by_gene(matrix: StoredMatrix, client: Any) -> Iterator[StoredMatrix]:
    if matrix.by_gene:
        yield matrix
    else:
        with spilled(matrix, client) as turned:
            yield turned


def _depths(matrix: StoredMatrix) -> np.ndarray:
    """Added here and in gene order, since sums of workers' sums would round otherwise."""
    if isinstance(matrix, Spill):
        return matrix.totals
    depths = np.zeros(matrix.shape[0])
    for cells, values in map_lines(lambda lines, _: (lines.indices, lines.data), matrix, "Adding up counts"):
        add_to_cells(cells, values, depths)
    return depths


def _on_cells(work: Callable[..., Outcome], origin: str, block: sparse.csr_array, cells: slice) -> Outcome:
    _check_levels(block.data, origin)
    if not block.data.all():
        block = block.copy()
        block.eliminate_zeros()
    return work(block, cells)


def _on_gene_lines(work: Callable[[GeneBlock], Outcome], lines: sparse.csr_array, genes: slice) -> Outcome:
    cells = lines.indices.astype(np.int32, copy=False)
    return work(GeneBlock(lines.indptr.astype(np.int64), cells, lines.data.astype(np.float64, copy=False)))


def _on_genes(
    work: Callable[..., Outcome], origin: str, depths: np.ndarray | None, block: GeneBlock
) -> Outcome:
    _check_levels(block.values, origin)
    return work(block, depths)


def _check_levels(values: np.ndarray, origin: str) -> None:
    if not 0 <= values.min(initial=0) <= values.max(initial=0) < math.inf:
        advice = MISSING_ADVICE if np.isnan(values).any() else "Use counts or log-normalised values."
        raise InputError(
            f"{origin} has negative, missing or infinite values, which cannot be expression levels. {advice}"
        )
