"""How high each gene is in normal cell types and how it varies between them.

For type c and gene g, counts scatter log-normally around

    log expected(c, g) = size(c) + level(g) + in_mouse(g) * [c is mouse] + sum over k of score(c, k) * axis(g, k)

which is fitted by turns for the genes and for the types. Mouse genes count as their human orthologs.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from knowledge.fit.cell_cases import CellCase
from schilda.annotation.copy_number.log_ratios import LEAST_VARIANCE, compared, effective_counts
from schilda.graph.knowledge import Graph
from schilda.result.labels import MALIGNANT

# More axes told tumours from normal clusters no better.
AXES, ROUNDS = 8, 7
WHOLE_TRANSCRIPTOME, LEAST_CELLS = 7500, 12
# A gene must reach this many per million in a quarter of the types.
LEAST_LEVEL = 8
# Neighbouring genes that normal types switch on together, and ribosomal ones, which follow a cell's growth.
FAMILIES = r"HLA-.+|IG[HKL][VJCDGAME]\d.*|IG[HK][CDEM]|TR[ABGD][VJC]\d.*|KRT\d.*|H[1-4][-ABC].*|MT1.|RP[LS]P?\d+[AL]?"
# The precision of the priors on a gene's level, its difference in mouse, its axes, and a study's bias.
RIDGE, STUDY_RIDGE = np.diag([0.01, 4, *[30] * AXES]), 8
# A gene's variance starts from the usual one, as if some three types had shown that.
USUAL_VARIANCE, USUAL_WEIGHT = 0.25, 50


def normal_types(case: CellCase, graph: Graph) -> pd.DataFrame:
    """The authors' normal types, under their study and species, by human genes: effective counts."""
    labelled = (case.truths >= 0) & (case.truths != graph.cell_types.index[MALIGNANT])
    if len(case.genes) < WHOLE_TRANSCRIPTOME or len(set(case.truths[labelled])) < 2:
        return pd.DataFrame()
    markers = replace(case, groups=case.truths).cells(labelled).markers()
    assert markers.expression is not None and markers.detection is not None
    human = graph.genes.in_species(graph.genes.resolve(case.genes.tolist(), case.species), "human")
    used = (human >= 0) & ~pd.Index(human).duplicated() & markers.detection.any().to_numpy()
    counts = [
        effective_counts(
            markers.expression.loc[name].to_numpy()[used], markers.detection.loc[name].to_numpy()[used], n
        )
        for name, n in markers.sizes.items()
        if n >= LEAST_CELLS
    ]
    index = pd.MultiIndex.from_tuples([(case.study, case.species)] * len(counts), names=["study", "species"])
    return pd.DataFrame(counts, index, graph.genes.symbols(human[used]))


def fit_gene_levels(types: pd.DataFrame) -> pd.DataFrame:
    """From `normal_types`, missing where a study lacks the gene; `variance` is that within studies."""
    per_million = types.div(types.sum(axis=1), axis=0) * 1e6
    kept = (per_million.fillna(0).quantile(0.75) > LEAST_LEVEL) & ~types.columns.str.fullmatch(FAMILIES)
    types, per_million = types.loc[:, kept], per_million.loc[:, kept]
    counts, measured = types.fillna(0).to_numpy(), types.notna().to_numpy()
    study = pd.get_dummies(pd.factorize(types.index)[0]).to_numpy(float)
    # The types of one study repeat its biases, so each counts for less the more there are.
    share = (study @ study.sum(axis=0))[:, None] ** -0.3
    worth = measured * share / share.mean()
    start = np.log(per_million + 2).groupby(["study", "species"]).mean().mean().to_numpy()
    size = np.log(counts.sum(axis=1) / (measured @ np.exp(start)))[:, None]
    fitted, bias, variance = size + start, 0.0, np.full(len(start), 2 * USUAL_VARIANCE)
    fixed = np.column_stack([np.ones(len(types)), types.index.get_level_values("species") == "mouse"])
    first = compared(counts, fitted, variance)
    scores = np.linalg.svd(first.values * np.sqrt(worth * first.robust_weights), full_matrices=False)[0][
        :, :AXES
    ]
    for _ in range(ROUNDS):
        ratios = compared(counts, fitted + bias, variance)
        weights, logs = worth * ratios.robust_weights, fitted + bias + ratios.values - start
        design = np.column_stack([fixed, (scores - scores.mean(axis=0)) / scores.std(axis=0)])
        genes = _regressions((logs - size).T, weights.T, design, RIDGE)
        base, axes = fixed @ genes[:, :2].T, np.column_stack([np.ones(len(start)), genes[:, 2:]])
        found = _regressions(logs - base, weights, axes, np.eye(AXES + 1))
        size, scores, fitted = found[:, :1], found[:, 1:], start + base + found @ axes.T
        residuals, precision = logs + start - fitted, measured / ratios.variance
        bias = study @ ((study.T @ (precision * residuals)) / (study.T @ precision + STUDY_RIDGE))
        squares = np.minimum((residuals - bias) ** 2, 9 * ratios.variance) - ratios.counting
        sureness = worth / ratios.variance**2
        variance = ((sureness * squares).sum(axis=0) + USUAL_VARIANCE * USUAL_WEIGHT) / (
            sureness.sum(axis=0) + USUAL_WEIGHT
        )
        variance = np.maximum(variance, LEAST_VARIANCE)
    table = pd.DataFrame(genes[:, 2:] * scores.std(axis=0), columns=[f"axis_{n + 1}" for n in range(AXES)])
    table = table.assign(level=start + genes[:, 0], in_mouse=genes[:, 1], variance=variance)
    return table.round(2).astype(np.float32).assign(gene=types.columns)


def _regressions(
    values: np.ndarray, weights: np.ndarray, design: np.ndarray, ridge: np.ndarray
) -> np.ndarray:
    """The weighted ridge regression of each row of `values` on the same design."""
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    normal = (weights @ products).reshape(len(values), *ridge.shape) + ridge
    return np.linalg.solve(normal, ((weights * values) @ design)[..., None])[..., 0]
