"""One sample in BED or BEDPE: its reads, its fragments, or its counts in bins."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np
import polars as pl

from methloom.calls.assay import FIRST_LINES, WIDEST_CPG, span_of, widest_row
from methloom.core.errors import InputError
from methloom.genome.bam import CONTIG, END, FIELDS, FLAG, MAPQ, PAIRED, REVERSE, SECOND_MATE, START
from methloom.genome.intervals import Integers
from methloom.text.cells import is_number, rows
from methloom_dmr.capture.bed_survey import HIGHEST_MAPQ, BedSurvey, count_column, mapping_qualities
from methloom_dmr.capture.bedpe import Pairs, is_bedpe
from methloom_dmr.capture.columns import Columns
from methloom_dmr.capture.fragments import count_fragments
from methloom_dmr.capture.sample import WRONG_ASSAY, BinCounts
from methloom_dmr.capture.table import read_bins
from methloom_dmr.counting_rules import CountingRules

STRANDS = ("+", "-", ".", "*")


def read_bed(path: Path, rules: CountingRules) -> BinCounts:
    """The first rows say which columns there are, and all rows what they hold."""
    first_rows = list(islice(rows(path), FIRST_LINES))
    head = list(dropwhile(lambda row: not (span_of(row[1]) or is_bedpe(row[1])), first_rows))
    if not head:
        raise InputError(
            "is not BAM, CRAM, BED or a file from `methloom count`, as MBD-seq or MeDIP-seq reads "
            "must be. For per-CpG calls, `dmr` takes the formats that `methloom lineage` does.",
            path,
        )
    if (widest := widest_row(path)) is not None and widest <= WIDEST_CPG:
        raise InputError(WRONG_ASSAY, path)
    line, cells = head[0]
    for above, titles in first_rows[: -len(head)]:
        if titles[0] == cells[0]:
            raise InputError("expected BED: a chromosome, a start and an end", path, above)
    if is_bedpe(cells):
        pairs = Pairs(path, line, len(cells))
        return _counted(pairs.batches(), BedSurvey(pairs.batches()), rules, path)

    columns = Columns(path, line, _text_columns(cells), {"start": 1, "end": 2}, {})
    survey = BedSurvey(columns.batches(), may_be_bins=True)
    is_on_a_lattice = survey.is_on_a_lattice(has_further_number=_ends_in_a_count(cells))
    if survey.is_tiled() or (is_on_a_lattice and any(map(is_number, cells[3:]))):
        places = [0, 1, 2, count_column([cells for _, cells in head], path)]
        is_bedgraph = len(cells) == 4 and survey.touching > survey.rows / 5
        grid, (counts,), dropped = read_bins(path, line, places, joined=is_bedgraph)
        return BinCounts(grid, counts, dropped)
    is_too_wide = len(cells) > 5 + ("strand" in columns.texts)
    if not survey.stranded and (is_too_wide or not survey.could_be_fragments()):
        raise InputError(
            "is neither reads or fragments, nor counts in bins of one width. If it has counts in "
            "regions of your own, give the reads instead.",
            path,
        )
    return _counted(columns.batches(), survey, rules, path)


def _text_columns(cells: list[str]) -> dict[str, int]:
    """Beside BED, MEDIPS has a read's strand in column 4, and FinaleDB a fragment's quality."""
    places = {"chrom": 0}
    if len(cells) > 5 and cells[5] in STRANDS:
        places |= {"name": 3, "strand": 5}
    elif len(cells) == 4 and cells[3] in STRANDS:
        places["strand"] = 3
    score = 3 if len(cells) < 5 or (len(cells) == 5 and cells[4] in STRANDS) else 4
    if len(cells) > 3 and is_number(cells[score]):
        places["score"] = score
    return places


def _ends_in_a_count(cells: list[str]) -> bool:
    """As when bedtools has counted in windows of BED 6."""
    return len(cells) == 7 and bool(is_number(cells[6]))


def _counted(
    batches: Iterable[pl.DataFrame], survey: BedSurvey, rules: CountingRules, path: Path
) -> BinCounts:
    counted = count_fragments(_reads(batches, survey, rules), survey.lengths, rules, path)
    return replace(counted, open_ended=True)


def _reads(
    batches: Iterable[pl.DataFrame], survey: BedSurvey, rules: CountingRules
) -> Iterator[Integers]:
    contig_type = pl.Enum(list(survey.lengths))
    for batch in batches:
        reads = np.zeros((len(batch), FIELDS), np.int64)
        reads[:, CONTIG] = batch["chrom"].cast(contig_type).to_physical()
        reads[:, START], reads[:, END] = batch["start"], batch["end"]
        reads[:, MAPQ] = (
            mapping_qualities(batch) if survey.has_mapping_qualities() else HIGHEST_MAPQ
        )
        strandless = np.ones(len(batch), bool)
        if "strand" in batch.columns:
            reverse = (batch["strand"] == "-").to_numpy()
            strandless = ~reverse & (batch["strand"] != "+").to_numpy()
            reads[:, FLAG] = reverse * REVERSE
        if "name" in batch.columns:
            # bedtools names the mates of a pair NAME/1 and NAME/2.
            reads[:, FLAG] |= batch["name"].str.ends_with("/2").to_numpy() * (PAIRED | SECOND_MATE)
        # An interval without a strand is a whole fragment: it becomes a read of the same midpoint.
        middles = (reads[strandless, START] + reads[strandless, END]) // 2
        reads[strandless, START] = middles - rules.fragment_length // 2
        yield reads
