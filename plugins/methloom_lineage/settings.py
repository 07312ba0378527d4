"""What `lineage` and `compare` have in common."""

from typing import TYPE_CHECKING, Any, Literal

from methloom.core.analysis import Job
from methloom.core.data import Study
from methloom.core.lineage import StateCaller
from methloom.core.sampling import Sampler
from methloom.core.settings import setting
from methloom.core.trees import TreeBuilder
from methloom.report.reporting import Reporting
from methloom_lineage.study.inputs import LineageInputs

if TYPE_CHECKING:
    from methloom_lineage.evidence import Prepared


class TreeAnalysis(Reporting, LineageInputs):
    paper_preset = {"state_caller": "thresholds"}  # noqa: RUF012 (a ClassVar of the interface)

    contaminant: str | None = setting(
        default=None,
        help="The node whose cells are mixed into samples of purity below 1; by default, the root.",
    )
    suspect_samples: Literal["stop", "drop", "keep"] = setting(
        default="stop",
        help="What to do about a sample that looks unconverted, inverted or empty, or that shares "
        "almost no CpG with the others.",
    )
    state_caller: StateCaller = setting(
        default="read-counts", help="How reads become evidence about a CpG's state."
    )
    tree_builder: TreeBuilder = setting(
        default="covariance", help="How the tree is inferred, if none is given."
    )
    sampler: Sampler = setting(default="rjmcmc", help="How the model is fitted.")

    def prepare(self, job: Job, need_islands: bool = True) -> Prepared:
        from methloom_lineage.evidence import Prepared, calls_of
        from methloom_lineage.study.purity import with_contaminant
        from methloom_lineage.study.screening import screened
        from methloom_lineage.study.sexes import without_sex_differences
        from methloom_lineage.study.tips import inferred, on_tree

        study = screened(self.load(job, need_islands=need_islands), self.suspect_samples, job)
        study = without_sex_differences(study, job)
        study = with_contaminant(study, self.contaminant, self.outgroup, job)
        support = None
        if not study.tree_is_known:
            keep_poor = self.suspect_samples == "keep"
            tree, support = inferred(
                study, self.tree_builder, self.outgroup, keep_poor, self.seed, job
            )
            study = on_tree(study, tree)
        return Prepared(study, calls_of(study, self.state_caller, job), support)

    def identity(self, study: Study) -> dict[str, Any]:
        """What must agree between runs whose work is put together, apart from their models."""
        from methloom_lineage.evidence import digest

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
