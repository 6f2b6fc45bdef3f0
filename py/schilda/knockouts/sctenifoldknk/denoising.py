"""What the networks of several subsamples share, by CP decomposition of their stack."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from schilda import progress

MOST_SWEEPS = 200
TOLERANCE = 1e-5


@dataclass(frozen=True)
class Network:
    """Regulators by targets, as `outgoing @ incoming.T` with a diagonal of zero. It is never formed whole."""

    outgoing: np.ndarray
    incoming: np.ndarray


def denoise(networks: Sequence[sparse.csr_array], rank: int, rng: np.random.Generator) -> Network:
    """Alternating least squares, then the mean over the stack, scaled so that the strongest edge weighs 1."""
    size = networks[0].shape[0]
    energy = sum(float(np.square(network.data, dtype=float).sum()) for network in networks)
    incoming, shares = rng.standard_normal((size, rank)), np.ones((len(networks), rank))
    error = np.inf
    for _ in progress.track(range(MOST_SWEEPS), "Denoising"):
        forward = np.array([network @ incoming.astype(np.float32) for network in networks])
        outgoing = _solve(np.einsum("ngr,nr->gr", forward, shares), incoming, shares)
        outgoing /= np.maximum(np.linalg.norm(outgoing, axis=0), 1e-30)
        backward = np.array([network.T @ outgoing.astype(np.float32) for network in networks])
        incoming = _solve(np.einsum("ngr,nr->gr", backward, shares), outgoing, shares)
        incoming /= np.maximum(np.linalg.norm(incoming, axis=0), 1e-30)
        overlap = np.einsum("ngr,gr->nr", backward, incoming)
        shares = _solve(overlap, outgoing, incoming)
        error, before = np.sqrt(max(1 - (shares * overlap).sum() / energy, 0)), error
        if before - error < TOLERANCE:
            progress.report("Denoising", MOST_SWEEPS, MOST_SWEEPS)
            break
    outgoing = outgoing * shares.mean(axis=0)
    blocks = np.array_split(outgoing, size // 1000 + 1)
    return Network(outgoing / max(np.abs(block @ incoming.T).max() for block in blocks), incoming)


def _solve(projected: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return projected @ np.linalg.pinv((first.T @ first) * (second.T @ second))
