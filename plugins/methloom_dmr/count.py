"""`methloom count`."""

from pathlib import Path

from methloom.bins.rules import CountingRules
from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.settings import setting


class Count(CountingRules, Analysis):
    """Count one sample's MBD-seq or MeDIP-seq reads into a compact file that `dmr` reads."""

    name = "count"

    file: Path = setting(help="Aligned reads: BAM, CRAM or BED, in any order.")
    out: Path = setting(help="File for the counts.")

    def run(self, job: Job) -> Result:
        from methloom.bins.count_file import write_count_file
        from methloom.bins.files import read_sample
        from methloom.storage.outputs import whole_file

        self._check_out()
        sample = read_sample(self.file, self, job.threads)
        rules = {each.key: self.resolved()[each.key] for each in CountingRules.declarations()}
        with whole_file(self.out) as draft:
            write_count_file(sample, draft, {"file": self.file.name, **rules})
        counted = int(sample.counts.whole().sum())
        left_out = "".join(f"\n  {count:,} {why}" for why, count in sample.dropped.most_common())
        return Result(
            self.out,
            f"Counted {counted:,} fragments from {counted + sample.dropped.total():,} reads, in "
            f"{len(sample.grid):,} bins of {sample.grid.width} bp: {self.out}"
            + (f"\nNot counted:{left_out}" if left_out else ""),
        )

    def _check_out(self) -> None:
        if not self.out.exists():
            return
        if self.out.is_dir():
            raise InputError("is a folder. Give --out the name of a file.", self.out)
        inputs = (path for path in (self.file, self.reference) if path and path.exists())
        if any(map(self.out.samefile, inputs)):
            raise InputError("is an input. Choose another --out.", self.out)
        if not self.overwrite:
            raise InputError("already exists. Choose another --out, or add --overwrite.", self.out)
