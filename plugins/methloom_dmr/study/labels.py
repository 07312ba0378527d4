"""Samples that resemble another group more than their own."""

from itertools import combinations

import numpy as np

from methloom.bins.study import DmrStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.report.wording import listed
from methloom_dmr.study.components import principal_components

FEWEST_SAMPLES = 5
DOMINANCE = 2.5  # the first component's variance, over the second's
SEPARATION = 0.9  # the share of the first component's variance that two clusters explain
MOST_MISPLACED = 1 / 3  # of either group


def check_labels(study: DmrStudy, profiles: Floats, job: Job) -> None:
    """They are named and not moved: only the user can tell a mix-up from a batch or a subtype."""
    membership, names = study.membership, np.array([each.name for each in study.samples])
    blocks = np.array([each.block or "" for each in study.samples])
    terms = np.hstack([blocks[:, None] == np.unique(blocks), *study.covariates.values()])
    adjusted = profiles - terms @ np.linalg.lstsq(terms.astype(float), profiles)[0]
    for one, other in combinations(range(len(study.groups)), 2):
        these = np.isin(membership, (one, other))
        if these.sum() < FEWEST_SAMPLES:
            continue
        misplaced = _misplaced(adjusted[these], membership[these] == other)
        if misplaced.any():
            job.warn(
                f"Between {study.groups[one]} and {study.groups[other]}, these samples resemble "
                "the other group more than their own: "
                f"{listed([repr(name) for name in names[these][misplaced].tolist()])}. "
                "Check their labels: exchanged ones hide true differences."
            )


def _misplaced(profiles: Floats, labels: Mask) -> Mask:
    """Where the samples fall into two clear clusters that are nearly the groups, the exceptions."""
    scores, shares = principal_components(profiles)
    first, none = scores[:, 0], np.zeros(len(labels), bool)
    ordered = np.sort(first)
    upper = first > ordered[np.diff(ordered).argmax()]
    if shares[0] <= DOMINANCE * shares[1] or np.corrcoef(first, upper)[0, 1] ** 2 < SEPARATION:
        return none
    misplaced = min(upper != labels, upper == labels, key=np.count_nonzero)
    worst = max(misplaced[labels].mean(), misplaced[~labels].mean())
    return np.asarray(misplaced) if worst <= MOST_MISPLACED else none
