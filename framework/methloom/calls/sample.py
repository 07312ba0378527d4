"""One sample's counts as a table, for looking at what a file holds."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from methloom.calls.account import account_for
from methloom.calls.counts import require_cpgs
from methloom.calls.cytosines import cpg_rows
from methloom.calls.recognition import choose_reader, read_head
from methloom.calls.sites import AMBIGUOUS, POSITION_BITS, Observed, Pairing
from methloom.calls.windows import EXCLUDED
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Cytosines, Reader, ReadingInputs, Source
from methloom.genome.contigs import contig_key, contig_order
from methloom.genome.reference import references_shared


@references_shared()
def counts_table(path: Path, format: str | None, inputs: ReadingInputs, job: Job) -> pl.DataFrame:
    """A row for each covered CpG: chrom, position (0-based, of its C), methylated and depth."""
    source = Source(read_head(path), inputs.reading, inputs.reference)
    reader = choose_reader(source, format, job.registry)
    if not isinstance(reader, CountReader):
        raise InputError("holds called states or levels without read counts", path)
    chroms, sample = observed_sample(source, reader)
    pairing = Pairing([sample], inputs.reading, job)
    counts, ambiguous, _ = pairing.counts(sample, pairing.cpgs)
    source.dropped[AMBIGUOUS] += ambiguous
    account_for({path.name: source}, job)
    if ambiguous:
        job.warn(f"Rows left out, {AMBIGUOUS}: {ambiguous:,}.")
    contigs, positions = np.divmod(pairing.cpgs, 1 << POSITION_BITS)
    names = pl.Series(chroms, dtype=pl.Enum(sorted(chroms, key=contig_order)))
    table = pl.DataFrame({"chrom": names.gather(contigs), "position": positions, **vars(counts)})
    return table.sort("chrom", "position")


def observed_sample(
    source: Source, reader: Reader, excluded: Sequence[str] = ()
) -> tuple[list[str], Observed]:
    """All of its rows but those on the `excluded` chromosomes, and the chromosomes of its keys."""
    assert isinstance(reader, CountReader)
    index: dict[str, int] = {}
    chroms: list[str] = []
    unwanted = set(map(contig_key, excluded))

    def renumbered(rows: Cytosines) -> Cytosines:
        if unwanted:
            is_wanted = np.array([contig_key(chrom) not in unwanted for chrom in rows.chroms])
            rows = source.keep(rows, is_wanted[rows.contigs], EXCLUDED)
        for chrom in rows.chroms:
            if index.setdefault(chrom, len(chroms)) == len(chroms):
                chroms.append(chrom)
        contigs = np.array([index[chrom] for chrom in rows.chroms])[rows.contigs]
        return replace(rows, chroms=chroms, contigs=contigs)

    sample = Observed.of(map(renumbered, cpg_rows(reader.read(source), source)), source.path)
    require_cpgs(sample, source)
    return chroms, sample
