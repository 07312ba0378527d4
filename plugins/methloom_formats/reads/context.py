"""Which calls are in a CpG, and whether those outside CpGs show that the reads are converted."""

import pysam

from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.inputs.contigs import contig_key
from methloom.inputs.reference import shared_reference
from methloom_formats.reads.calls import Calls

ENOUGH_CYTOSINES = 200_000  # to judge conversion by
OTHER_ASSAY = (
    "This command needs bisulfite, enzymatic or long-read calls; MBD-seq and MeDIP-seq reads go "
    "to `methloom dmr`."
)


class Conversion:
    """Cytosines outside CpGs are mostly converted in any bisulfite or enzymatic library."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.unconverted = self.seen = 0

    def add_letters(self, text: bytes) -> None:
        if self.seen < ENOUGH_CYTOSINES:
            self.unconverted += sum(map(text.count, b"XH"))
            self.seen += sum(map(text.count, b"XHxh"))

    def check(self, at_least: int) -> None:
        if self.seen >= at_least and (share := self.unconverted / self.seen) > 0.7:
            cause = f"the reads are not converted: {share:.0%} of cytosines outside CpGs read as C."
            raise InputError(f"{cause} {OTHER_ASSAY}", self.source.path)


class Context:
    """Asks the reference which calls are in a CpG."""

    def __init__(self, file: pysam.AlignmentFile, conversion: Conversion, source: Source) -> None:
        if source.reference is None:
            cause = "has no XM or MM tags. If the reads are converted, give --reference."
            raise InputError(f"{cause} {OTHER_ASSAY}", source.path)
        self.source, self.conversion = source, conversion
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

    def in_cpg(self, calls: Calls) -> Calls:
        contigs = self.indices[calls.contigs]
        self.source.dropped["call on a chromosome not in the reference"] += int((contigs < 0).sum())
        in_cpg = self.reference.starts_cpg(contigs, calls.positions - calls.reverse)
        if self.conversion.seen < ENOUGH_CYTOSINES:
            others = self.reference.has_cytosine(contigs, calls.positions) & ~in_cpg
            self.conversion.unconverted += int(calls.methylated[others].sum())
            self.conversion.seen += int(others.sum())
        return calls.where(in_cpg)
