"""Asking the reference about the calls in a file's reads."""

import numpy as np
import pysam
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.genome.bam import CONTIG, Records
from methloom.genome.contigs import contig_key
from methloom.genome.reference import shared_reference
from methloom_formats.reads.calls import ReadCalls
from methloom_formats.reads.walking import CpgIndex

OTHER_ASSAY = (
    "This command needs bisulfite, enzymatic, TAPS or long-read calls; MBD-seq and MeDIP-seq "
    "reads go to `methloom dmr`."
)


class ReferenceContext:
    """The reference, by the file's own numbers for its chromosomes."""

    def __init__(self, file: pysam.AlignmentFile, source: Source) -> None:
        if source.reference is None:
            cause = "has no XM or MM tags. If the reads are converted, give --reference."
            raise InputError(f"{cause} {OTHER_ASSAY}", source.path)
        self.reference = reference = shared_reference(source.reference)
        reference.contigs.require_overlap(file.references, source.path, reference.path.name)
        self.indices = reference.contigs.indices(file.references)
        for name, length, index in zip(file.references, file.lengths, self.indices, strict=True):
            # hg19 and GRCh37 are the same but for their mitochondria.
            if index >= 0 and length != reference.lengths[index] and contig_key(name) != "mt":
                raise InputError(
                    f"was aligned to another assembly: {name} has {length:,} bases here and "
                    f"{reference.lengths[index]:,} in {reference.path.name}",
                    source.path,
                )
            if index >= 0 and length != reference.lengths[index]:
                self.indices[self.indices == index] = -1
        bounds = reference.cpg_bounds[np.column_stack([self.indices, self.indices + 1])]
        self.cpgs = CpgIndex(reference.all_cpgs, bounds * (self.indices[:, None] >= 0))

    def is_unknown(self, reads: Records) -> NDArray[np.bool_]:
        return np.asarray(self.indices[reads.fields[:, CONTIG]] < 0)

    def in_cpg(self, calls: ReadCalls) -> NDArray[np.bool_]:
        return self.reference.starts_cpg(
            self.indices[calls.contigs], calls.positions - calls.reverse
        )

    def at_cytosine(self, calls: ReadCalls) -> NDArray[np.bool_]:
        return self.reference.has_cytosine(self.indices[calls.contigs], calls.positions)

    def in_gpc(self, calls: ReadCalls) -> NDArray[np.bool_]:
        return self.reference.in_gpc(self.indices[calls.contigs], calls.positions)
