"""From a file of reads to counts at CpGs. A fragment counts once at each."""

import gc
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice

import numpy as np

from methloom.core.readers import Cytosines, Source
from methloom.inputs.alignments import open_alignments
from methloom.inputs.sites import keys_of
from methloom_formats.reads.calls import calls_of, once_per_fragment
from methloom_formats.reads.context import ENOUGH_CYTOSINES, Context, Conversion
from methloom_formats.reads.fragments import batches
from methloom_formats.reads.letters import caller_for
from methloom_formats.reads.tally import Tally

FIRST_READS = 1000
BATCH_BASES = 200_000
NO_ROWS = Cytosines((), *(np.empty(0, kind) for kind in ("i8", "i8", "i1", "i8", "i8", "?")))


def pile_up(source: Source) -> Iterator[Cytosines]:
    tally = Tally()
    with open_alignments(source.path, source.reference) as file, _older_objects_frozen():
        chroms = file.references
        first = list(islice(file, FIRST_READS))
        caller = caller_for(first, source.reading, source.reference is not None)
        conversion = Conversion(source)
        context = None if caller.knows_context else Context(file, conversion, source)
        if not caller.converted:
            source.notes.add(f"In long-read data, methylated means {source.reading.modification}.")
            if not context:
                source.notes.add("Without --reference, each long read's own bases gave its CpGs.")
        min_quality = source.reading.min_mapping_quality
        if min_quality is None:
            min_quality = caller.min_mapping_quality
        sorting = re.match(r"@HD.*\tSO:(\w+)", str(file.header))
        order = sorting[1] if sorting else ""
        size = BATCH_BASES // max([50, *(read.query_length for read in first)]) + 1
        for batch in batches(chain(first, file), order, size, min_quality, source):
            calls, letters = calls_of(batch, caller, source)
            conversion.add_letters(letters)
            calls = once_per_fragment(context.in_cpg(calls) if context else calls)
            tally.add(keys_of(calls.contigs, calls.positions - calls.reverse), calls.methylated)
            if caller.converted:
                conversion.check(at_least=ENOUGH_CYTOSINES)
            # Nothing is known yet, but the caller may want to stop.
            yield NO_ROWS
        if caller.converted:
            conversion.check(at_least=20)
    yield from tally.rows(chroms)


@contextmanager
def _older_objects_frozen() -> Iterator[None]:
    """Batches of reads keep waking the garbage collector, which would scan all else each time."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
