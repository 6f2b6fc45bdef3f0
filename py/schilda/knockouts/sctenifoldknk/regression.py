"""A gene network by principal component regression: each gene on the components of all the others."""

import numpy as np
from scipy import sparse

from schilda.stats.compiled import kernel

MOST_STEPS, PRECISION = 100, 1e-12


def regression_network(values: np.ndarray, components: int, copies: np.ndarray | None = None) -> np.ndarray:
    """Regulators by targets, from cells by genes. `copies` is how often each cell was drawn.

    Leaving one gene out changes the cells' Gram matrix by rank one, so one eigendecomposition and a
    scalar equation per gene give what an SVD per gene would.
    """
    variances, loadings = _principal_axes(values, np.ones(len(values)) if copies is None else copies)
    fitted = _fit_each_gene(variances, loadings, components)
    network = loadings.astype(np.float32) @ fitted.T.astype(np.float32)
    np.fill_diagonal(network, 0)
    return network


def _principal_axes(values: np.ndarray, copies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scaled genes' sums of squares, descending, and their loadings, from the smaller Gram matrix."""
    scaled = (values - copies @ values / copies.sum()) * np.sqrt(copies)[:, None]
    spread = np.sqrt(np.einsum("cg,cg->g", scaled, scaled) / (copies.sum() - 1))
    scaled /= np.where(spread > 0, spread, np.inf)
    few_genes = values.shape[1] < len(values)
    variances, axes = np.linalg.eigh(scaled.T @ scaled if few_genes else scaled @ scaled.T)
    loadings = axes * np.sqrt(np.maximum(variances, 0)) if few_genes else scaled.T @ axes
    return variances[::-1].copy(), loadings[:, ::-1].copy()


def strongest_edges(network: np.ndarray, share: float) -> sparse.csr_array:
    """That share of the edges, scaled so that the strongest weighs 1."""
    strength = np.abs(network)
    kept = strength >= max(float(np.quantile(strength, 1 - share)), 1e-30)
    starts = np.r_[0, np.cumsum(kept.sum(axis=1))]
    targets = np.flatnonzero(kept) % len(network)
    return sparse.csr_array((network[kept] / max(strength.max(), 1e-30), targets, starts), network.shape)


@kernel
def _fit_each_gene(variances: np.ndarray, loadings: np.ndarray, components: int) -> np.ndarray:
    """Without gene z, an eigenvalue e solves sum(z^2 / (variances - e)) = 1, and its vector is z / (variances - e)."""
    fitted = np.zeros(loadings.shape)
    for gene in range(len(loadings)):
        z = loadings[gene]
        for component in range(components):
            top = variances[component]
            if z[component] ** 2 < 1e-20 or top < 1e-9:
                continue
            drop = _drop(variances, z, component)
            length = 0.0
            for axis in range(len(z)):
                length += (z[axis] / (variances[axis] - top + drop)) ** 2
            for axis in range(len(z)):
                fitted[gene, axis] += z[axis] / (variances[axis] - top + drop) / length / (top - drop)
    return fitted


@kernel
def _drop(variances: np.ndarray, z: np.ndarray, component: int) -> float:
    """How far the eigenvalue falls. Times the drop, its equation is convex, so Newton's method needs few steps."""
    top = variances[component]
    low, high = 0.0, top - variances[component + 1]
    drop = high / 2 if high / 2 < z[component] ** 2 else z[component] ** 2
    for _ in range(MOST_STEPS):
        excess, slope = drop, 1.0
        for axis in range(len(z)):
            gap = variances[axis] - top
            part = z[axis] / (gap + drop)
            excess -= drop * z[axis] * part
            slope -= gap * part * part
        low, high = (drop, high) if excess < 0 else (low, drop)
        step = drop - excess / slope
        if abs(step - drop) <= PRECISION * drop or high - low <= PRECISION * drop:
            break
        drop = step if low < step < high else (low + high) / 2
    return drop
