"""From the cells of a table of levels to numbers from 0 to 1."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom.text.cells import NUMBER
from methloom.text.wide_table import Rows

MISSING = {"", "na", "nan", "n/a", "#n/a", "null", "none", "?", ".", "-"}
OVERSHOOT = 0.25  # batch correction leaves some beta values a little outside 0 to 1
FEWEST_ABOVE_ONE = 0.02  # of percentages, so that a stray value cannot change the scale
LOWEST_TOP_PERCENTAGE = 50

Singles = NDArray[np.float32]


def number_of(cell: str) -> float:
    """NaN for a missing value. Text that is no number raises a `ValueError`."""
    text = cell.strip(' "').casefold()
    if text in MISSING:
        return np.nan
    if not re.fullmatch(NUMBER, text := text.removesuffix("%").strip().replace(",", ".")):
        raise ValueError(cell)
    return float(text)


def numbers_in(rows: Rows, columns: Sequence[int]) -> Singles:
    """(columns, rows)"""
    import polars as pl

    cells = pl.concat([rows.cells[column] for column in columns], rechunk=True)
    numbers = cells.cast(pl.Float32, strict=False)
    unusual = (numbers.is_null() & cells.is_not_null()).arg_true()
    known = {}
    for cell in cells.gather(unusual).unique(maintain_order=True):
        try:
            known[cell] = number_of(cell)
        except ValueError as error:
            line = int(rows.lines[(cells == cell).arg_true()[0] % len(rows.lines)])
            cause = f"'{cell:.40}' is no level. Write a number, or NA where it is missing."
            raise InputError(cause, rows.path, line) from error
    values = numbers.to_numpy(writable=True)
    if known:
        values[unusual.to_numpy()] = cells.gather(unusual).replace_strict(known).to_numpy()
    return values.reshape(len(columns), -1)


def numbers_if_any(cells: Sequence[str]) -> Singles:
    """The values that are not missing; none if some cell is no number."""
    with suppress(ValueError):
        numbers = np.array(list(map(number_of, set(cells))), np.float32)
        return numbers[~np.isnan(numbers)]
    return np.empty(0, np.float32)


def could_be_levels(numbers: Singles) -> bool:
    lowest, highest = numbers.min(initial=0), numbers.max(initial=-1)
    is_percent = lowest >= 0 and LOWEST_TOP_PERCENTAGE <= highest <= 100
    return bool(is_percent or (lowest >= -OVERSHOOT and 0 <= highest <= 1 + OVERSHOOT))


def as_shares(numbers: Mapping[str, Singles], source: Source) -> Mapping[str, Singles]:
    """Scale and clip one file's samples, in place."""
    above_one = {
        sample: np.count_nonzero(each > 1 + OVERSHOOT) / (np.count_nonzero(each > 0) or 1)
        for sample, each in numbers.items()
    }
    whole = 100 if np.median(list(above_one.values())) > FEWEST_ABOVE_ONE else 1
    if whole == 100:
        source.notes.add("Levels that run up to 100 were taken as percentages.")
    for sample, each in numbers.items():
        wrong = each[(each < -OVERSHOOT) | (each > whole + OVERSHOOT)]
        if whole == 100 and not above_one[sample] and np.any(each > 0):
            cause = f"'{sample}' has levels up to 1, and other samples up to 100. Use one scale."
            raise InputError(cause, source.path)
        if len(wrong):
            raise InputError(
                f"'{sample}' has the value {wrong[0]:g}, where levels run from 0 to {whole}. "
                "An M-value gives the level 1 / (1 + 2^-M).",
                source.path,
            )
        np.clip(each / whole, 0, 1, out=each)
    return numbers
