"""Multinomial logistic regression, for panels: with few genes, a type is far from Gaussian."""

import numpy as np
from scipy.special import log_softmax

STEPS = 60


def logistic_weights(cells: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_types: int) -> np.ndarray:
    """Genes by types, with a last row of intercepts. Standardised slopes have a standard normal prior."""
    from scipy.optimize import minimize

    mean, spread = cells.mean(axis=0), np.sqrt(cells.var(axis=0) + cells.var(axis=0).mean())
    rows = np.column_stack([(cells - mean) / spread, np.ones(len(cells))])
    truth = labels[:, None] == np.arange(n_types)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        found = flat.reshape(-1, n_types)
        logs = log_softmax(rows @ found, axis=1)
        gradient = rows.T @ ((np.exp(logs) - truth) * weights[:, None]) + found
        return flat @ flat / 2 - weights @ logs[truth], gradient.ravel()

    start = np.zeros(rows.shape[1] * n_types)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x.reshape(
        -1, n_types
    )
    slopes = best[:-1] / spread[:, None]
    return np.vstack([slopes, best[-1] - mean @ slopes]).astype(np.float32)
