"""`lineage`: files -> counts -> evidence -> posterior -> tables"""

from collections import Counter
from pathlib import Path

from methloom.core.analysis import Job, Result
from methloom.core.configuration import Layer, chosen_name, merged, value_of
from methloom.core.data import Study
from methloom.core.errors import InputError
from methloom.core.lineage import Model
from methloom.core.registry import Registry
from methloom.core.sampling import Run
from methloom.core.settings import setting
from methloom.storage.checkpoints import CheckpointFile, checkpoints_in, started_with
from methloom.storage.outputs import result_folder
from methloom_lineage.settings import TreeAnalysis


class Lineage(TreeAnalysis):
    """Infer branch lengths and island-wide events along a cell-lineage tree."""

    name = "lineage"
    report_module = "methloom_lineage.report.contents"

    model: Model = setting(default="iwe-sse", help="The model of change.")
    genes: Path | None = setting(
        default=None, help="GTF, GFF3, BED or refGene, to give each event's nearest gene."
    )
    site_states: bool = setting(
        default=False, help="Write every CpG's state probabilities at every node."
    )
    resume: bool = setting(
        default=False,
        help="Carry on from the checkpoint in `out`, if any. "
        "With a higher sampler.target_ess, extend a finished run.",
    )
    checkpoint_seconds: float = setting(default=60.0, minimum=0, help="Time between checkpoints.")
    chain: int | None = setting(
        default=None, minimum=1, help="Run only this chain, for a later run to combine."
    )
    combine: tuple[Path, ...] = setting(
        default=(), help="Folders of chains that were run apart, with the same inputs and settings."
    )

    @classmethod
    def completed(cls, values: Layer, registry: Registry) -> Layer:
        earlier = value_of("combine", values, tuple[Path, ...]) or []
        if value_of("resume", values, bool) is True:
            earlier.insert(0, value_of("out", values, Path))
        folders = [Path(each) for each in earlier if isinstance(each, str)]
        values = merged([started_with(folders), {k: v for k, v in values.items() if v is not None}])
        model = registry.all(Model).get(chosen_name(values.get("model")))
        if model is None or chosen_name(values.get("sampler")):
            return values
        sampler = merged([{"name": model.usual_sampler}, values.get("sampler") or {}])
        return {**values, "sampler": sampler}

    def __post_init__(self) -> None:
        if not isinstance(self.model.process(), self.sampler.fits):
            raise InputError(
                f"the sampler '{self.sampler.name}' cannot fit the model '{self.model.name}'. "
                f"Use '{self.model.usual_sampler}'."
            )

    def run(self, job: Job) -> Result:
        from methloom.inputs.genes import matched_genes, read_genes
        from methloom_lineage.ancestors import write_ancestors
        from methloom_lineage.outputs import write_outputs
        from methloom_lineage.report.fit_data import write_fit_data
        from methloom_lineage.report.input_data import write_input_data
        from methloom_lineage.summary import cautions, summary

        resuming = self.resume and bool(checkpoints_in(self.out))
        with result_folder(self, job, continuing=resuming) as folder:
            genes = read_genes(self.genes, job) if self.genes else None
            inputs = self.prepare(job, self.model.needs_islands)
            if self.genes and genes and (loci := inputs.study.islands.loci):
                genes = matched_genes(genes, Counter(each.chrom for each in loci), self.genes, job)
            checkpoint = self._checkpoint(inputs.study, resuming)
            run = Run(self.seed, job, checkpoint, needs_states=True)
            evidence, calls, support = inputs.evidence(), inputs.calls, inputs.support
            if self.report and not self.chain:
                write_input_data(inputs.study, calls, folder, self.seed)
            del inputs  # the counts are as large as the evidence

            if self.chain:
                self.sampler.run_chain(self.model.process(), evidence, run, self.chain)
                checkpoint.keep(folder)
                return Result(self.out, f"Chain {self.chain} is in {self.out}, ready to combine.")
            posterior = self.sampler.fit(self.model.process(), evidence, run)
            checkpoint.keep(folder)

            write_outputs(folder, evidence, calls, posterior, support, genes)
            write_ancestors(folder, evidence, posterior, self.site_states)
            for caution in cautions(evidence, posterior):
                job.note(caution)
            job.facts.update(converged=not posterior.shortfall, shortfall=posterior.shortfall)
            if self.report:
                write_fit_data(evidence, posterior, folder, self.seed)
                self.write_report(folder, job)
        return Result(self.out, summary(evidence, posterior, self.out), not posterior.shortfall)

    def _checkpoint(self, study: Study, resuming: bool) -> CheckpointFile:
        identity = {**self.identity(study), "model": self.model.resolved()}
        checkpoint = CheckpointFile(self.out, identity, self.checkpoint_seconds, self.resolved())
        return checkpoint.continuing([*[self.out] * resuming, *self.combine])
