"""Samples that come as named files: a Galaxy collection, or a folder of nf-core/methylseq."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from methloom.core.errors import InputError, suggestion

if TYPE_CHECKING:
    from methloom.text.sheet import Row

FILE_ENDINGS = re.compile(
    r"(?<=.)((_R?1_val_1|_trimmed)?_bismark_(bt2|hisat2|mm2)(_pe)?)?"  # Trim Galore, Bismark
    r"(\.(deduplicated|markdup|sorted|bismark|zero))*(_CpG)?"
    r"\.(cov|bed|bedgraph|bedmethyl|methylkit|cgmap|cpg_report\.txt|txt|tsv|csv|bam|cram|cpg|bins)"
    r"(\.gz)?$",
    re.IGNORECASE,
)
REPLICATE_NUMBER = re.compile(r"(?<=.)[ _.-](rep|r)?\d+$", re.IGNORECASE)


def group_of(sample: str) -> str:
    """Where no sheet says: the name without a replicate's number, as `WT` of `WT_REP1`."""
    return REPLICATE_NUMBER.sub("", sample)


def without_endings(names: Sequence[str]) -> dict[str, str]:
    """Each file's sample. Names stay whole if two would otherwise become one."""
    short = {name: FILE_ENDINGS.sub("", name) for name in names}
    return short if len(set(short.values())) == len(short) else {name: name for name in names}


def joined(
    rows: Sequence[Row], files: Mapping[str, str], columns: Sequence[str], absent: str
) -> tuple[list[Row], list[str]]:
    """The rows with their files, and the warning if some file has no row.

    A row takes the file that its `file` cell names, or else the one named like its sample. `absent`
    begins the sentence about names that `files` lacks.
    """
    from methloom.text.sheet import name_key

    by_key = {name_key(short): files[name] for name, short in without_endings([*files]).items()}
    by_key |= {name_key(name): file for name, file in files.items()}
    keys = [name_key(row["sample"]) for row in rows if not {"file", "parent"} & row.cells.keys()]
    if len(files) == 1 and not by_key.keys() & keys:  # a matrix, whose columns are the samples
        by_key |= dict.fromkeys(keys, *files.values())
    missing: dict[str, Row] = {}

    def file_of(row: Row, column: str) -> str:
        names = [row[column], PureWindowsPath(row[column]).name]
        names += [row["sample"]] if column == "file" else []
        file = next(filter(None, map(by_key.get, map(name_key, names))), "")
        only_places_a_node = "parent" in row.cells and not row[column]
        if not file and not only_places_a_node:
            missing.setdefault(row[column] or row["sample"], row)
        return file

    def with_files(row: Row) -> Row:
        found = {each: file_of(row, each) for each in columns if row[each] or each == "file"}
        return replace(row, cells={**row.cells, **found})

    rows = [with_files(row) for row in rows]
    used = {row[column] for row in rows for column in columns}
    unused = [name for name, file in files.items() if file not in used]
    if missing:
        (name, row), *others = missing.items()
        more = f" Also missing: {_on_lines(others)}." if others else ""
        spare = f" Not in the sheet: {_quoted(unused)}." if others and unused else ""
        raise row.error(f"{absent} '{name}'. {suggestion(name, unused or files)}{more}{spare}")
    if unused and (bare := [row["sample"] for row in rows if not row["file"]]):
        hint = suggestion(unused[0], bare)
        raise InputError(f"has no sample {_quoted(unused)}. {hint}", rows[0].sheet)
    warning = f"Left out, as the sample sheet does not name them: {_quoted(unused)}."
    return rows, [warning] if unused else []


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _on_lines(missing: Sequence[tuple[str, Row]]) -> str:
    return ", ".join(f"'{name}' (line {row.line})" for name, row in missing)
