"""Principal components. scikit-learn's are as fast, but importing it would add most of a second to each run."""

import numpy as np

SPARE_COMPONENTS = 10
POWER_STEPS = 2
# Just above rounding. It lets there be fewer directions than columns.
RIDGE = 1e-13


def leading_components(rows: np.ndarray, count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The axes of centred rows, as columns, and the variance along each, by Halko's randomised method."""
    draws = np.random.default_rng(seed).standard_normal((rows.shape[1], count + SPARE_COMPONENTS), np.float32)
    basis = draws
    for _ in range(POWER_STEPS + 1):
        basis = _orthonormal(rows.T @ (rows @ basis))
    along = rows @ basis
    variances, turns = np.linalg.eigh(along.T @ along / len(rows))
    return basis @ turns[:, ::-1][:, :count], variances[::-1][:count]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the same span, by Cholesky's factor. For so few columns, it is several times as fast as QR."""
    columns = columns.astype(float)
    products = columns.T @ columns
    products += RIDGE * (products.trace() or 1) * np.eye(len(products))
    return (columns @ np.linalg.inv(np.linalg.cholesky(products)).T).astype(np.float32)
