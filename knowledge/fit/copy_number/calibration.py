"""What a profile says of its cluster's being malignant."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from schilda.annotation.copy_number import priors
from schilda.annotation.copy_number.estimates import KINDS, Calibration
from schilda.annotation.copy_number.malignancy import LIKELY

# The share of normal clusters that may pass the threshold.
FALSE_CALLS = 0.001
# False calls come from the noisier studies, so the arms' noise is theirs.
NOISIER = 0.85
KIND_WEIGHTS = {"normal": 0.8, "admixed normal": 0.2, "tumour": 0.3, "planted tumour": 0.7}


def fit(clusters: pd.DataFrame) -> dict[bool, Calibration]:
    """By whether there is a reference. Tumours weigh as much as normal clusters, and studies alike."""
    kinds = [clusters.referenced, clusters.kind]
    weights = 1 / clusters.kind.groupby([*kinds, clusters.study]).transform("size")
    weights *= clusters.kind.map(KIND_WEIGHTS) / weights.groupby(kinds).transform("sum")
    # A reference cannot show what is peculiar to another lineage, so the noise is measured without one.
    flat = clusters[(clusters.kind == "normal") & ~clusters.referenced & (clusters.alteration == "")]
    noise = flat.groupby("study").profile.agg(_arm_noise).astype(float).quantile(NOISIER)
    blank = Calibration(round(float(noise), 3), 1, 1, 0)
    fitted = {}
    for referenced, rows in clusters.groupby("referenced"):
        evidence, is_tumour = rows.profile.map(blank.evidence), rows.kind.str.endswith("tumour")
        sides = np.column_stack([evidence.clip(lower=0), evidence.clip(upper=0)])
        # With no intercept, a profile that says nothing leaves the prior as it is.
        model = LogisticRegression(fit_intercept=False).fit(sides, is_tumour, weights[rows.index] * len(rows))
        # A few studies cannot show that a Bayes factor deserves more than its face value.
        slopes = np.minimum(model.coef_[0], 1)
        threshold = slopes[0] * evidence[rows.kind == "normal"].quantile(1 - FALSE_CALLS)
        slope, flat_slope, threshold = np.round([*slopes, threshold], 3).tolist()
        fitted[bool(referenced)] = Calibration(blank.arm_noise, slope, flat_slope, threshold)
    return fitted


def _arm_noise(profiles: pd.Series) -> float:
    noises = np.arange(0, 0.07, 0.01).tolist()
    return max(noises, key=lambda noise: sum(each.log_likelihood_if_flat(noise) for each in profiles))


def left_out(clusters: pd.DataFrame) -> pd.DataFrame:
    """With each cluster's `log_odds` and `threshold`, by a fit without its study."""
    fits = {study: fit(clusters[clusters.study != study]) for study in clusters.study.unique()}
    used = [fits[row.study][row.referenced] for row in clusters.itertuples()]
    return clusters.assign(
        log_odds=list(map(Calibration.log_odds, used, clusters.profile)),
        threshold=[calibration.threshold for calibration in used],
    )


def called_malignant(clusters: pd.DataFrame) -> pd.DataFrame:
    """The share of each kind that is called, if it is of a named tumour's origin and if no tumour is named."""
    called = {
        name: (clusters.log_odds >= clusters.threshold)
        & (priors.probability(clusters.log_odds + priors.log_odds(prior)) >= LIKELY)
        for name, prior in (("tumour named", priors.OF_ORIGIN), ("none named", priors.NO_TUMOUR_NAMED))
    }
    groups = [clusters.referenced.map(KINDS), clusters.kind, clusters.alteration.ne("").rename("altered")]
    shares = pd.DataFrame(called).groupby(groups)
    return shares.mean().round(4).assign(clusters=shares.size())
