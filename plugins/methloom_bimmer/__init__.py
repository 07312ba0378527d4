"""BIMMER as published (Mao et al. 2014), and simulation from its model."""

from methloom import hookimpl
from methloom.bins.study import CaptureStudy
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCaller, DmrCalls
from methloom.core.emissions import EmissionFamily
from methloom.core.settings import Plugin, setting
from methloom_bimmer.simulate import SimulateCapture


class Bimmer(DmrCaller):
    """The published two-layer HMM. It ignores depth and variation, and gives no q-values."""

    name = "bimmer"

    starting_weight: float = setting(
        default=0.3, above=0, below=1, help="Where EM starts the mixing weight, alpha."
    )
    max_iterations: int = setting(default=500, minimum=1, help="Most EM steps for each layer.")
    tolerance: float = setting(
        default=1e-7, minimum=0, help="EM stops when a step gains less log-likelihood per bin."
    )

    def call(
        self, study: CaptureStudy, family: EmissionFamily, fdr: float, seed: int, job: Job
    ) -> DmrCalls:
        from methloom_bimmer.caller import call_regions
        from methloom_bimmer.em import Em

        em = Em(study, job, self.max_iterations, self.tolerance)
        return call_regions(em, family, self.starting_weight)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Bimmer, SimulateCapture]
