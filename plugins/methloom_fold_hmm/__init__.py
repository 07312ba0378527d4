"""The default DMR caller."""

from methloom import hookimpl
from methloom.bins.study import CaptureStudy, CpgStudy, DmrStudy
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCaller, DmrCalls
from methloom.core.emissions import Emission, EmissionFamily, ProportionFamily
from methloom.core.settings import Plugin, setting


class FoldHmm(DmrCaller):
    """A chain of fold changes draws regions; each is tested against the replicates' spread."""

    name = "fold-hmm"
    assays = ("capture", "per-CpG")

    copy_number: bool = setting(
        default=True, help="Estimate copy number from the captured reads, where it is not given."
    )
    least_difference: float = setting(
        default=0.05,
        minimum=0,
        below=1,
        help="For per-CpG data: the least difference in level of a change in all cases.",
    )

    def call(self, study: DmrStudy, family: Emission, fdr: float, seed: int, job: Job) -> DmrCalls:
        return self.call_each(study, family, fdr, seed, job)[0]

    def call_each(
        self, study: DmrStudy, family: Emission, fdr: float, seed: int, job: Job
    ) -> list[DmrCalls]:
        if isinstance(study, CpgStudy) and isinstance(family, ProportionFamily):
            from methloom_fold_hmm.cpgs.caller import call_at_cpgs

            return call_at_cpgs(study, family, fdr, seed, job, self.least_difference)
        from methloom_fold_hmm.capture.caller import call_captured

        assert isinstance(study, CaptureStudy) and isinstance(family, EmissionFamily)
        return call_captured(study, family, fdr, seed, job, self.copy_number)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [FoldHmm]
