"""A first run that needs no files."""

from pathlib import Path
from typing import Any

from methloom.core.analysis import Analysis, Job, Result, configure, execute
from methloom.core.settings import setting


class Demo(Analysis):
    """Simulate small studies and analyse them, leaving inputs to copy and results to look at."""

    name = "demo"

    out: Path = setting(default="demo", help="Folder for the simulated inputs and the results.")

    def run(self, job: Job) -> Result:
        def step(name: str, folder: str, **settings: Any) -> Result:
            shared = {key: getattr(self, key) for key in ("overwrite", "preset", "seed", "threads")}
            analysis = configure(name, [shared, {"out": self.out / folder}, settings], job.registry)
            job.display.note(f"Running methloom {name}")
            return execute(analysis, job.registry, job.display)

        data = step("simulate lineage", "lineage-data")
        files = {"samples": "samples.csv", "regions": "islands.bed", "tree": "tree.nwk"}
        lineage = step(
            "lineage", "lineage", **{key: data.out / name for key, name in files.items()}
        )
        reads = step("simulate capture", "capture-data")
        sheet, counts = reads.out / "samples.csv", reads.out / "counts.tsv.gz"
        dmr = step("dmr", "dmr", samples=sheet, counts=counts, control="control")
        steps = [data, lineage, reads, dmr]
        return Result(self.out, "\n\n".join(each.summary for each in steps), lineage.converged)
