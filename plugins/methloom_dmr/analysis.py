"""`methloom dmr`: its steps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from methloom.core.analysis import Job, Result
from methloom.core.emissions import EmissionFamily, ProportionFamily
from methloom_dmr.settings import DmrSettings


class Dmr(DmrSettings):
    """Find regions that differ between groups: bisulfite, long reads, arrays, MBD- or MeDIP-seq."""

    name = "dmr"
    report_module = "methloom_dmr.report.contents"
    paper_preset: ClassVar[Mapping[str, Any]] = {"caller": "bimmer", "emission": "categorical"}

    def run(self, job: Job) -> Result:
        from methloom.bins.calls_check import check_calls
        from methloom.bins.family_check import check_family
        from methloom.storage.outputs import result_folder
        from methloom_dmr.annotation import read_annotation, read_targets
        from methloom_dmr.assay import check_caller, family_for
        from methloom_dmr.loading import load_study, plan_study
        from methloom_dmr.report.data import write_report_data
        from methloom_dmr.results import readout_of, summary, write_results

        if isinstance(self.emission, EmissionFamily | ProportionFamily):
            check_family(self.emission)
        with result_folder(self, job) as folder:
            plan = plan_study(self, job)
            check_caller(plan.assay, self.caller)
            family = family_for(plan.assay, self.emission, job.registry)
            study = load_study(self, plan, job)
            job.facts |= {"assay": study.assay, "emission": family.name, "groups": study.groups}
            annotation = read_annotation(self.genes, self.islands, study.grid, job)
            if self.regions:
                places, spans = read_targets(self.regions, study.grid, job)
                study = replace(study, targets=spans)
                annotation = annotation._replace(targets=places)
            calls = self.caller.call_each(study, family, self.fdr, self.seed, job)
            for each in calls:
                check_calls(self.caller.name, each, study)
            readout = readout_of(study, calls, job)
            write_results(self, readout, calls, annotation, folder, job)
            if self.report:
                write_report_data(readout, calls, folder)
                self.write_report(folder, job)
        return Result(self.out, summary(self, study, calls, job))
