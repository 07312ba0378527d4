"""`methloom dmr`: its settings, and its steps."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from methloom.bins.study import DmrCaller
from methloom.core.analysis import Job, Result
from methloom.core.emissions import EmissionFamily
from methloom.core.settings import setting
from methloom.report.reporting import Reporting
from methloom_dmr.capture.rules import CountingRules


class Comparison(CountingRules):
    """What is to be compared."""

    samples: Path = setting(
        help="Sheet with sample, group and file; optionally block, sex, age, input and size_factor."
    )
    control: str = setting(help="The group that the others are compared with.")
    case: str | None = setting(default=None, help="Compare only this group with the control.")
    covariates: str | None = setting(
        default=None, help="Further columns of the sheet to allow for, separated by commas."
    )
    counts: Path | None = setting(
        default=None, help="Table of chrom, start, end and a column per sample, in place of files."
    )
    blacklist: Path | None = setting(default=None, help="BED of regions to leave out.")
    genes: Path | None = setting(default=None, help="GTF, GFF3, BED12 or refGene, for annotation.")
    islands: Path | None = setting(default=None, help="BED of CpG islands, for annotation.")
    segments: Path | None = setting(
        default=None, help="Copy number as a SEG table: sample, chrom, start, end and log2 ratio."
    )
    regions: Path | None = setting(default=None, help="BED of your own regions, to test each.")


class Dmr(Comparison, Reporting):
    """Find regions that differ between groups of MBD-seq or MeDIP-seq samples."""

    name = "dmr"
    report_module = "methloom_dmr.report.contents"
    paper_preset: ClassVar[Mapping[str, Any]] = {"caller": "bimmer", "emission": "categorical"}

    fdr: float = setting(
        default=0.05, above=0, maximum=1, help="Report regions up to this q-value."
    )
    caller: DmrCaller = setting(default="fold-hmm", help="The method.")
    emission: EmissionFamily = setting(default="negative-binomial", help="Distribution of counts.")
    permutations: int = setting(
        default=9999, minimum=19, maximum=1_000_000, help="Permutations in the test of each gene."
    )
    tracks: bool = setting(default=True, help="Write bigWig tracks.")

    def run(self, job: Job) -> Result:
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
            write_results(self, study, calls, annotation, folder, job)
            job.facts["groups"] = study.groups
            if self.report:
                write_report_data(study, calls, folder)
                self.write_report(folder, job)
        return Result(self.out, summary(self, study, calls, job))
