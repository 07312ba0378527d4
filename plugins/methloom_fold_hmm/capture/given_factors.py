"""The sheet's size factors, held against the data.

Methylation moves the signal and leaves the background. So factors that leave both as far out
have the depth wrong: they are multipliers, or they lack the library size.
"""

import numpy as np

from methloom.bins.study import CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.report.wording import listed
from methloom_fold_hmm.capture.normalisation import CaptureReads

SAMPLE_TOLERANCE, GROUP_TOLERANCE = np.log(1.6), np.log(1.1)
SHARED = 0.65
"""A background that is out by this share of the signal's error has moved with it."""


def trusted_factors(study: CaptureStudy, training: CaptureReads, job: Job) -> Floats | None:
    """None if there are none, or if the data contradict them."""
    given = np.array([sample.size_factor for sample in study.samples], float)
    if np.isnan(given).any():
        return None
    reads, background = training.library_totals()

    def relative(values: Floats) -> Floats:
        return np.asarray(np.log(values) - np.median(np.log(values[~study.is_case])))

    def names(which: Mask) -> str:
        return listed([f"'{study.samples[index].name}'" for index in np.flatnonzero(which)])

    errors = relative(reads / given)
    far = np.abs(errors) > SAMPLE_TOLERANCE
    inverted = np.std(relative(reads * given)) < np.std(errors) / 4
    if training.is_background is None:
        wrong = far & inverted
    else:
        moved, membership = relative(background / given), study.membership
        group_errors, group_moved = (
            np.bincount(membership, each) / np.bincount(membership) for each in (errors, moved)
        )
        wrong = far & _shared(errors, moved, SAMPLE_TOLERANCE)
        group_errors, group_moved = group_errors - group_errors[0], group_moved - group_moved[0]
        wrong |= _shared(group_errors, group_moved, GROUP_TOLERANCE)[membership]
    if wrong.any():
        cause = "must include the library's depth"
        if inverted:
            cause = "these are close to the reciprocals of the estimated ones"
        job.warn(
            f"The size factors of {names(wrong)} contradict the data, so estimated ones were used "
            f"for all samples. A size_factor divides the counts, and {cause}."
        )
        return None
    if training.is_background is None and far.any():
        job.warn(
            f"The size factors of {names(far)} are far from their depths, and these bins have no "
            "background to check them by. The regions rest on them."
        )
    return given


def _shared(errors: Floats, moved: Floats, tolerance: float) -> Mask:
    return (np.abs(errors) > tolerance) & (moved * np.sign(errors) > SHARED * np.abs(errors))
