"""`methloom count`."""

from pathlib import Path

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.settings import setting
from methloom_dmr.counting_rules import CountingRules


class Count(CountingRules, Analysis):
    """Count one sample's MBD-seq or MeDIP-seq reads into a compact file that `dmr` reads."""

    name = "count"

    file: Path = setting(help="Aligned reads: BAM, CRAM or BED, in any order.")
    out: Path = setting(help="File for the counts.")

    def run(self, job: Job) -> Result:
        from methloom.genome.losses import warn_of_losses
        from methloom.storage.outputs import whole_file
        from methloom.storage.replacing import check_replaceable
        from methloom_dmr.capture.count_file import MAGIC, write_count_file
        from methloom_dmr.capture.files import read_sample

        job.inputs += filter(None, [self.file, self.reference])
        check_replaceable(self, job, MAGIC)
        sample = read_sample(self.file, self, job.threads)
        warn_of_losses({self.file.name: sample.losses()}, job)
        rules = {each.key: self.resolved()[each.key] for each in CountingRules.declarations()}
        with whole_file(self.out) as draft:
            write_count_file(sample, draft, {"file": self.file.name, **rules})
        counted = int(sample.counts.whole().sum())
        lines = [
            f"Counted {counted:,} fragments from {counted + sample.dropped.total():,} reads, in "
            f"{len(sample.grid):,} bins of {sample.grid.width} bp: {self.out}"
        ]
        if left_out := [f"  {count:,} {why}" for why, count in sample.dropped.most_common()]:
            lines += ["Not counted:", *left_out]
        return Result(self.out, "\n".join(lines))
