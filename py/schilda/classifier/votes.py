"""One label for each cluster, from its cells' probabilities."""

import numpy as np

from schilda.classifier.trained import Calls


def voted(calls: Calls, clusters: np.ndarray) -> Calls:
    """Each cluster takes the type of the highest mean probability. A cell with no cluster keeps its own."""
    means = calls.sums / np.maximum(calls.sums.sum(axis=1, keepdims=True), 1e-12)
    inside, best, confidence = clusters >= 0, calls.best.copy(), calls.confidence.copy()
    best[inside] = means.argmax(axis=1)[clusters[inside]]
    confidence[inside] = means.max(axis=1)[clusters[inside]]
    return calls._replace(best=best, confidence=confidence)
