"""How a sample's level at a site becomes a weighted residual. All constants come from the study."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from methloom.core.trees import Methylomes
from methloom.trees.survey import Survey

Singles = NDArray[np.float32]
LOCAL_SITES = 11
LEAST_CLONALITY = 0.02
SLOPES = 0.5, 2


class Scaling(NamedTuple):
    """A residual is `offsets[sample] + factors[sample] * level - centres[site]`."""

    offsets: Singles
    factors: Singles
    centres: Singles
    means: Singles
    """By site. n reads add (1 - clonality) mean (1 - mean) / n to a squared residual."""
    clonality: float
    """The share of the variance among molecules that lies between samples, as F_ST does."""


def scaling_of(methylomes: Methylomes, survey: Survey) -> Scaling:
    """Errors of conversion, impurity and a genome-wide shift flatten or lift all of a sample's
    levels. Its line on the mean of the others undoes that."""
    usual = np.median(survey.slope)
    factors = 1 / (survey.slope / usual).clip(*SLOPES) if usual > 0 else np.ones(len(survey.slope))
    offsets = survey.others_level - factors * survey.level
    centres = survey.coverage * survey.means
    if methylomes.gaps is None:
        centres[:] = centres.sum() / survey.coverage.sum()
    else:
        centres = uniform_filter1d(centres, LOCAL_SITES)
        centres /= uniform_filter1d(survey.coverage + 1e-4, LOCAL_SITES)
    within, between = survey.mismatch_within.sum(), survey.mismatch_between.sum()
    clonality = max(1 - within / between, LEAST_CLONALITY) if between else 1.0
    return Scaling(
        offsets.astype("f4"), factors.astype("f4"), centres, survey.means.copy(), clonality
    )
