"""`methloom tree`: files -> methylomes -> tree -> clones -> tables"""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from methloom.core.analysis import Job, Result
from methloom.core.readers import ReadingInputs
from methloom.core.settings import setting
from methloom.core.trees import Methylomes, TreeBuilder
from methloom.report.reporting import Reporting

UNLABELLED = ("", "NA", "N/A")


class TreeCommand(Reporting, ReadingInputs):
    """Infer the tree and the clones of single cells, bulk samples or arrays."""

    name = "tree"
    report_module = "methloom_trees.report.contents"

    samples: Path = setting(
        help="Sample sheet (CSV or TSV): sample, file; optionally cell_type, format."
    )
    outgroup: tuple[str, ...] = setting(
        default=(), help="Samples on which to root the tree; by default, its midpoint is the root."
    )
    exclude_chromosomes: tuple[str, ...] = setting(
        default=(), help="Chromosomes to leave out, such as chrX,chrY,chrM."
    )
    suspect_samples: Literal["drop", "keep"] = setting(
        default="drop",
        help="What to do about a sample that shares too few CpGs with the others, or whose levels "
        "are unrelated to theirs.",
    )
    tree_builder: TreeBuilder = setting(default="covariance", help="How the tree is inferred.")

    def run(self, job: Job) -> Result:
        from methloom.storage.outputs import result_folder
        from methloom.trees.inference import infer_tree
        from methloom_trees.outputs import write_outputs
        from methloom_trees.report.words import answer, verdict

        with result_folder(self, job) as folder:
            methylomes, keep_poor = self._load(job), self.suspect_samples == "keep"
            found = infer_tree(
                self.tree_builder, methylomes, self.outgroup, self.seed, job, keep_poor
            )
            write_outputs(folder, methylomes, found, job)
            del methylomes, found
            tables = self.opened(folder, job)
            findings = [*answer(tables), *self.record_verdict(verdict(tables), job).lines(job)]
            if self.report:
                self.write_report(folder, job)
        return Result(self.out, "\n".join([*findings, f"Results are in {self.out}"]))

    def _load(self, job: Job) -> Methylomes:
        from methloom.calls.genome_wide import read_methylomes
        from methloom.text.sheet import read_sheet
        from methloom.trees.inference import checked_outgroup

        rows = read_sheet(self.samples, job, ["file"], ["cell_type", "format"]).rows
        checked_outgroup([row["sample"] for row in rows], self.outgroup)
        methylomes = read_methylomes(rows, self, self.exclude_chromosomes, job)
        samples = [
            replace(sample, cell_type=row["cell_type"] * (row["cell_type"] not in UNLABELLED))
            for sample, row in zip(methylomes.samples, rows, strict=True)
        ]
        return replace(methylomes, samples=samples)
