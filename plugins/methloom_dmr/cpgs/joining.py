"""Every sample's calls on one grid of CpGs, a chromosome at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, takewhile
from tempfile import TemporaryFile
from threading import Event
from typing import NamedTuple

import numpy as np

from methloom.bins.grid import CONTIG_STRIDE, CpgGrid
from methloom.bins.packed import PackedCounts, Packer
from methloom.bins.study import LEVEL_TOTAL
from methloom.calls.counts import require_cpgs
from methloom.calls.cytosines import cpg_rows
from methloom.calls.levels import joined_levels
from methloom.calls.sites import (
    AMBIGUOUS,
    ASSUMED_PAIRS,
    OFF_BY_ONE,
    POSITION_BITS,
    Keys,
    Observed,
    Pairing,
    count_ambiguous,
    distinct,
    keys_of,
    stranded_keys,
    union_of,
)
from methloom.calls.sources import Opened
from methloom.core.analysis import Job
from methloom.core.errors import InputError
from methloom.core.readers import CountReader, ReadingInputs, Source
from methloom.genome.contigs import Contigs, contig_key, contig_order
from methloom.threads import in_threads
from methloom_dmr.capture.bed_survey import NARROWEST_BIN
from methloom_dmr.cpgs.spool import Piece, Spool

BATCH_ROWS = 500_000
"""Small contigs are joined together, until they have this many rows in one sample."""
BYTES_PER_ROW, READING_BYTES = 120, 200_000_000


class JoinedCalls(NamedTuple):
    grid: CpgGrid
    counts: list[tuple[PackedCounts, PackedCounts]]
    """Of each opened sample: its methylated reads, and its totals."""


@dataclass(frozen=True)
class Library:
    """One file's rows on their way from the spool to the grid."""

    source: Source
    pieces: list[Piece]
    rows: Counter[str]
    """By chromosome."""
    packers: tuple[Packer, Packer]


def joined_counts(opened: Opened, job: Job) -> JoinedCalls:
    with TemporaryFile() as file:
        spool = Spool(file)
        libraries = _spooled(opened, spool, job)
        first = libraries[0]
        for each in libraries[1:]:
            Contigs(first.rows).require_overlap(each.rows, each.source.path, first.source.path.name)
        chroms, batches = _batches([each.rows for each in libraries], job)
        keys = []
        with job.display.progress("Joining samples") as advance:
            for batch in batches:
                keys.append(_join(libraries, spool, batch, chroms, job))
                advance(len(keys) / len(batches))
    for each in libraries:
        count_ambiguous(each.source, each.source.dropped.pop(AMBIGUOUS, 0), each.rows.total())
    places = [
        (each >> POSITION_BITS) * CONTIG_STRIDE + each % (1 << POSITION_BITS) for each in keys
    ]
    counts = [(each.packers[0].finished(), each.packers[1].finished()) for each in libraries]
    return JoinedCalls(CpgGrid.on_used_contigs(chroms, np.concatenate(places)), counts)


def _spooled(opened: Opened, spool: Spool, job: Job) -> list[Library]:
    stopped = Event()

    def read(sample: str) -> Library:
        source, reader = opened[sample]
        assert isinstance(reader, CountReader)
        rows = cpg_rows(takewhile(lambda _: not stopped.is_set(), reader.read(source)), source)
        pieces, by_chrom = list(map(spool.put, rows)), Counter[str]()
        for piece in pieces:
            by_chrom.update(piece.rows)
        return Library(source, pieces, by_chrom, (Packer(), Packer()))

    return in_threads(read, list(opened), job, "Reading samples", READING_BYTES, stopped.set)


def _batches(rows: Sequence[Counter[str]], job: Job) -> tuple[list[str], list[dict[str, int]]]:
    """The chromosomes in order, and batches of them: each spelling with its index.

    A chromosome keeps the spelling that most samples have.
    """
    largest, spellings = reduce(Counter.__ior__, rows, Counter[str]()), dict[str, list[str]]()
    for chrom in sorted(largest, key=contig_order):
        spellings.setdefault(contig_key(chrom), []).append(chrom)
    users = Counter(chain(*rows))
    for same in spellings.values():
        same.sort(key=lambda name: -users[name])
    if names := next((each for each in spellings.values() if each[1:]), None):
        job.note(f"Chromosome names were matched between files: '{names[1]}' is '{names[0]}'.")
    batches: list[dict[str, int]] = []
    size = BATCH_ROWS
    for index, names in enumerate(spellings.values()):
        if size >= BATCH_ROWS:
            batches, size = [*batches, {}], 0
        batches[-1] |= dict.fromkeys(names, index)
        size += max(largest[name] for name in names)
    return [names[0] for names in spellings.values()], batches


def _join(
    libraries: list[Library], spool: Spool, batch: dict[str, int], chroms: list[str], job: Job
) -> Keys:
    """The batch's CpGs. Each library's counts at them go to its packers."""

    def keys_in(each: Library) -> Keys:
        pieces = spool.rows_on(each.pieces, batch, chroms)
        return distinct(
            *(stranded_keys(keys_of(rows.contigs, rows.positions), rows.strands) for rows in pieces)
        )

    source = libraries[0].source
    bytes_each = BYTES_PER_ROW * max(sum(each.rows[chrom] for chrom in batch) for each in libraries)
    anywhere = Observed.without_reads(union_of(keys_in, libraries, job, bytes_each))
    pairing = Pairing([anywhere], source.reading, job)
    # `Pairing.check` would repeat its note for each batch, and raise before a file is to blame.
    lines_up = pairing.lines_up(source.reference)
    if pairing.assumed_runs:
        source.notes.add(ASSUMED_PAIRS)

    def pack(each: Library) -> None:
        sample = Observed.of(spool.rows_on(each.pieces, batch, chroms), each.source.path)
        if not lines_up or not each.packers[0].size:
            require_cpgs(sample, each.source)
        counts, ambiguous, _ = pairing.counts(sample, pairing.cpgs)
        each.source.dropped[AMBIGUOUS] += ambiguous
        each.packers[0].add(counts.methylated)
        each.packers[1].add(counts.depth)

    in_threads(pack, libraries, job, bytes_each=bytes_each)
    if not lines_up:
        raise InputError(OFF_BY_ONE)
    return pairing.cpgs


def levels_as_counts(opened: Opened, inputs: ReadingInputs, job: Job) -> JoinedCalls:
    joined, path = joined_levels(opened, inputs, job), next(iter(opened.values()))[0].path
    if (places := joined.places) is None:
        raise InputError(
            "has levels without positions, and a region needs those. Add 'chrom' and 'pos' "
            "columns or, for an array, give --manifest.",
            path,
        )
    if (width := np.median(places.ends - places.starts)) >= NARROWEST_BIN:
        raise InputError(
            f"has fractions in rows of {width:.0f} bases. This command needs the levels of single "
            "CpGs, or raw whole counts in bins: not normalised counts, nor the levels of regions.",
            path,
        )
    grid = CpgGrid.on_used_contigs(places.chroms, places.contigs * CONTIG_STRIDE + places.starts)

    def packed(sample: str) -> tuple[PackedCounts, PackedCounts]:
        levels = joined.dense(sample)
        counts = np.rint(np.nan_to_num(levels) * LEVEL_TOTAL).astype(np.int64)
        return PackedCounts.of(counts), PackedCounts.of(LEVEL_TOTAL * ~np.isnan(levels))

    return JoinedCalls(grid, in_threads(packed, list(opened), job))
