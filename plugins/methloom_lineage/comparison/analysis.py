"""`compare`: three models and two distances on one study, and the test for events."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from methloom.core.analysis import Job, Result
from methloom.core.configuration import build
from methloom.core.errors import InputError
from methloom.core.lineage import Evidence, Model
from methloom.core.sampling import Posterior, Run, Sampler
from methloom.core.settings import setting
from methloom.storage.outputs import result_folder
from methloom_lineage.comparison.stages import Stage, Stages
from methloom_lineage.resuming import Resumable
from methloom_lineage.settings import TreeAnalysis

if TYPE_CHECKING:
    from methloom_lineage.evidence import Prepared


class Compare(Resumable, TreeAnalysis):
    """Compare models with and without island-wide events, by their predictions of held-out CpGs."""

    name = "compare"
    report_module = "methloom_lineage.report.comparison"

    model: Model = setting(default="iwe-sse", help="The model with island-wide events.")
    null_model: Model = setting(default="sse-only", help="The model without them.")
    site_model: Model = setting(default="lyne", help="The model without islands.")
    heldout_share: float = setting(
        default=0.1, above=0, maximum=0.5, help="Share of the observations held out for scoring."
    )
    test_replicates: int = setting(
        default=0,
        minimum=0,
        maximum=100_000,
        help="Simulations for the test for events, such as 99; 0 skips it.",
    )
    test_islands: int = setting(
        default=200, minimum=1, help="The test uses at most so many islands, chosen at random."
    )
    part: int | None = setting(
        default=None, minimum=1, help="Run only this part of the test, for a later run to combine."
    )
    parts: int = setting(default=1, minimum=1, help="The number of parts into which it is cut.")
    combine: tuple[Path, ...] = setting(
        default=(), help="Folders of parts that were run apart, with the same inputs and settings."
    )

    def __post_init__(self) -> None:
        if (self.part or self.combine) and not self.test_replicates:
            raise InputError("--part and --combine share out the test, so give --test-replicates")
        if self.part and self.part > self.parts:
            raise InputError(f"there is no part {self.part}, since --parts is {self.parts}")
        if self.test_replicates and "iwe_rate" not in self.model.process().parameters:
            raise InputError(
                f"the test needs a model with events, which '{self.model.name}' is not"
            )

    def run(self, job: Job) -> Result:
        from methloom.storage.tables import write_table
        from methloom_lineage.comparison.heldout import held_out, island_scores, ranking
        from methloom_lineage.comparison.lengths import length_table, node_times, time_fit
        from methloom_lineage.report.comparison_words import findings
        from methloom_lineage.report.input_data import write_input_data, write_times

        if self.tree_only:
            return self.run_tree_only(job)
        with result_folder(self, job, self.is_continuing()) as folder:
            inputs = self.prepare(job, begun_on=self.earlier_tree())
            times = node_times(inputs.study)
            identity = {
                **self.identity(inputs.study),
                "model": self.model.resolved(),
                "null_model": self.null_model.resolved(),
                "test_islands": self.test_islands,
            }
            scoring = {
                "site_model": self.site_model.resolved(),
                "heldout_share": self.heldout_share,
            }
            stages = Stages(self.checkpoint(identity | scoring))
            if self.test_replicates:
                self._test(inputs, identity, stages, folder, job)
            if self.part:
                return Result(self.out, f"Part {self.part} is in {self.out}, ready to combine.")

            evidence = inputs.evidence()
            training, held = held_out(evidence, self.heldout_share, self.seed)
            fits, scores, shortfalls = {}, {}, []
            for label, model in self._models().items():
                fits[label] = self._fit(model, evidence, job, stages[f"Fitting {label}"])
                trained = self._fit(
                    model, training, job, stages[f"Scoring {label}"], needs_states=True
                )
                scores[label] = island_scores(evidence, held, trained)
                shortfalls += [
                    f"{label}: {x.shortfall}" for x in (fits[label], trained) if x.shortfall
                ]
            stages.file.keep(folder)

            tables = {"models": ranking(scores), "lengths": length_table(evidence, fits)}
            if times:
                tables["time_fit"] = time_fit(times, tables["lengths"], job)
            for name, table in tables.items():
                write_table(table, folder / f"{name}.tsv")
            job.facts.update(converged=not shortfalls, shortfall="; ".join(shortfalls) or None)
            write_input_data(inputs.study, inputs.calls, folder, self.seed)
            write_times(times, folder)
            verdict = self.record_verdict(self.describe(self.opened(folder, job)).verdict, job)
            if self.report:
                self.write_report(folder, job)
        lines = [*findings(tables["models"], job.facts), *verdict.lines(job)]
        return Result(self.out, "\n".join([*lines, f"Results are in {self.out}"]), not shortfalls)

    def _models(self) -> dict[str, Model]:
        """By name, which is numbered where one model is given with two settings."""
        models: dict[str, Model] = {}
        for number, model in enumerate([self.model, self.null_model, self.site_model], start=1):
            models[f"{model.name} ({number})" if model.name in models else model.name] = model
        return models

    def _sampler(self, model: Model, job: Job) -> Sampler:
        if isinstance(model.process(), self.sampler.fits):
            return self.sampler
        return build(job.registry.get(Sampler, model.usual_sampler), {}, job.registry)

    def _fit(
        self,
        model: Model,
        evidence: Evidence,
        job: Job,
        stage: Stage,
        needs_states: bool = False,
    ) -> Posterior:
        aside = Job(job.registry, job.display, job.threads)  # one fit's facts are not the run's
        run = Run(self.seed, aside, stage, needs_states, description=stage.name)
        return self._sampler(model, job).fit(model.process(), evidence, run)

    def _test(
        self, inputs: Prepared, identity: dict[str, Any], stages: Stages, folder: Path, job: Job
    ) -> None:
        from methloom_lineage.comparison.event_test import EventTest, earlier_counts, record

        stage = stages["Testing for events"]
        counts = dict(stage.saved or []) | earlier_counts(self.combine, identity)
        replicates = range(self.test_replicates + 1)
        wanted = replicates[self.part - 1 :: self.parts] if self.part else replicates
        if missing := [each for each in wanted if each not in counts]:
            test = EventTest(inputs, self.state_caller, self.test_islands, self.seed, job)
            null = self._fit(self.null_model, test.evidence, job, stages["Fitting the null model"])
            sampler = self._sampler(self.model, job).rough()
            counts = test.event_counts(missing, null, self.model, sampler, counts, stage)
        counts = {each: counts[each] for each in wanted}
        record(counts, identity, folder, job, complete=not self.part)
