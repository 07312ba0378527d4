"""The default DMR caller."""

from methloom import hookimpl
from methloom.bins.study import Calls, CaptureStudy, DmrCaller
from methloom.core.analysis import Job
from methloom.core.emissions import EmissionFamily
from methloom.core.settings import Plugin


class FoldHmm(DmrCaller):
    """A chain of fold changes draws regions; each is tested against the replicates' spread."""

    name = "fold-hmm"

    def call(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> Calls:
        from methloom_fold_hmm.caller import call_regions

        return call_regions(study, family, fdr, seed, job)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [FoldHmm]
