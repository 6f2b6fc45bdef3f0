"""How far each gene moves when a network is aligned with a copy that lacks one gene's outgoing edges."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse.linalg import LinearOperator, eigs

from schilda.knockouts.sctenifoldknk.denoising import Network

COUPLING = 0.9


def displacement(network: Network, gene: int, dimensions: int) -> np.ndarray:
    """Each gene's distance from its twin, in the lowest eigenvectors of the two networks' joint Laplacian.

    Every edge gains 1, so that none is negative, and each gene is tied to its twin.
    """
    size, incoming = len(network.outgoing), network.incoming
    outgoing = np.stack([network.outgoing] * 2)
    outgoing[1, gene] = 0
    loops = (outgoing * incoming).sum(axis=2)
    degrees = outgoing.sum(axis=1) @ incoming.T - loops + size - 1
    tie = COUPLING * (degrees.sum() + 2 * size) / (2 * size)

    def laplacian(vector: np.ndarray) -> np.ndarray:
        halves = vector.reshape(2, size)
        within = (outgoing @ (halves @ incoming)[:, :, None])[:, :, 0] - (loops + 1) * halves
        return (
            (degrees + tie) * halves - within - halves.sum(axis=1, keepdims=True) - tie * halves[::-1]
        ).ravel()

    start = np.tile(np.cos(np.arange(size)), 2)
    operator = LinearOperator((2 * size, 2 * size), laplacian, dtype=float)
    values, vectors = eigs(operator, dimensions + 1, which="SR", v0=start, ncv=min(40, 2 * size))
    # The first has the eigenvalue 0, and says nothing about any gene.
    manifold = vectors[:, np.argsort(values.real)[1:]]
    return np.asarray(np.linalg.norm(manifold[:size] - manifold[size:], axis=1))


def differential_regulation(distance: np.ndarray, gene: int) -> pd.DataFrame:
    """Squared distances over their mean in the other genes, tested against chi-squared with one degree of freedom."""
    fold_change = distance**2 / np.delete(distance**2, gene).mean()
    p = stats.chi2.sf(fold_change, 1)
    z = stats.zscore(stats.boxcox(np.maximum(distance / distance.mean(), 1e-12))[0], ddof=1)
    return pd.DataFrame(
        {
            "distance": distance,
            "z": z,
            "fold_change": fold_change,
            "p": p,
            "p_adj": stats.false_discovery_control(p),
        }
    )
