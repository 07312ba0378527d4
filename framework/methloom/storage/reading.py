"""Reading methloom's own result tables back."""

from pathlib import Path

import polars as pl

from methloom.storage.tables import FORMULA_START

# Names are opaque, even where they look like numbers or like missing values.
TEXT_COLUMNS = frozenset(
    {
        *("node", "parent", "island", "sample", "other", "group", "chrom"),
        *("gene", "genes", "nearest_gene", "parameter", "model", "method", "direction"),
        *("name", "cell_type"),
        *("from_node", "other_branch", "global_call"),
    }
)
GUARDED = "^'" + FORMULA_START.removeprefix("^")


def read_table(file: Path | bytes) -> pl.DataFrame:
    """The table as it was before `write_table`, but for rounding."""
    # The header is read as a row, since polars leaves doubled quotes in a header as they are.
    cells = pl.read_csv(file, separator="\t", has_header=False, infer_schema=False, glob=False)
    cells = cells.with_columns(pl.all().str.replace(GUARDED, "$1"))
    return pl.DataFrame([_typed(column[1:].alias(column[0])) for column in cells])


def _typed(column: pl.Series) -> pl.Series:
    if column.name in TEXT_COLUMNS:
        return column
    for number in (pl.Int64, pl.Float64):
        cast = column.cast(number, strict=False)
        if cast.null_count() == column.null_count():
            return cast
    return column == "true" if column.is_in(["true", "false"]).all() else column
