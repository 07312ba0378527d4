"""From each sample's cytosines to the one list of CpGs that all samples share.

A *key* is a chromosome and a position in one integer, so that a genome sorts as one array.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import ReadCounts
from methloom.core.errors import InputError
from methloom.core.readers import REVERSE, UNSTRANDED, Cytosines, Reading, Source
from methloom.threads import in_threads

Keys = NDArray[np.int64]
NO_CPG = -2
AMBIGUOUS = "in a CGCG whose strands only --reference can tell"
ASSUMED_PAIRS = "Without --reference, neighbouring positions were paired as a CpG's C and G."
OFF_BY_ONE = (
    "the samples' positions do not line up as CpGs: some files seem to be off by one. "
    "Name their dialect in the sheet's 'format' column; --reference shows which they are."
)
POSITION_BITS = 33  # one spare, so that no neighbour of a position is on another chromosome


def keys_of(contigs: NDArray[np.int64], positions: NDArray[np.int64]) -> Keys:
    return (contigs << POSITION_BITS) + positions


def stranded_keys(keys: Keys, strands: NDArray[np.int8]) -> Keys:
    """A key and its strand in one integer, which sorts by key first."""
    return 4 * keys + strands


def distinct(*arrays: Keys) -> Keys:
    """The sorted union. A stable sort merges arrays that are already sorted in linear time."""
    keys = np.concatenate([np.empty(0, np.int64), *arrays])
    keys.sort(kind="stable")
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    return keys[is_new]


def union_of[T](
    keys_in: Callable[[T], Keys], samples: Sequence[T], job: Job, bytes_each: int = 1
) -> Keys:
    """The sorted union of all samples' keys. Each thread asks for one sample's at a time."""

    def union(some: Sequence[T]) -> Keys:
        return reduce(distinct, map(keys_in, some))

    shares = [samples[n :: job.threads] for n in range(min(job.threads, len(samples)))]
    return distinct(*in_threads(union, shares, job, bytes_each=bytes_each))


class Observed(NamedTuple):
    """One sample's rows, sorted by key. Counts have the smallest type that holds them."""

    keys: Keys
    strands: NDArray[np.int8]
    methylated: NDArray[np.unsignedinteger]
    depth: NDArray[np.unsignedinteger]

    @classmethod
    def of(cls, pieces: Iterable[Cytosines], path: Path) -> Observed:
        """All pieces must have the same `chroms`."""
        no_reads = narrow(np.zeros(0, int))
        parts = [(np.empty(0, np.int64), np.empty(0, np.int8), no_reads, no_reads)]
        for rows in pieces:
            chroms, keys = rows.chroms, keys_of(rows.contigs, rows.positions)
            parts.append((keys, rows.strands, narrow(rows.methylated), narrow(rows.depth)))
        keys, strands, methylated, depth = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(stranded_keys(keys, strands), kind="stable")
        keys, strands = keys[order], strands[order]
        if len(repeated := keys[1:][(np.diff(keys) == 0) & (np.diff(strands) == 0)]):
            contig, position = divmod(int(repeated[0]), 1 << POSITION_BITS)
            raise InputError(
                f"has two rows for base {position + 1} of {chroms[contig]}. If it joins several "
                "files, list them in the sheet as samples on one node.",
                path,
            )
        return cls(keys, strands, methylated[order], depth[order])

    @classmethod
    def without_reads(cls, stranded: Keys) -> Observed:
        """From `stranded_keys`, which are all that a `Pairing` needs."""
        no_reads = np.empty(0, np.uint8)
        return cls(stranded >> 2, (stranded & 3).astype(np.int8), no_reads, no_reads)

    def known_cpgs(self) -> Keys:
        return distinct((self.keys - (self.strands == REVERSE))[self.strands != UNSTRANDED])

    def unstranded(self) -> Keys:
        return np.asarray(self.keys[self.strands == UNSTRANDED])

    def bases(self) -> Keys:
        """Every base that this sample shows to be part of a CpG."""
        cpgs = self.known_cpgs()
        return distinct(cpgs, cpgs + 1, self.unstranded())


def narrow(counts: NDArray[np.integer]) -> NDArray[np.unsignedinteger]:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _runs(bases: Keys) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first index and the length of each run of consecutive bases."""
    starts = np.flatnonzero(np.diff(bases, prepend=bases[:1] - 2) != 1)
    return starts, np.diff(starts, append=len(bases))


def could_be_cpgs(bases: Keys) -> bool:
    """Whether these bases are spaced as CpGs are, and not as all cytosines, or shifted CpGs.

    Three in a row need a CGCG with one base uncovered, which even in islands makes them about a
    tenth as common as two in a row. Among all cytosines of one strand they are a fifth or more.
    """
    _, lengths = _runs(bases)
    pairs, triples = np.count_nonzero(lengths == 2), np.count_nonzero(lengths == 3)
    return bool(triples < 0.18 * pairs + np.sqrt(pairs) + 10)


def count_ambiguous(source: Source, ambiguous: int, rows: int) -> None:
    source.dropped[AMBIGUOUS] += ambiguous
    if ambiguous:
        source.notes.add(f"Rows {AMBIGUOUS} were left out.")
        source.losses[f"Rows left out, {AMBIGUOUS}"] = ambiguous / rows


class Pairing:
    """Which CpG each cytosine of a study belongs to.

    A run of consecutive covered bases alternates C, G, C, G. Any row with a strand, in any
    sample, settles its run. A run without one is taken to start with a C, unless its length is
    odd: then one of its ends lacks its other strand, and nothing says which.
    """

    def __init__(self, samples: Sequence[Observed], reading: Reading, job: Job) -> None:
        known = union_of(Observed.known_cpgs, samples, job)
        known_bases = distinct(known, known + 1)
        self.bases = distinct(known_bases, union_of(Observed.unstranded, samples, job))
        starts, lengths = _runs(self.bases)
        runs = np.repeat(np.arange(len(starts)), lengths)
        settled = runs[np.searchsorted(self.bases, known)]
        a_cytosine = self.bases[starts]
        a_cytosine[settled] = known
        self.cpg_of_base = self.bases - ((self.bases - a_cytosine[runs]) & 1)
        lengths[settled] = 0
        self.assumed_runs = int(np.count_nonzero(lengths > 1))
        """How many were paired without a strand."""
        if reading.ambiguous_cgcg == "leave-out":
            self.cpg_of_base[((lengths > 1) & (lengths & 1 == 1))[runs]] = NO_CPG
        paired = np.delete(self.cpg_of_base, np.searchsorted(self.bases, known_bases))
        self.cpgs = distinct(known, paired[paired != NO_CPG])

    def lines_up(self, reference: Path | None) -> bool:
        """Whether the samples' positions agree. A reference has checked each row already."""
        return bool(reference) or could_be_cpgs(self.bases)

    def check(self, reference: Path | None, job: Job) -> None:
        if not self.lines_up(reference):
            raise InputError(OFF_BY_ONE)
        if self.assumed_runs:
            job.note(ASSUMED_PAIRS)

    def cpgs_of(self, sample: Observed) -> Keys:
        """Each row's CpG, or `NO_CPG`."""
        cpgs, unstranded = sample.keys - sample.strands, sample.strands == UNSTRANDED
        cpgs[unstranded] = self.cpg_of_base[np.searchsorted(self.bases, sample.keys[unstranded])]
        return cpgs

    def counts(self, sample: Observed, sites: Keys) -> tuple[ReadCounts, int, int]:
        """The sample's reads at `sites`, both strands together.

        Also how many of its rows were ambiguous, and how many of the others are at no site.
        """
        cpgs = self.cpgs_of(sample)
        index = np.searchsorted(sites, cpgs)
        used = np.append(sites, NO_CPG - 1)[index] == cpgs
        methylated, depth = (
            np.bincount(index[used], reads[used], len(sites)).astype(np.uint32)
            for reads in (sample.methylated, sample.depth)
        )
        ambiguous = int(np.count_nonzero(cpgs == NO_CPG))
        return ReadCounts(methylated, depth), ambiguous, int(np.count_nonzero(~used)) - ambiguous
