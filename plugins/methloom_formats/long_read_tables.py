"""bedMethyl, and the other per-cytosine tables that are made from long reads."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from methloom.calls.tables.modifications import HYDROXYMETHYL, METHYL
from methloom.calls.tables.preview import Preview
from methloom.core.readers import Cytosines, Source
from methloom_formats.call_table import MAX_DEPTH, NAME_THEM, CallTable, Counts, reads_at_level

if TYPE_CHECKING:
    from methloom.calls.tables.scanner import Block


def _bed_9(name: str, score: str = "number") -> str:
    return f"chrom start end {name} {score} strand number number text "


class Modkit(CallTable):
    """bedMethyl from modkit pileup, with its 18 columns."""

    name = "modkit"
    layouts = (_bed_9("code") + "depth level methylated unmethylated other" + 4 * " number",)
    origin = 0
    merged = True
    is_converted = False

    def counts(self, block: Block, source: Source) -> Counts:
        methylated, depth = super().counts(block, source)
        cause = f"the counts do not add up to the coverage. {NAME_THEM}"
        block.require(depth == block.numbers("depth"), cause)
        return methylated, depth


class Modbam2Bed(CallTable):
    """bedMethyl from modbam2bed, whose coverage includes reads that gave no call."""

    name = "modbam2bed"
    layouts = (
        _bed_9("code") + "depth level unmethylated methylated number number other",
        _bed_9("code") + "depth level unmethylated methylated number number",
        _bed_9("code") + "depth level unmethylated methylated number",
        _bed_9("code", "score") + "depth percent",
    )
    origin = 0
    is_converted = False

    def is_dialect(self, preview: Preview) -> bool:
        """Its score is the called share of the coverage, in thousandths; ENCODE's is the reads."""
        if len(preview.first_row) > 11:
            return True
        scores = preview.numbers(4)
        is_named = len(preview.first_row[3]) > 2 and preview.first_row[8] == "0,0,0"
        return is_named and 0 < max(scores) <= 1000 and scores != preview.numbers(9)

    def counts(self, block: Block, source: Source) -> Counts:
        if "score" not in block:
            return super().counts(block, source)
        covering = block.whole_numbers("depth", MAX_DEPTH)
        depth = np.rint(covering * block.whole_numbers("score", 1000) / 1000).astype(np.int64)
        return reads_at_level(block, "percent", 100, depth), depth


class EncodeBedMethyl(CallTable):
    """ENCODE's bedMethyl: BED 9, then coverage and percent methylated."""

    name = "bedmethyl"
    layouts = tuple(
        _bed_9(name) + "depth percent" + genotypes
        for name in ("context", "code", "name")
        for genotypes in ("", " genotype genotype number")
    )
    origin = 0

    def layout(self, preview: Preview) -> list[str] | None:
        """A name may also be a row's number, or the base of its strand."""
        names = super().layout(preview)
        if names and names[3] == "code":
            codes = {row[3] for row in preview.rows}
            is_numbered = all(map(str.isdecimal, codes)) and not codes & set(METHYL + HYDROXYMETHYL)
            names[3] = "name" if "G" in codes or is_numbered else "code"
        return names

    def is_dialect(self, preview: Preview) -> bool:
        """A score repeats the coverage, so one that repeats the percentage shows them exchanged."""
        scores = [row[4] for row in preview.rows]
        exchanged = self.column("depth", preview) != scores == self.column("percent", preview)
        return not (exchanged and set(scores) != {"0"}) and not Modbam2Bed().recognises(
            preview.head
        )


class PbCpgTools(CallTable):
    """BED from PacBio's pb-CpG-tools, in its model or its count mode."""

    name = "pb-cpg-tools"
    layouts = (
        "chrom start end figure haplotype depth methylated unmethylated level",
        "chrom start end level haplotype depth methylated unmethylated figure figure",
    )
    origin = 0
    merged = True

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        return replace(super().cytosines(block, source), in_cpg=np.ones(len(block), bool))


class Nanopolish(CallTable):
    """The methylation frequencies of nanopolish or f5c, with nearby CpGs in one row or split."""

    name = "nanopolish"
    layouts = ("chrom position number motifs depth methylated level sequence",)
    origin = 0
    merged = True

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        """A group's row counts each read once for each of its CpGs, which its sequence places."""
        rows = super().cytosines(block, source)
        sizes = block.whole_numbers("motifs", 10_000, 1)
        owners, offsets = block.occurrences(b"CG")
        found = np.bincount(owners, minlength=len(block))
        whole = (rows.methylated % sizes == 0) & (rows.depth % sizes == 0)
        is_split = np.bincount(block.occurrences(b"t-")[0], minlength=len(block)) > 0
        block.require(
            np.where(sizes == 1, is_split | (found > 0), whole & (found == sizes)),
            "this group's sequence and counts are not those of its CpGs. Give calls of the CpG "
            "model, summed with --split-groups",
        )
        of = np.repeat(np.arange(len(block)), sizes)
        positions, grouped = rows.positions[of], sizes[owners] > 1
        firsts = offsets[np.searchsorted(owners, owners[grouped])]
        positions[sizes[of] > 1] += offsets[grouped] - firsts
        counts = (rows.methylated // sizes)[of], (rows.depth // sizes)[of]
        in_cpg = np.ones(len(of), bool)
        return Cytosines(
            rows.chroms, rows.contigs[of], positions, rows.strands[of], *counts, in_cpg
        )
