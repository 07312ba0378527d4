"""The default DMR caller."""

from methloom import hookimpl
from methloom.bins.study import CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCaller, DmrCalls
from methloom.core.emissions import EmissionFamily
from methloom.core.settings import Plugin, setting


class FoldHmm(DmrCaller):
    """A chain of fold changes draws regions; each is tested against the replicates' spread."""

    name = "fold-hmm"

    copy_number: bool = setting(
        default=True, help="Estimate copy number from the captured reads, where it is not given."
    )

    def call(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> DmrCalls:
        return self.call_each(study, family, fdr, seed, job)[0]

    def call_each(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> list[DmrCalls]:
        from methloom_fold_hmm.capture.caller import call_captured

        return call_captured(study, family, fdr, seed, job, self.copy_number)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [FoldHmm]
