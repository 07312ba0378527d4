"""Each sample's sex, from its coverage of chrX and chrY."""

import numpy as np

from methloom.bins.study import CaptureStudy, CpgStudy, DmrStudy
from methloom.core.analysis import Job
from methloom.core.dmr import Mask
from methloom.core.emissions import Floats
from methloom.genome.intervals import moving_sum
from methloom_dmr.study.covariates import Covariate, is_estimable, residual_df

FEWEST_READS, POOR_SHARE = 200, 0.2
X_GAP, Y_GAP = 1.35, 3.0
"""The least ratio between the sexes' coverages. A female has some reads misplaced on chrY."""
X_RANGE = 1.6
"""Within one sex, coverages of chrX lie closer together than this."""
FEWEST_DF = 2


def sex_from_coverage(
    study: DmrStudy, covariates: list[Covariate], job: Job
) -> tuple[Covariate | None, bool]:
    """The covariate, if both sexes are there, and whether to leave chrX and chrY out instead."""
    x, y = (study.grid.on_contigs(key) for key in "xy")
    if not (x | y).any():
        return None, False
    if (x | y).all():
        job.warn("Without autosomes or a 'sex' column, a difference may be one between the sexes.")
        return None, False
    if isinstance(study, CpgStudy) and not study.has_reads:
        job.note(
            "Left out chrX and chrY: levels without reads do not show each sample's sex. Give a "
            "'sex' column to keep them."
        )
        return None, True
    on_x, on_y = _coverages(study, x, y, job)
    is_male = _above_gap(on_y, Y_GAP)
    if is_male is None and (is_female := _above_gap(on_x, X_GAP)) is not None:
        is_male = ~is_female
    if is_male is None:
        if unclear := bool(on_x.max() > X_RANGE * on_x.min()):
            job.note(
                "Left out chrX and chrY: the coverage of chrX varies, but does not show each "
                "sample's sex. Give a 'sex' column to keep them."
            )
        return None, unclear
    sex = Covariate("sex", np.where(is_male, "M", "F").tolist())
    males = ", ".join(each.name for each, male in zip(study.samples, is_male, strict=True) if male)
    found = f"By their coverage of chrX and chrY, these samples are male: {males:.300}."
    with_sex = [*covariates, sex]
    if not is_estimable(with_sex, study.membership):
        job.warn(f"{found} Sex cannot be told from the group, so chrX and chrY were left out.")
        return None, True
    if residual_df(with_sex, study.membership) < min(
        FEWEST_DF, residual_df(covariates, study.membership)
    ):
        job.note(f"{found} Too few samples to allow for that, so chrX and chrY were left out.")
        return None, True
    job.note(found)
    return sex, False


def _coverages(study: DmrStudy, x: Mask, y: Mask, job: Job) -> tuple[Floats, Floats]:
    """Reads on chrX and on chrY, over those on the autosomes; all ones if there are too few."""

    def sums(bins: slice) -> Floats:
        poor = np.zeros(bins.stop - bins.start, bool)
        if isinstance(study, CaptureStudy) and study.cpgs is not None:
            density = moving_sum(study.cpgs[bins], 1)
            poor = density <= np.quantile(density, POOR_SHARE)
        places = np.array([x[bins], y[bins], ~(x[bins] | y[bins])])
        masks = np.vstack([places & poor, places]).astype(np.float32)
        return np.asarray(masks @ study.coverage(bins).astype(np.float32).T, float)

    in_poor, in_all = np.sum(study.map_blocks(sums, job, "Reading sex"), axis=0).reshape(2, 3, -1)
    # Reads in CpG-poor bins follow the copies whatever the methylation, if there are enough.
    for_x = in_poor if in_poor[0].min() >= FEWEST_READS else in_all
    on_x, on_y = (
        (reads + 1) / (autosomes + 1) if reads.max() >= FEWEST_READS else np.ones(len(reads))
        for reads, autosomes in (for_x[[0, 2]], in_all[[1, 2]])
    )
    return on_x, on_y


def _above_gap(coverage: Floats, least_gap: float) -> Mask | None:
    """The upper of two clusters, split where that leaves least variance, if they are well apart."""
    logs = np.sort(np.log(coverage))
    below = np.arange(1, len(logs))
    between = np.cumsum(logs - logs.mean())[:-1] ** 2 / (below * (len(logs) - below))
    split = between.argmax()
    if logs[split + 1] - logs[split] < np.log(least_gap):
        return None
    return np.asarray(np.log(coverage) > logs[split])
