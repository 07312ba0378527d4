"""The part of an analysis that makes it write a report. It imports nothing heavy."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from methloom.core.analysis import Analysis, Job
from methloom.core.settings import setting

if TYPE_CHECKING:
    from methloom.report.contents import Report, Verdict
    from methloom.report.folder import RunFolder


class Reporting(Analysis):
    """An analysis whose result folder can be told as a report."""

    report_module: ClassVar[str]
    """Names a module with `describe(run: RunFolder) -> Report`, to be imported on first use."""

    report: bool = setting(default=True, help="Write report.html, figures and a MultiQC file.")

    @classmethod
    def describe(cls, run: RunFolder) -> Report:
        """The report's contents, from the folder alone. A missing table leaves its part out."""
        report: Report = import_module(cls.report_module).describe(run)
        return replace(report, verdict=report.verdict.with_warnings(run.record.get("warnings", [])))

    def opened(self, folder: Path, job: Job) -> RunFolder:
        """The draft of a result, as a report would read it now."""
        from methloom.report.folder import RunFolder
        from methloom.storage.provenance import run_record

        return RunFolder(folder, run_record(self, job))

    @staticmethod
    def record_verdict(verdict: Verdict, job: Job) -> Verdict:
        """Put the verdict into run.json as the report will give it."""
        verdict = verdict.with_warnings(job.warnings)
        job.facts["verdict"] = verdict._asdict()
        return verdict

    def write_report(self, folder: Path, job: Job) -> None:
        """Call this last, when `folder` holds the tables and `job` all its notes."""
        from methloom.report.multiqc import write_multiqc
        from methloom.report.page import write_page

        run = self.opened(folder, job)
        report = self.describe(run)
        write_page(report, run, job.front_end)
        write_multiqc(report, run)
