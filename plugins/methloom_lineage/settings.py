"""What `lineage` and `compare` have in common."""

from typing import Any

from methloom.core.analysis import Job
from methloom.core.data import Study
from methloom.core.lineage import StateCaller
from methloom.core.sampling import Sampler
from methloom.core.settings import setting
from methloom.inputs.lineage import LineageInputs
from methloom.report.reporting import Reporting
from methloom_lineage.evidence import Prepared, digest, prepared


class TreeAnalysis(Reporting, LineageInputs):
    paper_preset = {"state_caller": "thresholds"}  # noqa: RUF012 (a ClassVar of the interface)

    outgroup: tuple[str, ...] = setting(
        default=(), help="Tips on which to root an inferred tree; by default, its midpoint."
    )
    state_caller: StateCaller = setting(
        default="read-counts", help="How reads become evidence about a CpG's state."
    )
    sampler: Sampler = setting(default="rjmcmc", help="How the model is fitted.")

    def prepare(self, job: Job, need_islands: bool = True) -> Prepared:
        study = self.load(job, need_islands=need_islands)
        return prepared(study, self.state_caller, self.outgroup, self.seed, job)

    def identity(self, study: Study) -> dict[str, Any]:
        """What must agree between runs whose work is put together, apart from their models."""
        sampler = self.sampler.resolved()
        return {
            "tree": [list(study.tree.names), list(study.tree.parents)],
            "input data": digest(study),
            "seed": self.seed,
            "state_caller": self.state_caller.resolved(),
            "sampler": {
                key: sampler[key] for key in sampler if key not in self.sampler.stopping_settings
            },
        }
