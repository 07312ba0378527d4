"""files -> counts -> evidence -> posterior -> tables"""

import hashlib
import shutil
from pathlib import Path
from typing import Any

from methloom.core.analysis import Job, Result
from methloom.core.data import CalledStates, ReadCounts, Study
from methloom.core.errors import InputError
from methloom.core.lineage import Calls, Evidence, Model, Sampler, StateCaller
from methloom.core.settings import setting
from methloom.inputs.lineage import LineageInputs
from methloom.report.reporting import Reporting
from methloom.storage.checkpoints import CheckpointFile
from methloom.storage.outputs import CHECKPOINT_FILE, result_folder


class Lineage(Reporting, LineageInputs):
    """Infer branch lengths and island-wide events along a cell-lineage tree."""

    name = "lineage"
    report_module = "methloom_lineage.report.contents"
    paper_preset = {"state_caller": "thresholds"}  # noqa: RUF012 (a ClassVar of the interface)

    state_caller: StateCaller = setting(
        default="read-counts", help="How reads become evidence about a CpG's state."
    )
    model: Model = setting(default="iwe-sse", help="The model of change.")
    sampler: Sampler = setting(default="rjmcmc", help="How the model is fitted.")
    genes: Path | None = setting(
        default=None, help="GTF, GFF3, BED or refGene, to give each event's nearest gene."
    )
    resume: bool = setting(
        default=False,
        help="Carry on from the checkpoint in `out`, if any. "
        "With a higher sampler.target_ess, extend a finished run.",
    )
    checkpoint_seconds: float = setting(default=60.0, minimum=0, help="Time between checkpoints.")

    def run(self, job: Job) -> Result:
        from methloom.inputs.genes import read_genes
        from methloom_lineage.outputs import write_outputs
        from methloom_lineage.report.fit_data import write_fit_data
        from methloom_lineage.report.input_data import write_input_data
        from methloom_lineage.summary import cautions, summary

        process = self.model.process()
        if not isinstance(process, self.sampler.fits):
            raise InputError(
                f"the sampler '{self.sampler.name}' cannot fit the model '{self.model.name}'"
            )
        resuming = self.resume and (self.out / CHECKPOINT_FILE).exists()
        with result_folder(self, job, continuing=resuming) as folder:
            genes = read_genes(self.genes, job) if self.genes else None
            study = self.load(job)
            checkpoint = CheckpointFile(
                self.out / CHECKPOINT_FILE, self._identity(study), resuming, self.checkpoint_seconds
            )
            calls = calls_of(study, self.state_caller, job)
            evidence = Evidence(study.tree, study.islands, calls.likelihoods)
            if self.report:
                write_input_data(study, calls, folder, self.seed)
            del study  # the counts are as large as the evidence
            posterior = self.sampler.fit(process, evidence, self.seed, job, checkpoint)

            write_outputs(folder, process, evidence, calls, posterior, genes)
            if checkpoint.path.exists():  # kept so that the run can be extended
                shutil.copyfile(checkpoint.path, folder / CHECKPOINT_FILE)
            for caution in cautions(process, evidence, posterior):
                job.note(caution)
            job.facts.update(converged=not posterior.shortfall, shortfall=posterior.shortfall)
            if self.report:
                write_fit_data(process, evidence, posterior, folder, self.seed)
                self.write_report(folder, job)
        return Result(self.out, summary(evidence, posterior, self.out), not posterior.shortfall)

    def _identity(self, study: Study) -> dict[str, Any]:
        """What decides the draws. Files may move, so long as they say the same."""
        digest = hashlib.sha256(
            repr(study.islands.names).encode() + study.islands.offsets.tobytes()
        )
        for sample in study.samples:
            digest.update(repr((sample.name, sample.node)).encode())
            for array in vars(sample.calls).values():
                digest.update(array.tobytes())
        sampler = self.sampler.resolved()
        return {
            "tree": [list(study.tree.names), list(study.tree.parents)],
            "input data": digest.hexdigest(),
            "seed": self.seed,
            "state_caller": self.state_caller.resolved(),
            "model": self.model.resolved(),
            "sampler": {
                key: sampler[key] for key in sampler if key not in self.sampler.stopping_settings
            },
        }


def calls_of(study: Study, caller: StateCaller, job: Job) -> Calls:
    """Reads go through the caller. States that were called elsewhere are evidence as they are."""
    reads: dict[int, dict[str, ReadCounts]] = {}
    for sample in study.samples:
        if isinstance(sample.calls, ReadCounts):
            reads.setdefault(sample.node, {})[sample.name] = sample.calls
    calls = caller.call(reads, job) if reads else Calls({})
    likelihoods = dict(calls.likelihoods)
    for sample in study.samples:
        if isinstance(sample.calls, CalledStates):
            likelihoods[sample.node] = likelihoods.get(sample.node, 1) * sample.calls.likelihoods()
    for node, each in likelihoods.items():
        # Replicates whose calls contradict each other say nothing about that CpG.
        contradicted = ~each.any(axis=1)
        if contradicted.any():
            each[contradicted] = 1
            job.dropped[study.tree.names[node]]["replicates disagree"] = int(contradicted.sum())
    informative = [node for node, each in likelihoods.items() if (each != each[:, :1]).any()]
    if len(informative) < 2:
        raise InputError(
            f"only {len(informative)} of the nodes have any called CpG, and change needs two. "
            "Check the sheet's `node` column, and any minimum depth of the state caller."
        )
    return Calls(likelihoods, calls.fitted)
