"""The captured reads that the model is fitted on."""

from collections.abc import Callable

import numpy as np

from methloom.bins.study import CaptureStudy
from methloom.core.analysis import Job
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom_fold_hmm.capture.background import Background
from methloom_fold_hmm.capture.normalisation import CaptureReads
from methloom_fold_hmm.training import FEWEST_BINS_WITH_READS, joined_bounds, training_bins


def training_sample(
    study: CaptureStudy,
    stretch: Callable[[slice], CaptureReads],
    background: Background | None,
    job: Job,
) -> tuple[CaptureReads, Floats]:
    """Short runs of bins from all over the genome, and each sample's number of reads."""

    def sample(bins: slice) -> tuple[CaptureReads, Floats]:
        whole = stretch(bins)
        kept, bounds = training_bins(study, bins)
        counts, densities = whole.counts.take(kept, axis=1), whole.densities.take(kept, axis=1)
        copies = None if whole.copies is None else whole.copies.take(kept, axis=1)
        purest = background.purest(bins, whole.counts)[kept] if background else None
        part = CaptureReads(counts, copies, densities, bounds, purest)
        return part, whole.counts.sum(axis=1, dtype=float)

    parts, totals = zip(*study.map_blocks(sample, job, "Sampling the genome"), strict=True)
    counts, _, densities, bounds, purest = zip(*parts, strict=True)
    copies = None
    if any(each.copies is not None for each in parts):
        copies = np.hstack(
            [np.ones_like(a.counts) if a.copies is None else a.copies for a in parts]
        )
    training = CaptureReads(
        np.hstack(counts),
        copies,
        np.hstack(densities),
        joined_bounds(bounds),
        np.hstack(purest) if background else None,
    )
    depth = np.sum(totals, axis=0)
    if (with_reads := np.count_nonzero(training.counts.any(axis=0))) < FEWEST_BINS_WITH_READS:
        raise InputError(
            f"there is no usable data: only {with_reads} bins have reads, and it takes "
            f"{FEWEST_BINS_WITH_READS} to learn how replicates vary."
        )
    if not depth.all():
        name = study.samples[depth.argmin()].name
        raise InputError(f"there is no usable data: sample '{name}' has no reads. Leave it out.")
    return training, depth
