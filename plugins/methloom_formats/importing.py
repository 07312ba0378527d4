"""`methloom import`: the slow part of reading a sample, done once and apart from the others."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from methloom.calls.account import account_for
from methloom.calls.cytosines import cpg_rows
from methloom.calls.recognition import choose_reader, read_head
from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Cytosines, ReadingInputs, Source
from methloom.core.settings import setting
from methloom.genome.reference import references_shared
from methloom.storage.outputs import whole_file
from methloom.storage.provenance import hash_ahead, run_record
from methloom.storage.replacing import check_replaceable
from methloom_formats.count_file import MAGIC, write_count_file


class Import(Analysis, ReadingInputs):
    """Turn one sample's methylation calls or reads into compact counts at CpGs."""

    name = "import"

    file: Path = setting(help="One sample's per-cytosine table, BAM or CRAM.")
    out: Path = setting(help="The file to write, such as sample.cpg.")
    format: str | None = setting(
        default=None, help="A reader from `methloom plugins`; by default, told by the content."
    )

    @references_shared()
    def run(self, job: Job) -> Result:
        job.inputs += filter(None, [self.file, self.reference])
        source = Source(read_head(self.file), self.reading, self.reference, job.threads)
        reader = choose_reader(source, self.format, job.registry)
        if not isinstance(reader, CountReader):
            cause = "holds called states or levels without read counts, which need no import."
            raise InputError(f"{cause} Name it in the sample sheet as it is.", self.file)
        check_replaceable(self, job, MAGIC)
        if job.threads > 1:
            hash_ahead(self.file)
        totals = job.facts
        totals.update(format=reader.name, rows=0, calls=0, methylated_calls=0)

        def counted(pieces: Iterable[Cytosines]) -> Iterator[Cytosines]:
            for rows in pieces:
                totals["rows"] += len(rows.depth)
                totals["calls"] += int(rows.depth.sum())
                totals["methylated_calls"] += int(rows.methylated.sum())
                yield rows

        def closing() -> dict[str, Any]:
            account_for({self.file.name: source}, job)
            own = {"notes": sorted(source.notes), "losses": source.losses, "facts": source.facts}
            return {**run_record(self, job), "dropped": +source.dropped, **own}

        with whole_file(self.out) as draft:
            write_count_file(draft, counted(cpg_rows(reader.read(source), source)), closing)
            check_replaceable(self, job, MAGIC)
        level = totals["methylated_calls"] / totals["calls"]
        lines = [
            f"Read {self.file.name} as {reader.name}: {totals['rows']:,} rows with "
            f"{totals['calls']:,} CpG calls, {level:.1%} methylated.",
            *(f"Left out, {reason}: {rows:,}" for reason, rows in (+source.dropped).most_common()),
            f"Wrote {self.out}",
        ]
        return Result(self.out, "\n".join(lines))
