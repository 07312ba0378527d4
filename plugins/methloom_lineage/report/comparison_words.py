"""The comparison in plain words."""

from collections.abc import Mapping
from typing import Any

import polars as pl


def is_clearly_worse(row: Mapping[str, Any]) -> bool:
    return bool(-row["difference"] > 2 * row["difference_error"])


def findings(models: pl.DataFrame, facts: Mapping[str, Any]) -> list[str]:
    best, *others = models.iter_rows(named=True)
    lines = [f"{best['model']} predicts {best['observations']:,} held-out observations best."]
    for row in others:
        clear = is_clearly_worse(row)
        lines.append(
            f"{row['model']} is {'clearly' if clear else 'not clearly'} worse: "
            f"{row['difference']:.2g} in log score per observation, with standard error "
            f"{row['difference_error']:.2g}."
        )
    if test := facts.get("iwe_test"):
        (_, events), *simulated = test["counts"]
        lines.append(
            f"Test for island-wide events: {events:,.1f} in the tested islands, at most "
            f"{max(count for _, count in simulated):,.1f} in {len(simulated)} simulations without "
            f"them; p = {test['p_value']:.2g}."
        )
    return lines
