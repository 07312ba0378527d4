"""Per-cytosine tables, each described as data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from methloom.calls.conversion import AFTER_G
from methloom.calls.tables.preview import Preview
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Head, Source
from methloom.text.cells import is_number
from methloom_formats.call_table import MAX_DEPTH, CallTable, Counts, reads_at_level

if TYPE_CHECKING:
    from methloom.calls.tables.scanner import Block

COVERAGE = "chrom start end level methylated unmethylated"


def widths(preview: Preview) -> set[float]:
    return {width for _, _, width in preview.spans}


def could_be_merged(spans: list[tuple[str, float, float]]) -> bool:
    """Whether rows could run from a C to its G, from 1: two CpGs cannot start side by side."""
    starts = {(chrom, start) for chrom, start, _ in spans}
    neighbours = any((chrom, start + 1) in starts for chrom, start in starts)
    return {width for _, _, width in spans} == {1} and not neighbours


def has_six_decimals(levels: list[str]) -> bool:
    """Bismark prints percentages so in its merged file, and only there."""
    return bool(levels) and all(re.fullmatch(r"\d+[.,]\d{6}", level) for level in levels)


class BismarkCoverage(CallTable):
    """Bismark's .bismark.cov: a row per cytosine, 1-based, with the end equal to the start."""

    name = "bismark-cov"
    layouts = (COVERAGE,)
    origin = 1
    bases = (1, 1)

    def is_dialect(self, preview: Preview) -> bool:
        return preview.spans[0][2] == 0


class BismarkMerged(CallTable):
    """Bismark's merged_CpG_evidence.cov: a row per CpG, 1-based, from its C to its G."""

    name = "bismark-merged"
    layouts = (COVERAGE,)
    origin = 1
    bases = (2, 2)

    def is_dialect(self, preview: Preview) -> bool:
        return could_be_merged(preview.spans) and "track" not in preview.header

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        rows = super().cytosines(block, source)
        apart = (np.diff(rows.positions) != 1) | (np.diff(rows.contigs) != 0)
        cause = f"two CpGs overlap, so this seems to be '{BismarkZeroBased.name}'. Name that format"
        block.require(np.append(True, apart), cause)
        return rows


class BismarkZeroBased(CallTable):
    """Bismark's .zero.cov, and other 0-based tables of percent, methylated and unmethylated."""

    name = "bismark-zero-based"
    layouts = (COVERAGE,)
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        merged = has_six_decimals(self.column("level", preview)) and could_be_merged(preview.spans)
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


class MethylKitTabix(CallTable):
    """The tabix files of methylKit, with numCs and numTs."""

    name = "methylkit-tabix"
    layouts = ("chrom position number strand depth methylated unmethylated",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """methylKit's text has the same kinds of column, but starts with chr.base."""
        first, second, third, *_ = preview.first_row
        return second == third and first != f"{second}.{third}"


class MethylKit(CallTable):
    """The text files of methylKit, with freqC and freqT."""

    name = "methylkit"
    layouts = ("text chrom position strand depth percent unmethylated_level",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        first, second, *_ = preview.first_row
        return first.startswith(second) and not MethylKitTabix().is_dialect(preview)

    def counts(self, block: Block, source: Source) -> Counts:
        # The two levels add up to the whole, less any reads of other bases, which gives the scale.
        both = block.numbers("percent") + block.numbers("unmethylated_level")
        whole = np.where(both < 1.1, 1, 100)
        depth = block.whole_numbers("depth", MAX_DEPTH)
        methylated = reads_at_level(block, "percent", whole, depth)
        unmethylated = reads_at_level(block, "unmethylated_level", whole, depth)
        block.require(~(both > 1.011 * whole), "freqC and freqT add up to more than the whole")
        return methylated, np.minimum(methylated + unmethylated, depth)


class Allc(CallTable):
    """allc, from methylpy or ALLCools."""

    name = "allc"
    layouts = (
        "chrom position strand context methylated depth flag",
        "chrom position strand context methylated depth",
        "chrom position strand context methylated depth flag text text",
    )
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        others = NomeAllc(), DnmTools()
        return not any(each.recognises(preview.head) for each in others) and not any(
            context.startswith(tuple("AGT")) for context in self.column("context", preview)
        )


class NomeAllc(CallTable):
    """allc of NOMe-seq, whose contexts start a base before the cytosine."""

    name = "allc-nome"
    layouts = tuple(layout.replace("context", "preceded_context") for layout in Allc.layouts)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        contexts = self.column("preceded_context", preview)
        return all(each[1:2] == "C" for each in contexts) and any(
            each[:1] != "C" or len(each) == 4 for each in contexts
        )

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        in_cpg = block.is_any("preceded_context", "CG", prefix=True, skip=1)
        rows = replace(super().cytosines(block, source), in_cpg=in_cpg, is_screened=True)
        return source.keep(rows, ~block.is_any("preceded_context", "G", prefix=True), AFTER_G)


class DnmTools(CallTable):
    """The counts of DNMTools or MethPipe: a level and the reads, 0-based."""

    name = "dnmtools"
    layouts = ("chrom position strand context fraction depth",)
    origin = 0

    def is_dialect(self, preview: Preview) -> bool:
        contexts = {each.removesuffix("x") for each in self.column("context", preview)}
        levels = self.column("fraction", preview)
        is_fraction = all(re.fullmatch(r"0([.,]\d+)?|1([.,]0+)?|\S+e-\d+", each) for each in levels)
        return is_fraction and {"CCG"} != contexts <= {"CpG", "CHH", "CCG", "CXG", "N"}

    def cytosines(self, block: Block, source: Source) -> Cytosines:
        rows = super().cytosines(block, source)
        return source.keep(rows, ~block.is_any("context", "CpGx"), "CpG marked as mutated")


class CGmap(CallTable):
    """CGmap, from BS-Seeker2 or CGmapTools."""

    name = "cgmap"
    layouts = ("chrom base position context text level methylated depth",)
    origin = 1


class Bsmap(CallTable):
    """The table of BSMAP's methratio.py, by its C and C+T counts."""

    name = "bsmap"
    layouts = ("chrom position strand context level level_depth methylated depth" + 4 * " figure",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """Old versions give five bases of the forward strand, which would be misread."""
        return all(len(context) <= 3 for context in self.column("context", preview))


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
        levels = self.column("fraction", preview)
        fractions = all(re.fullmatch(r"0([.,]\d+)?|1([.,]0+)?|\.", level) for level in levels)
        decimal = fractions and not all(map(str.isdecimal, levels))
        depths = map(float, filter(is_number, self.column("depth", preview)))
        if not all(map(float.is_integer, depths)):  # a second sample's levels
            return False
        return preview.spans[0][2] in (1, 2) and (len(preview.first_row) > 5 or decimal)


class WgbsTools(CallTable):
    """BED from wgbs_tools' beta2bed or view: a CpG, its methylated reads and all its reads."""

    name = "wgbs-tools"
    layouts = ("chrom start end methylated depth",)
    origin = 0
    bases = (2, 2)

    def is_dialect(self, preview: Preview) -> bool:
        return widths(preview) == {2} and all(
            map(str.isdecimal, self.column("methylated", preview))
        )


class ScNmt(CallTable):
    """The tables of scNMT-seq: chr, pos, met_reads, nonmet_reads and a rate, often rounded."""

    name = "scnmt"
    layouts = ("chrom position methylated unmethylated level",)
    origin = 1
    level_scales: ClassVar = {100: 1.0, 1: 0.501}

    def is_dialect(self, preview: Preview) -> bool:
        return {"met_reads", "nonmet_reads"} <= set(preview.titles)


class Dss(CallTable):
    """The input of DSS: chr, pos, N (reads) and X (methylated reads)."""

    name = "dss"
    layouts = ("chrom position depth methylated",)
    origin = 1

    def is_dialect(self, preview: Preview) -> bool:
        """Without the header, a third column below the second shows that this is not BED."""
        if preview.header:
            return {"n", "x"} <= set(map(str.casefold, preview.titles))
        return min(widths(preview)) < 0 and all(
            map(float.__ge__, *map(preview.numbers, (2, 3)), strict=False)
        )


class Epp(CallTable):
    """BED from the Epigenome Processing Pipeline, whose names read 'methylated/reads'."""

    name = "epp"
    layouts = ("chrom start end methylated depth level strand",)
    origin = 0
    level_scales: ClassVar = {1000: 10.0, 100: 1.0}
    extra_separators = "'/"

    def is_dialect(self, preview: Preview) -> bool:
        return "/" in preview.head.lines[preview.first][1]
