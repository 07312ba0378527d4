"""Counting methylation in aligned reads: fragments -> calls in reads -> calls in the genome."""

from collections.abc import Iterator

from methloom.core.errors import InputError
from methloom.core.readers import CountReader, Cytosines, Head, Source

SAM_STARTS = tuple(b"@%s\t" % record for record in (b"HD", b"SQ", b"RG", b"PG", b"CO"))


class Alignments(CountReader):
    """BAM, CRAM or SAM, with XM tags, with MM and ML tags, or with neither and a reference."""

    name = "bam"

    def recognises(self, head: Head) -> bool:
        return head.start.startswith((b"BAM\1", b"CRAM", *SAM_STARTS))

    def read(self, source: Source) -> Iterator[Cytosines]:
        from methloom_formats.reads.pileup import pile_up

        if not self.recognises(source.head):
            raise InputError("is not BAM, CRAM or SAM", source.path)
        return pile_up(source)
