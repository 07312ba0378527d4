"""Many samples over the whole genome, each held only at the sites that it covers."""

import mmap
import pickle
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from methloom.calls.levels import joined_levels
from methloom.calls.numbering import Numbering
from methloom.calls.sample import observed_sample
from methloom.calls.sites import (
    POSITION_BITS,
    Keys,
    Observed,
    Pairing,
    distinct,
    keys_of,
    stranded_keys,
    union_of,
)
from methloom.calls.sources import Opened, account_for_samples, kind_of_calls, open_samples
from methloom.core.analysis import Job
from methloom.core.readers import CountReader, Reader, ReadingInputs, Source
from methloom.core.trees import Methylome, Methylomes
from methloom.genome.contigs import contig_key, contig_order
from methloom.genome.reference import references_shared
from methloom.text.sheet import Row
from methloom.threads import in_threads

MOST_UNIONS = 3  # found side by side, since each can be as large as the whole
KEYS_AT_ONCE = 4_000_000


@references_shared()
def read_methylomes(
    rows: Sequence[Row], inputs: ReadingInputs, excluded: Sequence[str], job: Job
) -> Methylomes:
    """`excluded` are chromosomes to leave out."""
    job.inputs += filter(None, [inputs.reference, *(row.file() for row in rows)])
    first = open_samples(rows[:1], inputs, job)
    if kind_of_calls(first) is CountReader:
        return _counts(rows, first, inputs, excluded, job)
    opened = open_samples(rows, inputs, job)
    kind_of_calls(opened)
    joined = joined_levels(opened, inputs, job, excluded)
    account_for_samples(opened, job)
    covered = map(joined.covered, opened)
    samples = [
        Methylome(name, sites.astype(np.uint32), levels)
        for name, (sites, levels) in zip(opened, covered, strict=True)
    ]
    places = joined.places
    gaps = gaps_of(keys_of(places.contigs, places.starts)) if places else None
    return Methylomes(samples, joined.count, gaps)


def gaps_of(keys: Keys) -> NDArray[np.uint16]:
    return np.diff(keys, prepend=-(2**16)).clip(0, 2**16 - 1).astype(np.uint16)


class _Read(NamedTuple):
    """A sample whose sites are not yet numbered. Compressed, it takes a quarter of the memory."""

    source: Source
    reader: Reader
    chroms: Sequence[str]
    packed: mmap.mmap
    """Memory of its own, which goes back to the system as soon as it is closed."""

    def observed(self, index: dict[str, int]) -> Observed:
        """`index` numbers the study's chromosomes, by `contig_key`."""
        rows: Observed = pickle.loads(isal_zlib.decompress(self.packed))
        keys = rows.keys.cumsum()
        moves = np.array([index[contig_key(chrom)] - at for at, chrom in enumerate(self.chroms)])
        keys += (moves << POSITION_BITS)[keys >> POSITION_BITS]
        return rows._replace(keys=keys)


def _counts(
    rows: Sequence[Row], first: Opened, inputs: ReadingInputs, excluded: Sequence[str], job: Job
) -> Methylomes:
    """`first` is the first row's sample. Every other must hold the same kind of calls."""

    def read(row: Row) -> _Read:
        opened = open_samples([row], inputs, job)
        kind_of_calls({**first, **opened})
        source, reader = opened[row["sample"]]
        chroms, sample = observed_sample(source, reader, excluded)
        steps = sample._replace(keys=np.diff(sample.keys, prepend=0))
        source = replace(source, head=replace(source.head, start=b"", lines=()))
        packed = mmap.mmap(-1, len(compressed := isal_zlib.compress(pickle.dumps(steps), 1)))
        packed.write(compressed)
        return _Read(source, reader, chroms, packed)

    samples = dict(
        zip(
            (row["sample"] for row in rows),
            in_threads(read, rows, job, "Reading samples"),
            strict=True,
        )
    )
    chroms = {contig_key(chrom) for each in samples.values() for chrom in each.chroms}
    index = {chrom: at for at, chrom in enumerate(sorted(chroms, key=contig_order))}
    parts = min(job.threads, MOST_UNIONS)
    shares = [list(samples.values())[part::parts] for part in range(parts)]
    union = Observed.without_reads(union_of(partial(_union, index=index), shares, job))
    pairing = Pairing([union], inputs.reading, job)
    pairing.check(inputs.reference, job)
    numbering, gaps = Numbering(pairing), gaps_of(pairing.cpgs)
    del pairing, union

    def numbered(name: str) -> Methylome:
        rows = samples[name].observed(index)
        samples[name].packed.close()
        return numbering.methylome(name, rows, samples[name].source)

    methylomes = in_threads(numbered, list(samples), job, "Joining samples")
    account_for_samples({name: each[:2] for name, each in samples.items()}, job)
    return Methylomes(methylomes, len(gaps), gaps)


def _union(samples: Sequence[_Read], index: dict[str, int]) -> Keys:
    """Every position and strand that a sample has, as `stranded_keys`.

    Samples wait until they outweigh the union so far, which keeps the time linear in their number.
    """
    union, waiting, size = np.empty(0, np.int64), [], 0
    for sample in samples:
        rows = sample.observed(index)
        waiting.append(stranded_keys(rows.keys, rows.strands))
        size += len(rows.keys)
        if size > max(KEYS_AT_ONCE, len(union) // 2) or sample is samples[-1]:
            batch = np.concatenate(waiting)
            waiting, size = [], 0
            batch.sort()
            union = distinct(union, batch)
    return union
