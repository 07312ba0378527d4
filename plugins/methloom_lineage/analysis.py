"""`lineage`: files -> counts -> evidence -> posterior -> tables"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from methloom.core.analysis import Job, Result
from methloom.core.configuration import Layer, chosen_name, merged, value_of
from methloom.core.data import Study
from methloom.core.errors import InputError
from methloom.core.lineage import Model
from methloom.core.registry import Registry
from methloom.core.sampling import Run
from methloom.core.settings import setting
from methloom.storage.checkpoints import started_with
from methloom.storage.outputs import result_folder
from methloom_lineage.resuming import Resumable
from methloom_lineage.settings import TreeAnalysis

if TYPE_CHECKING:
    from methloom_lineage.levels.changes import Changes

DEFAULT_MODEL = "iwe-sse"


class Lineage(Resumable, TreeAnalysis):
    """Infer branch lengths and island-wide events along a cell-lineage tree."""

    name = "lineage"
    report_module = "methloom_lineage.report.contents"
    paper_preset = {**TreeAnalysis.paper_preset, "calls": "iwe"}  # noqa: RUF012 (a ClassVar)

    model: Model = setting(default=DEFAULT_MODEL, help="The model of change.")
    genes: Path | None = setting(
        default=None, help="GTF, GFF3, BED or refGene, to give each event's nearest gene."
    )
    calls: Literal["levels", "iwe"] = setting(
        default="levels",
        help="What events.tsv lists: moves of a region's level in the reads, or the model's "
        "island-wide events, however small.",
    )
    min_change: float = setting(
        default=0.1, minimum=0.03, below=1, help="The least move of a region's level to be called."
    )
    global_change: Literal["auto", "on", "off"] = setting(
        default="auto",
        help="Report a change that most regions share once, as genome-wide, and call only moves "
        "beyond it. Turn it off for regions chosen because they differ; `auto` does for dmrs.bed.",
    )
    site_states: bool = setting(
        default=False, help="Write every CpG's state probabilities at every node."
    )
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
        begun = dict(started_with(folders))
        name = chosen_name(values.get("model")) or DEFAULT_MODEL
        if values.get("preset") or chosen_name(begun.get("model")) != name:
            begun.pop("model", None)
        values = merged([begun, {key: each for key, each in values.items() if each is not None}])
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
        from methloom.genome.genes import matched_genes, read_genes
        from methloom_lineage.ancestors import write_ancestors
        from methloom_lineage.outputs import iwe_table, write_events, write_outputs
        from methloom_lineage.report import event_data, words
        from methloom_lineage.report.input_data import write_input_data
        from methloom_lineage.report.predictive import write_predictive_check
        from methloom_lineage.summary import cautions, summary

        if self.tree_only:
            return self.run_tree_only(job, self.model.needs_islands)
        with result_folder(self, job, self.is_continuing()) as folder:
            genes = read_genes(self.genes, job) if self.genes else None
            inputs = self.prepare(job, self.model.needs_islands, self.earlier_tree(self.combine))
            if self.genes and genes and (loci := inputs.study.islands.loci):
                genes = matched_genes(genes, Counter(each.chrom for each in loci), self.genes, job)
            identity = {**self.identity(inputs.study), "model": self.model.resolved()}
            checkpoint = self.checkpoint(identity, self.combine)
            run = Run(self.seed, job, checkpoint, needs_states=True)
            evidence, calls, support = inputs.evidence(), inputs.calls, inputs.support
            if self.chain:
                del inputs
                self.sampler.run_chain(self.model.process(), evidence, run, self.chain)
                checkpoint.keep(folder)
                return Result(self.out, f"Chain {self.chain} is in {self.out}, ready to combine.")

            write_input_data(inputs.study, calls, folder, self.seed)
            if changes := self._level_changes(inputs.study, job):
                write_events(folder, changes.events, genes)
                event_data.write_read_levels(inputs.study, folder)
            del inputs  # the counts are as large as the evidence
            posterior = self.sampler.fit(self.model.process(), evidence, run)
            checkpoint.keep(folder)

            if posterior.events and not changes:
                write_events(folder, iwe_table(evidence, posterior.events), genes)
                event_data.write_states(evidence, folder)
            write_outputs(
                folder, evidence, calls, posterior, support, changes.branches if changes else None
            )
            levels = changes.levels if changes else None
            write_ancestors(folder, evidence, posterior, levels, self.site_states)
            write_predictive_check(evidence, posterior, folder, self.seed)
            for caution in cautions(evidence, posterior):
                job.note(caution)
            job.facts.update(converged=not posterior.shortfall, shortfall=posterior.shortfall)
            tables = self.opened(folder, job)
            verdict = self.record_verdict(words.verdict(tables), job)
            findings = summary(evidence, posterior, list(words.of_calls(tables)))
            if self.report:
                self.write_report(folder, job)
        lines = [*findings, *verdict.lines(job), f"Results are in {self.out}"]
        return Result(self.out, "\n".join(lines), not posterior.shortfall)

    def _level_changes(self, study: Study, job: Job) -> Changes | None:
        from methloom.genome.regions import read_regions
        from methloom_lineage.levels.changes import level_changes

        # A plain table of states has no regions, and is held as one.
        if self.calls == "iwe" or (len(study.islands.names) == 1 and not study.islands.loci):
            return None
        is_global = self.global_change != "off"
        if self.global_change == "auto" and self.regions:
            is_global = any(
                x.name not in ("hyper", "hypo") for x in read_regions(self.regions, job)
            )
            if not is_global:
                job.note("The regions are DMRs, so no change of theirs is taken as genome-wide.")
        return level_changes(study, self.outgroup, self.min_change, is_global, self.seed, job)
