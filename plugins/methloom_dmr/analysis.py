"""`methloom dmr`: its steps."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from methloom.core.analysis import Job, Result
from methloom_dmr.settings import DmrSettings


class Dmr(DmrSettings):
    """Find regions that differ between groups of MBD-seq or MeDIP-seq samples."""

    name = "dmr"
    report_module = "methloom_dmr.report.contents"
    paper_preset: ClassVar[Mapping[str, Any]] = {"caller": "bimmer", "emission": "categorical"}

    def run(self, job: Job) -> Result:
        from methloom.bins.calls_check import check_calls
        from methloom.bins.family_check import check_family
        from methloom.storage.outputs import result_folder
        from methloom_dmr.annotation import read_annotation, read_targets
        from methloom_dmr.report.data import write_report_data
        from methloom_dmr.results import summary, write_results
        from methloom_dmr.study.loading import load_study

        check_family(self.emission)
        with result_folder(self, job) as folder:
            study = load_study(self, job)
            annotation = read_annotation(self.genes, self.islands, study.grid, job)
            if self.regions:
                places, spans = read_targets(self.regions, study.grid, job)
                study, annotation = (
                    replace(study, targets=spans),
                    annotation._replace(targets=places),
                )
            calls = self.caller.call_each(study, self.emission, self.fdr, self.seed, job)
            for each in calls:
                check_calls(self.caller.name, each, study)
            write_results(self, study, calls, annotation, folder, job)
            job.facts["groups"] = study.groups
            if self.report:
                write_report_data(study, calls, folder)
                self.write_report(folder, job)
        return Result(self.out, summary(self, study, calls, job))
