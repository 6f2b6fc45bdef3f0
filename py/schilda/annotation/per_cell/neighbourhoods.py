"""Small groups of like cells, cut at several sizes so that no one boundary decides a cell's label."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward

from schilda.annotation.per_cell.space import unit_rows
from schilda.stats.markers import MIN_CELLS

# Each cut has this many neighbourhoods, times the square root of the number of cells.
CUTS = (0.6, 1.0, 1.6)
# Ward's method takes memory by the square, so it gets at most so many cells.
LANDMARKS = 2000
REFINEMENTS = 2


def cut_neighbourhoods(points: np.ndarray) -> list[np.ndarray]:
    """For each cut, the centres of its neighbourhoods. A cell belongs to the nearest."""
    landmarks = points[_landmarks(points)]
    tree, cuts = ward(landmarks), []
    for share in CUTS:
        centres = _centres(landmarks, fcluster(tree, round(share * np.sqrt(len(points))), "maxclust"))
        for _ in range(REFINEMENTS):
            centres = _centres(points, nearest(points, centres))
        cuts.append(centres[np.bincount(nearest(points, centres), minlength=len(centres)) >= MIN_CELLS])
    return [centres for centres in cuts if len(centres) > 1]


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T).argmax(axis=1)


def _landmarks(points: np.ndarray) -> np.ndarray:
    """Each is drawn by its squared distance from those before, as in k-means++, which favours rare types."""
    if len(points) <= LANDMARKS:
        return np.arange(len(points))
    chosen, distances = [], np.full(len(points), 2.0)
    for draw in np.random.default_rng(0).random(LANDMARKS):
        ends = np.cumsum(distances)
        chosen.append(np.searchsorted(ends, draw * ends[-1]))
        distances = np.clip(1 - points @ points[chosen[-1]], 0, distances)
    return np.unique(chosen)


def _centres(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    codes = np.unique(groups, return_inverse=True)[1]
    return unit_rows(
        sparse.csr_array((np.ones(len(codes), points.dtype), (codes, np.arange(len(codes))))) @ points
    )
