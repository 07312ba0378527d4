"""What `lineage` and `compare` have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from methloom.core.analysis import Job, Result
from methloom.core.data import Study, Tree
from methloom.core.errors import InputError
from methloom.core.lineage import StateCaller
from methloom.core.sampling import Sampler
from methloom.core.settings import setting
from methloom.core.trees import TreeBuilder
from methloom.report.reporting import Reporting
from methloom_lineage.study.inputs import LineageInputs

if TYPE_CHECKING:
    from methloom_lineage.evidence import Prepared
    from methloom_lineage.study.tips import Inference

INFERENCE, INFERRED_FROM = "inference", "inferred_from"
"""Keys of run.json."""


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
    tree_only: bool = setting(default=False, help="Only infer the tree, for later runs to share.")
    inferred_tree: Path | None = setting(
        default=None, help="Folder of a run with tree_only, on the same inputs and settings."
    )

    def prepare(
        self, job: Job, need_islands: bool = True, begun_on: Tree | None = None
    ) -> Prepared:
        """`begun_on` is the tree of the chains that are to be carried on."""
        from methloom_lineage.evidence import Prepared, calls_of
        from methloom_lineage.study.tips import placed_on

        study, support = self._study(job, need_islands), None
        if not study.tree_is_known:
            inferred = self._inference(study, job)
            # With other samples the new tree is taken, so that the checkpoint refuses to go on.
            tips = set(inferred.names) & {study.tree.names[each.node] for each in study.samples}
            tree = begun_on if begun_on and tips <= set(begun_on.names) else inferred.tree
            study, support = placed_on(tree, study), inferred.support_by_node
            if study.tree != inferred.tree:
                support = None
                job.warn(
                    "The run carries on with the tree on which it began. Another is inferred now, "
                    "so this one has no support values. To use the new tree, start again."
                )
        return Prepared(study, calls_of(study, self.state_caller, job), support)

    def run_tree_only(self, job: Job, need_islands: bool = True) -> Result:
        from methloom.storage.outputs import result_folder

        with result_folder(self, job):
            if not self.tree and not (study := self._study(job, need_islands)).tree_is_known:
                job.facts[INFERENCE] = self._inference(study, job)._asdict()
                job.facts[INFERRED_FROM] = self._tree_identity(study)
        return Result(self.out, f"{self.out} is ready for --inferred-tree.")

    def _study(self, job: Job, need_islands: bool) -> Study:
        from methloom_lineage.study.loading import load_study
        from methloom_lineage.study.purity import with_contaminant
        from methloom_lineage.study.screening import screened
        from methloom_lineage.study.sexes import without_sex_differences

        study = screened(load_study(self, job, need_islands), self.suspect_samples, job)
        study = without_sex_differences(study, job)
        return with_contaminant(study, self.contaminant, self.outgroup, job)

    def _inference(self, study: Study, job: Job) -> Inference:
        from methloom.storage.provenance import RUN_FILE, read_run_file
        from methloom_lineage.study.tips import Inference, inferred

        if not self.inferred_tree:
            keep_poor = self.suspect_samples == "keep"
            return inferred(study, self.tree_builder, self.outgroup, keep_poor, self.seed, job)
        record = read_run_file(self.inferred_tree / RUN_FILE) or {}
        if record.get(INFERRED_FROM) != self._tree_identity(study):
            cause = "is not from a run with --tree-only on these inputs and settings"
            raise InputError(cause, self.inferred_tree)
        inference = Inference(**record[INFERENCE])
        inference.retell(job)
        return inference

    def _tree_identity(self, study: Study) -> dict[str, Any]:
        from methloom_lineage.evidence import digest

        keys = "tree_builder", "outgroup", "suspect_samples", "seed"
        settings = {key: self.resolved()[key] for key in keys}
        return {**settings, "input data": digest(study), "tips": list(study.tree.names)}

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
