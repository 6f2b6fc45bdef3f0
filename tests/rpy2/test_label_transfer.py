import numpy as np

from schilda.classifier.models import Training
from schilda.classifier.study.seurat import transfer_labels
from tests.python.support.typed_cells import logged, typed_cells


def test_seurat_scores_each_cell_in_the_right_column():
    reference = logged(typed_cells({"a": 40, "b": 40, "c": 40, "unlabelled": 5}))
    query = logged(typed_cells({"a": 15, "b": 15, "c": 15}, seed=1))
    # R would sort 10 before 2.
    labels = np.repeat([10, 2, 0, -1], [40, 40, 40, 5])
    scores = transfer_labels(reference, labels, Training(11), query)
    assert (scores.probabilities.argmax(axis=1) == np.repeat([10, 2, 0], 15)).mean() > 0.9
    np.testing.assert_allclose(scores.probabilities.sum(axis=1), 1, atol=1e-6)
    assert (scores.novelty < 0.5).mean() > 0.9
