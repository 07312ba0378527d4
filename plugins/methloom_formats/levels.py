"""Files of methylation levels without read counts: matrices, GEO's tables and bedGraphs."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from methloom.calls.tables.layouts import COUNTS
from methloom.calls.tables.preview import preview_of
from methloom.calls.tables.titles import name_several_samples, role_of
from methloom.core.errors import InputError
from methloom.core.readers import Head, LevelReader, LevelRows, Places, Source
from methloom.genome.regions import origin_of
from methloom.text.cells import MAX_POSITION, REMARK, column_key, delimiter_of, is_number, split
from methloom.text.opening import lines
from methloom.text.wide_table import Rows, WideTable
from methloom_formats.level_values import as_shares, could_be_levels, numbers_if_any, numbers_in
from methloom_formats.matrix_titles import place_columns, sample_columns

if TYPE_CHECKING:
    import polars as pl

GEO_REMARK = re.compile(r'"?[!^]')
COMMENTED_HEADER = re.compile(r"(?i)#\s?chr\w*[\t,;]")
DETECTION = re.compile(r"(?i)detection.?p")
BETA_SUFFIX = re.compile(r"(?i)[ ._](avg.)?beta$")
PLACE_IN_NAME = r"^(chr[0-9A-Za-z]+|[0-9XYMT]{1,2})[:_.](\d{1,9})(?:[-:_.](\d{1,9}))?$"
MOST_DETECTION_P = 0.05
LINES_TO_JUDGE = 200


class LevelTable(LevelReader):
    """A table of CpGs, probes or regions by samples, with levels up to 1 or 100; also GEO's."""

    name = "levels"
    is_general = True

    def recognises(self, head: Head) -> bool:
        if head.lines and re.match(r'"?!Series_', head.lines[0][1]):
            return True
        table, rows = _header_and_rows(head, head.lines)
        titles = table.titles
        if len(titles) < 2 or not rows or _names_counts(titles) or _is_a_row(titles):
            return False
        places = place_columns(titles)
        values = {
            title: numbers
            for column, (title, *cells) in enumerate(zip_longest(titles, *rows, fillvalue=""))
            if column not in places.values() and not DETECTION.search(title)
            if len(numbers := numbers_if_any(cells))
        }
        fitting = [title for title in values if could_be_levels(values[title])]
        # Whole numbers alone are states or counts, unless the header says otherwise.
        return 2 * len(fitting) > len(values) and any(
            (values[title] % 1).any() or role_of(title) == "level" for title in fitting
        )

    def read(self, source: Source, samples: Sequence[str]) -> LevelRows:
        import polars as pl

        table, first_rows = _header_and_rows(source.head, lines(source.path))
        if not first_rows:
            raise InputError("has no header with rows below it", source.path)
        columns = _level_columns(table, first_rows, samples)
        checked = {
            index: column + 1
            for index, column in enumerate(columns)
            if DETECTION.search("".join(table.titles[column + 1 : column + 2]))
        }
        roles = place_columns(table.titles, columns)
        if 0 not in (*columns, *roles.values()):
            roles.setdefault("name", 0)
        origin = origin_of(list(table.titles), first_rows[0])
        parts, labels = [], []
        for rows in table.rows([*columns, *checked.values(), *roles.values()]):
            parts.append(numbers_in(rows, columns))
            if checked:
                failed = numbers_in(rows, list(checked.values())) > MOST_DETECTION_P
                parts[-1][list(checked)] += np.where(failed, np.nan, 0)
                source.dropped[f"detection p-value over {MOST_DETECTION_P}"] += int(failed.sum())
            labels.append(_labels(rows, roles, origin))
        levels = as_shares(dict(zip(samples, np.hstack(parts), strict=True)), source)
        return _labelled(LevelRows(levels), pl.concat(labels))


class LevelBedGraph(LevelReader):
    """A bedGraph of one sample's levels, up to 1 or 100, as Bismark and MethylDackel write."""

    name = "bedgraph"

    def recognises(self, head: Head) -> bool:
        preview = preview_of(head)
        if len(preview.first_row) != 4 or len(preview.spans) < len(preview.rows):
            return False
        if re.search(r"methylation counts|logit", preview.header) or preview.titles:
            return False
        widths = np.array([width for _, _, width in preview.spans])
        numbers = numbers_if_any([row[3] for row in preview.rows])
        # Wider rows are a capture library's coverage, unless their values are all shares.
        are_cpgs, are_shares = np.median(widths) <= 2, numbers.max(initial=0) <= 1
        is_likely = are_cpgs or (are_shares and (numbers % 1).any())
        return bool(widths.min() > 0 and is_likely and could_be_levels(numbers))

    def read(self, source: Source, samples: Sequence[str]) -> LevelRows:
        from methloom.calls.tables import scanner

        preview = preview_of(source.head)
        if len(preview.first_row) != 4 or len(samples) > 1:
            cause = "a bedGraph has the columns chrom, start, end and level, of one sample"
            raise InputError(cause, source.path)
        kinds = {"chrom": scanner.NAME, "start": scanner.NUMBER, "end": scanner.NUMBER}
        kinds["level"] = scanner.LEVEL
        title_at = dict(zip(preview.places, kinds, strict=True))
        titles = [title_at.get(at, "") for at in range(preview.width)]
        line = source.head.lines[preview.first][0]
        index: dict[str, int] = {}
        parts, numbers = [], []
        for block in scanner.scan_table(source, titles, kinds, (preview.delimiter, ""), line):
            chroms, contigs = block.names("chrom")
            renumbered = np.array([index.setdefault(chrom, len(index)) for chrom in chroms])
            starts, ends = (block.whole_numbers(title, MAX_POSITION) for title in ("start", "end"))
            block.require(ends > starts, "a bedGraph counts from 0, so an end is past its start")
            parts.append([renumbered[contigs], starts, ends])
            numbers.append(block.numbers("level").astype(np.float32))
        levels = np.concatenate(numbers)
        source.dropped["no level"] += int(np.isnan(levels).sum())
        places = Places(list(index), *np.hstack(parts))
        return LevelRows(as_shares({samples[0]: levels}, source), None, places)


def _header_and_rows(
    head: Head, numbered: Iterable[tuple[int, str]]
) -> tuple[WideTable, list[list[str]]]:
    """The header is the first line that is as wide as the rows, or lacks only the row names."""
    kept = (
        (number, line)
        for number, line in numbered
        if COMMENTED_HEADER.match(line) or not (REMARK.match(line) or GEO_REMARK.match(line))
    )
    first = list(islice(kept, LINES_TO_JUDGE))
    delimiter = delimiter_of(first[len(first) // 2][1]) if first else "\t"
    rows = [(number, cells) for number, line in first if (cells := split(line, delimiter))]
    width = max((len(cells) for _, cells in rows), default=0)
    rows = list(dropwhile(lambda row: len(row[1]) < max(2, width - 1), rows)) or [(0, [])]
    line, titles = rows[0]
    titles = [""] * (width - len(titles)) + titles
    return WideTable(head.path, line, titles, delimiter, "!"), [cells for _, cells in rows[1:]]


def _names_counts(titles: Sequence[str]) -> bool:
    """Samples may be called M, N and U, so only longer titles tell."""
    roles = {role_of(title) for title in titles[:50] if len(title) > 1}
    return bool(roles & set(COUNTS) - {"methylated"}) or name_several_samples(titles[:50])


def _is_a_row(titles: Sequence[str]) -> bool:
    """Samples may have numbers for names, but not as a position or a level looks."""
    numbers = [title for title in titles if is_number(title)]
    is_placed = bool(is_number(titles[1])) and not place_columns(titles[:1])
    return is_placed or len(set(numbers)) < len(numbers) or any("." in each for each in numbers)


def _level_columns(table: WideTable, rows: list[list[str]], samples: Sequence[str]) -> list[int]:
    titles = list(table.titles)
    if samples[0] not in titles:
        titles = [BETA_SUFFIX.sub("", title) for title in titles]
        titles = _geo_titles(table) if samples[0] in _geo_titles(table) else titles
    if samples[0] not in titles:
        values = [
            column
            for column, title in enumerate(table.titles)
            if column_key(title) == "value" or role_of(title) == "level"
        ]
        if len(samples) == len(values) == 1:
            return values
        if {row[0] for row in rows} & set(samples):
            raise InputError("has a row for each sample. Transpose it.", table.path)
    return sample_columns(titles, samples, table.path, table.header_line)


def _geo_titles(table: WideTable) -> list[str]:
    """A series matrix titles its columns by accession, and gives the authors' names above."""
    for _, line in islice(lines(table.path), table.header_line):
        if line.startswith("!Sample_title"):
            return [table.titles[0], *split(line, table.delimiter)[1:]]
    return []


def _labels(rows: Rows, roles: dict[str, int], origin: int) -> pl.DataFrame:
    """The line, and those of name, chrom, start and end that the table has."""
    import polars as pl

    labels = {"line": pl.Series(rows.lines)}
    if (name := roles.get("name", roles.get("island"))) is not None:
        labels["name"] = rows.text(name)
    if "chrom" in roles and (first := roles.get("pos", roles.get("start"))) is not None:
        starts = rows.positions(first) - (1 if "pos" in roles else origin)
        ends = rows.positions(roles["end"]) if "end" in roles else starts + 1
        if "end" in roles and np.array_equal(starts, ends):  # a span of nothing counts from 1
            starts -= 1
        labels |= {"chrom": rows.text(roles["chrom"]), "start": pl.Series(starts)}
        labels["end"] = pl.Series(ends)
    return pl.DataFrame(labels)


def _labelled(rows: LevelRows, labels: pl.DataFrame) -> LevelRows:
    """Names such as chr1:101 or chr1:101-200 are places, counted from 1."""
    import polars as pl

    if (
        "name" in labels
        and "chrom" not in labels
        and labels["name"].str.contains(PLACE_IN_NAME).all()
    ):
        chrom, start, end = labels["name"].str.extract_groups(PLACE_IN_NAME).struct.unnest()
        start, end = start.cast(pl.Int64), end.fill_null(start).cast(pl.Int64)
        labels = labels.with_columns(chrom=chrom, start=(start - 1).clip(0), end=end)
    names = labels["name"].to_list() if "name" in labels else None
    if "chrom" not in labels:
        return LevelRows(rows.levels, names)
    chroms = labels["chrom"].unique(maintain_order=True).to_list()
    contigs = labels["chrom"].cast(pl.Enum(chroms)).to_physical().cast(pl.Int64).to_numpy()
    places = Places(chroms, contigs, labels["start"].to_numpy(), labels["end"].to_numpy())
    return LevelRows(rows.levels, names, places)
