"""The default caller on captured reads."""

import numpy as np

from methloom.bins.study import CaptureCalls, CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls
from methloom.core.emissions import EmissionFamily
from methloom.core.errors import InputError
from methloom.report.wording import percent
from methloom_fold_hmm.capture.background import Background
from methloom_fold_hmm.capture.copy_number.captured import captured_profile
from methloom_fold_hmm.capture.copy_number.inputs import InputLibraries
from methloom_fold_hmm.capture.copy_number.profile import CopyProfile
from methloom_fold_hmm.capture.given_factors import trusted_factors
from methloom_fold_hmm.capture.model import fit_models
from methloom_fold_hmm.capture.normalisation import CaptureReads, density_grades
from methloom_fold_hmm.capture.training import training_sample
from methloom_fold_hmm.search import search_study


def call_captured(
    study: CaptureStudy,
    family: EmissionFamily,
    fdr: float,
    seed: int,
    job: Job,
    estimate_copies: bool,
) -> list[DmrCalls]:
    if not family.has_mean:
        raise InputError(
            f"the '{family.name}' emission has no mean, so it suits only the published BIMMER. "
            "Choose another --emission, or add --preset paper."
        )
    background = Background.of(study)
    inputs = InputLibraries.of(study, job) if study.inputs and not study.segments else None
    profile = _copy_number(study, inputs, background if estimate_copies else None, job)

    def stretch(bins: slice) -> CaptureReads:
        counts, copies = study.counts(bins).astype(np.float32), None
        if profile:
            counts *= profile.certain(bins)
            copies = profile.segments.within(bins, len(counts))
        return CaptureReads(
            counts, copies, density_grades(study.cpgs, bins), study.bounds_within(bins)
        )

    training, depth = training_sample(study, stretch, background, job)
    given = trusted_factors(study, training, job)
    models = fit_models(study, training, depth, given, family, inputs)
    job.facts["size_factors"] = "estimated" if given is None else "given"
    for group, model in zip(study.groups[1:], models, strict=True):
        share, log_fold = model.anchor
        if share > 0.5:
            job.warn(
                f"In {group}, about {percent(round(share, 2))} of the well-captured genome has "
                f"{'lost' if log_fold < 0 else 'gained'} signal against the background. The rest "
                "was taken as unchanged, which only spike-ins can confirm."
            )
    scaled = models[0].scaled
    calls = search_study(
        study, models, scaled(training), lambda bins: scaled(stretch(bins)), fdr, seed, job
    )
    segments = profile.segments if profile else None
    return [CaptureCalls(**vars(each), copy_number=segments) for each in calls]


def _copy_number(
    study: CaptureStudy, inputs: InputLibraries | None, background: Background | None, job: Job
) -> CopyProfile | None:
    source, profile = None, None
    if study.segments:
        source, profile = (
            "segments",
            CopyProfile(study.segments, Spans(*np.zeros((2, 0), np.int64))),
        )
    elif inputs:
        source, profile = "inputs", inputs.profile(job)
    elif background and (profile := captured_profile(study, background, job)):
        source = "capture"
    job.facts["copy_number"] = source
    if profile and (uncertain := int(np.sum(profile.uncertain.stop - profile.uncertain.first))):
        job.dropped["bins"]["at an edge of copy number"] = uncertain
    return profile
