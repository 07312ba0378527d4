"""What a report says, as plain values. Every text in them is plain text, never markup."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import polars as pl

from methloom.core.analysis import Job

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plot(NamedTuple):
    name: str
    """Of its file in figures/, and in the Python API."""
    title: str
    caption: str
    draw: Callable[[], Figure]


class Table(NamedTuple):
    title: str
    caption: str
    rows: pl.DataFrame
    """Headed as the reader is to see it. The page shows only the first rows of a long table."""


class Verdict(NamedTuple):
    """Whether to trust the answer."""

    level: Literal["sound", "caution", "unreliable"]
    headline: str
    reasons: Sequence[str]

    def with_warnings(self, warnings: Sequence[str]) -> Verdict:
        reasons = list(dict.fromkeys([*warnings, *self.reasons]))
        if warnings and self.level == "sound":
            return Verdict("caution", "Read these results with care.", reasons)
        return self._replace(reasons=reasons)

    def lines(self, job: Job) -> list[str]:
        """For the terminal, which has shown the plain notes already."""
        shown = set(job.notes) - set(job.warnings)
        return [self.headline, *(f"- {each}" for each in self.reasons if each not in shown)]


@dataclass(frozen=True)
class Report:
    title: str
    answer: Sequence[str]
    verdict: Verdict
    results: Sequence[Plot | Table]
    checks: Sequence[Plot | Table]
    inputs: Sequence[Plot | Table]
    methods: str
    citations: Sequence[str]
    samples: Mapping[str, Mapping[str, object]]
    """For MultiQC: by sample, a row of values under readable headings."""

    def sections(self) -> dict[str, Sequence[Plot | Table]]:
        return {"Results": self.results, "Model checks": self.checks, "Input quality": self.inputs}

    def plots(self) -> dict[str, Plot]:
        parts = (part for section in self.sections().values() for part in section)
        return {part.name: part for part in parts if isinstance(part, Plot)}


def headed(table: pl.DataFrame, headings: Mapping[str, str]) -> pl.DataFrame:
    """Those of the columns that the table has and fills, under their headings."""
    filled = [key for key in headings if key in table and table[key].null_count() < len(table)]
    return table.select(filled).rename(headings, strict=False)


def by_first_column(table: pl.DataFrame) -> dict[str, dict[str, object]]:
    return {row.pop(table.columns[0]): row for row in table.to_dicts()}
