"""Saying what a file is, and what to use instead, when no reader of methylation calls fits."""

import re

from methloom.calls.tables.layouts import COUNTS
from methloom.calls.tables.preview import Preview
from methloom.calls.tables.titles import role_of
from methloom.core.readers import Head
from methloom.text.cells import is_number
from methloom.text.opening import BIGBED, BIGBED_MAGIC, BIGWIG_MAGIC, NOT_TEXT, WORKBOOK_MAGICS

AS_LEVELS = (
    "If it holds levels from 0 to 1 or to 100, give it a header and name the format 'levels' in "
    "the sheet."
)
SEVERAL = "holds several samples. Give each its own file, such as the one that it was joined from."
BINARY = {
    (BIGWIG_MAGIC,): "is bigWig. Use the file that it came from, or convert it to a bedGraph.",
    (BIGBED_MAGIC,): BIGBED,
    (b"\x89HDF", b"PAR1", b"RDX", b"X\n\0"): "is HDF5, Parquet or R data. Export a table with the "
    "titles chrom, pos, methylated and total.",
    WORKBOOK_MAGICS: "is a workbook or a zip archive. Save the calls as text. The output of "
    "`methloom count` goes to `methloom dmr`.",
    (b"BCF",): "is BCF. Convert it to a table of counts, as with `biscuit vcf2bed`.",
}
BY_TEXT = {
    r"\ABismark methylation extractor": "holds one call per read. Use the .bismark.cov.gz file or "
    "the BAM.",
    r"\A[@>]": "holds sequences. Align the reads, and give the BAM or its methylation calls.",
    r"\A##fileformat=VCF": "is VCF. Convert it to a table of counts, as with `biscuit vcf2bed`.",
    r"\A#DNMTOOLS": "is in DNMTools' compact form. Expand it with `dnmtools unxcounts`.",
    r"\blog_lik_ratio\b": "holds one call per read. Sum them with `f5c meth-freq` or nanopolish's "
    "calculate_methylation_frequency.py.",
    r"\bread_id\b.*\b(mod_qual|call_prob|mod_log_prob)\b": "holds one call per read. Use the BAM, "
    "or the bedMethyl of `modkit pileup`.",
    r"\A\S+\t\d+\t[CT.]+\t\d+$": "is wgbs_tools' pat format. Use `wgbstools beta2bed`, or the BAM.",
    r"\A\S+\t[CG]\t\d+\t\S+\t\S+(\t\d+){10}\t": "is ATCGmap. Use the CGmap file beside it.",
    r"\bconvertedBaseCount\b": "is HISAT-3N's conversion table, which gives no context. Use the "
    "BAM, with --reference.",
    r"\A\S+\t\d+\t\d+(\t[CG]\t\S+\t\S+\t\S+)?(\t([01]\.\d+|\.)\t\d+){2,}$": SEVERAL,
    r'[\t;"][1-9]\d{0,2}([, ]\d{3})+[\t;"]': "has thousands separators. Save plain numbers.",
    r"^\W?cg\d{8}\b": "is from an array, but holds no beta values. An M-value gives the beta value "
    f"1 / (1 + 2^-M). {AS_LEVELS}",
}


def diagnosis(head: Head) -> str:
    for magics, cause in BINARY.items():
        if head.start.startswith(magics):
            return cause
    if not head.lines:
        return f"is neither BAM nor CRAM, and {NOT_TEXT}"
    text = "\n".join(line for _, line in head.lines[:20])
    for pattern, cause in BY_TEXT.items():
        if re.search(pattern, text, re.MULTILINE):
            return cause
    preview = Preview(head)
    if preview.has_several_samples():
        return SEVERAL
    row, widths = preview.first_row, [width for _, _, width in preview.spans]
    if widths and len(row) == 4 and all(0 <= width <= 2 for width in widths):
        return (
            "is a bedGraph of neither levels nor counts. Use Bismark's .bismark.cov.gz, or the "
            "_CpG.bedGraph that MethylDackel writes without '--counts' or '--logit'."
        )
    if widths and min(widths) > 3:
        return (
            "holds intervals, such as regions, bins or reads. This command needs per-CpG calls "
            "from bisulfite, enzymatic or long-read sequencing; MBD-seq and MeDIP-seq go to "
            "`methloom dmr`."
        )
    if not row and len(head.lines) < 20:
        return "has no rows of methylation calls"
    values = [preview.numbers(at) for at in range(1, len(row)) if is_number(row[at])]
    values = values[1 + bool(widths and 0 <= min(widths) <= max(widths) <= 2) :] or values[-1:]
    are_fractions = all(max(each) <= 1 for each in values) and any(
        value % 1 for each in values[-1:] for value in each
    )
    if are_fractions or set(map(role_of, preview.titles)) & {*COUNTS, "level"} == {"level"}:
        return f"has no read counts. {AS_LEVELS}"
    shown = " ".join(row) or " ".join(head.lines[0][1].split())
    return (
        f"is in no known format of methylation calls; its first row is {shown[:120]!r}. If it has "
        "one sample's counts, name its columns in a header: chrom, pos (from 1), methylated, and "
        "unmethylated or total. `methloom plugins` lists the readers."
    )
