"""Result tables: tab-separated, one header line, and an empty cell for a missing value."""

from pathlib import Path

import polars as pl

SIGNIFICANT_DIGITS = 6
# A spreadsheet would run these as formulas. A lone sign, such as a strand, is harmless.
# Text that already has apostrophes there gets one more, so that reading can undo it.
FORMULA_START = r"^('*(?:[=@]|[+-].))"


def write_table(table: pl.DataFrame, path: Path) -> None:
    path.write_text(table_text(table), encoding="utf-8")


def table_text(table: pl.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    names = pl.Series(table.columns).str.replace(FORMULA_START, "'$1")
    table = _rounded(table).with_columns(pl.col(pl.String).str.replace(FORMULA_START, "'$1"))
    table.columns = names.to_list()
    return table.write_csv(separator="\t", include_header=header)


def write_bed(table: pl.DataFrame, path: Path) -> None:
    """The columns as they stand, with no header and no quoting."""
    _rounded(table).write_csv(path, separator="\t", include_header=False, quote_style="never")


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    floats = pl.col(pl.Float32, pl.Float64).cast(pl.Float64)
    return table.with_columns(floats.fill_nan(None).round_sig_figs(SIGNIFICANT_DIGITS))
