"""Per-cytosine tables, each described as data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Head, Source
from methloom.inputs.call_table import MAX_DEPTH, CallTable, reads_at_level
from methloom.inputs.preview import Preview

if TYPE_CHECKING:
    from methloom.inputs.scanner import Block

Counts = tuple[NDArray[np.int64], NDArray[np.int64]]

COVERAGE = "chrom start end level methylated unmethylated"
BED_9 = "chrom start end {} number strand number number text"


def _widths(preview: Preview) -> set[float]:
    return {width for _, _, width in preview.spans}


def _could_be_merged(preview: Preview) -> bool:
    """Two CpGs cannot start at neighbouring bases, and Bismark writes no track line here."""
    starts = {(chrom, start) for chrom, start, _ in preview.spans}
    neighbours = any((chrom, start + 1) in starts for chrom, start in starts)
    return _widths(preview) == {1} and not neighbours and "track" not in preview.header


class BismarkCoverage(CallTable):
    """Bismark's .bismark.cov: a row per cytosine, 1-based, with the end equal to the start."""

    name = "bismark-cov"
    layouts = (COVERAGE,)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        return preview.spans[0][2] == 0


class BismarkMerged(CallTable):
    """Bismark's merged_CpG_evidence.cov: a row per CpG, 1-based, from its C to its G."""

    name = "bismark-merged"
    layouts = (COVERAGE,)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        return _could_be_merged(preview)


class BismarkZeroBased(CallTable):
    """Bismark's .zero.cov, and other 0-based tables of percent, methylated and unmethylated."""

    name = "bismark-zero-based"
    layouts = (COVERAGE,)
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        # Bismark prints percentages with six decimals in its merged file, and only there.
        six_decimals = all(re.fullmatch(r"\d+\.\d{6}", "".join(row[3:4])) for row in preview.rows)
        merged = six_decimals and _could_be_merged(preview)
        return preview.spans[0][2] in (1, 2, 3) and not merged and "track" not in preview.header

    def resembles(self, head: Head) -> bool:
        return self.recognises(head) or BismarkMerged().recognises(head)


class MethylDackel(CallTable):
    """MethylDackel's _CpG.bedGraph, with or without --mergeContext."""

    name = "methyldackel"
    layouts = (COVERAGE,)
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        return preview.spans[0][2] in (1, 2, 3) and "track" in preview.header

    def read(self, source: Source) -> Iterator[Cytosines]:
        if context := re.search(r" (CHG|CHH)( merged)? methylation", Preview(source.head).header):
            raise InputError(f"holds {context[1]} calls. Use the _CpG.bedGraph.", source.path)
        return super().read(source)


class CytosineReport(CallTable):
    """The CpG or CX report of Bismark, MethylDackel or DRAGEN."""

    name = "cytosine-report"
    layouts = (
        "chrom position strand methylated unmethylated context text",
        "chrom position strand methylated unmethylated context",
    )
    origin = 1

    def read(self, source: Source) -> Iterator[Cytosines]:
        if self.origin and not source.reference:
            source.notes.add(
                "Cytosine reports were taken as 1-based. Those of Bismark's --zero_based look the "
                f"same, and need --reference or the format '{ZeroBasedCytosineReport.name}'."
            )
        return super().read(source)


class ZeroBasedCytosineReport(CytosineReport):
    """A report from Bismark's --zero_based. Only a reference can tell it from the usual one."""

    name = "cytosine-report-zero-based"
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        return False

    def resembles(self, head: Head) -> bool:
        return CytosineReport().recognises(head)


class Modkit(CallTable):
    """bedMethyl from modkit pileup, with its 18 columns."""

    name = "modkit"
    layouts = (BED_9.format("code") + " depth level methylated number other" + 4 * " number",)
    origin = 0
    merged = True

    def cytosines(self, block: "Block", source: Source) -> Cytosines:
        """Each code's row repeats the position's coverage, so only the 5mC row is kept."""
        rows = super().cytosines(block, source)
        combined = block.is_any("code", "C", "C,CG,0")
        if source.reading.modification == "5mC":
            block.require(~combined, "code C sums 5mC and 5hmC, so 5mC alone cannot be read")
        else:
            other = block.whole_numbers("other", MAX_DEPTH)
            rows = replace(rows, methylated=np.minimum(rows.methylated + other, rows.depth))
        source.notes.add(f"In long-read data, methylated means {source.reading.modification}.")
        wanted = combined | block.is_any("code", "m", "m,CG,0")
        source.dropped["row of another modification or motif"] += int(np.count_nonzero(~wanted))
        return rows.where(wanted)


class EncodeBedMethyl(CallTable):
    """ENCODE's bedMethyl: BED 9, then coverage and percent methylated."""

    name = "bedmethyl"
    layouts = (
        BED_9.format("text") + " depth percent",
        BED_9.format("text") + " depth percent genotype genotype number",
    )
    origin = 0


class MethylKitTabix(CallTable):
    """The tabix files of methylKit, with numCs and numTs."""

    name = "methylkit-tabix"
    layouts = ("chrom position number strand number methylated unmethylated",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """methylKit's text has the same kinds of column, but starts with chr.base."""
        first, second, third, *_ = preview.first_row
        return second == third and first != f"{second}.{third}"


class MethylKit(CallTable):
    """The text files of methylKit, with freqC and freqT."""

    name = "methylkit"
    layouts = ("text chrom position strand depth percent percent_unmethylated",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        first, second, *_ = preview.first_row
        return first.startswith(second) and not MethylKitTabix().is_dialect(preview)

    def counts(self, block: "Block", source: Source) -> Counts:
        # The two levels add up to the whole, less any reads of other bases, which gives the scale.
        both = block.numbers("percent") + block.numbers("percent_unmethylated")
        whole = np.where(both < 1.1, 1, 100)
        depth = block.whole_numbers("depth", MAX_DEPTH)
        methylated = reads_at_level(block, "percent", whole, depth)
        unmethylated = reads_at_level(block, "percent_unmethylated", whole, depth)
        return methylated, np.minimum(methylated + unmethylated, depth)


class Allc(CallTable):
    """allc, from methylpy or ALLCools."""

    name = "allc"
    layouts = (
        "chrom position strand context methylated depth number",
        "chrom position strand context methylated depth",
        "chrom position strand context methylated depth number text text",
    )
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """For NOMe-seq, contexts start a base before the cytosine, and would be misread."""
        return not any(row[3].startswith(tuple("AGT")) for row in preview.rows if row[3:])


class CGmap(CallTable):
    """CGmap, from BS-Seeker2 or CGmapTools."""

    name = "cgmap"
    layouts = ("chrom base position context text level methylated depth",)
    origin = 1


class Bsmap(CallTable):
    """The table of BSMAP's methratio.py, by its C and C+T counts."""

    name = "bsmap"
    layouts = ("chrom position strand context level level methylated depth" + 4 * " level",)
    origin = 1


class Biscuit(CallTable):
    """BED from BISCUIT's vcf2bed or mergecg, for one sample."""

    name = "biscuit"
    layouts = (
        "chrom start end fraction depth",
        "chrom start end fraction depth strand_calls",
        "chrom start end level methylated unmethylated strand_calls",
        "chrom start end base context text text fraction depth",
        "chrom start end base context text text level methylated unmethylated",
    )
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        """Five bare numbers could be anything; BISCUIT's are known by their decimal fractions."""
        levels = [row[3] for row in preview.rows if len(row) == 5]
        fractions = all(re.fullmatch(r"0(\.\d+)?|1(\.0+)?|\.", level) for level in levels)
        decimal = fractions and any("." in level for level in levels)
        return preview.spans[0][2] in (1, 2) and (len(preview.first_row) > 5 or decimal)


class Dss(CallTable):
    """The input of DSS: chr, pos, N (reads) and X (methylated reads)."""

    name = "dss"
    layouts = ("chrom position depth methylated",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """Without the header, a third column below the second shows that this is not BED."""
        titles = re.findall(r"\w+", preview.header.casefold())
        return titles[-2:] == ["n", "x"] or (not titles and min(_widths(preview)) < 0)


class Epp(CallTable):
    """BED from the Epigenome Processing Pipeline, whose names read 'methylated/reads'."""

    name = "epp"
    layouts = ("chrom start end methylated depth level strand",)
    origin = 0
    extra_separators = "'/"

    def is_dialect(self, preview: Preview) -> bool:
        return "/" in preview.head.lines[preview.first][1]
