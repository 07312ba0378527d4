"""Counting methylation in aligned reads: fragments -> calls in reads -> calls in the genome."""

from collections.abc import Iterator

from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Cytosines, Head, Source
from methloom.text.opening import ALIGNMENT_MAGICS


class Alignments(CountReader):
    """BAM, CRAM or SAM, with XM tags, with MM and ML tags, or with neither and a reference."""

    name = "bam"

    def recognises(self, head: Head) -> bool:
        return head.start.startswith(ALIGNMENT_MAGICS)

    def read(self, source: Source) -> Iterator[Cytosines]:
        from methloom_formats.reads.pileup import pile_up

        if not self.recognises(source.head):
            raise InputError("is not BAM, CRAM or SAM", source.path)
        return pile_up(source)
