"""The sheet's columns that a comparison allows for, and whether it can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from methloom.core.analysis import Job
from methloom.core.emissions import Floats
from methloom.core.errors import InputError
from methloom.genome.intervals import Integers
from methloom.text.cells import column_key
from methloom.text.sheet import DMR_COLUMNS, SEX_COLUMNS, SEXES, Row, name_key

BLOCKS = ("block", "batch", "pair", "patient", "subject", "donor", "individual")
AUTOMATIC = (*BLOCKS, *SEX_COLUMNS, "age")
MISSING = ("", "NA", "N/A")


@dataclass(frozen=True)
class Covariate:
    name: str
    values: Sequence[str] | Sequence[float]
    """For each sample: the level of a factor, or a number."""

    @property
    def is_factor(self) -> bool:
        return isinstance(self.values[0], str)

    @property
    def columns(self) -> Floats:
        """(samples, columns) of the design matrix."""
        values = np.array(self.values)[:, None]
        if self.is_factor:
            return np.asarray(values == np.unique(values)[1:], float)
        return np.asarray((values - values.mean()) / (values.std() or 1))

    def record(self) -> dict[str, Any]:
        return {"name": self.name, "levels": len(set(self.values)) if self.is_factor else None}


def named_covariates(text: str | None) -> list[str]:
    names = [column_key(name) for name in (text or "").split(",") if name.strip()]
    if taken := [name for name in names if name in ("sample", *DMR_COLUMNS) and name != "block"]:
        raise InputError(f"the column '{taken[0]}' has a meaning of its own, and is no covariate")
    return names


def read_covariates(rows: Sequence[Row], named: Sequence[str]) -> list[Covariate]:
    """`rows` has one for each sample."""
    covariates = []
    for name in dict.fromkeys([*AUTOMATIC, *named]):
        lacking = [row for row in rows if row[name].upper() in MISSING]
        if len(lacking) == len(rows) and name not in named:
            continue
        if lacking:
            remedy = "" if name in named else ", or for none"
            article = "an" if name.startswith(tuple("aeio")) else "a"
            raise lacking[0].error(f"give {article} {name} for every sample{remedy}")
        covariate = Covariate(name, _values(rows, name))
        # Where each sample has its own patient, the column only names the samples again.
        if name in ("block", *named) or name not in BLOCKS or len({*covariate.values}) < len(rows):
            covariates.append(covariate)
    return covariates


def _values(rows: Sequence[Row], name: str) -> list[str] | list[float]:
    texts = [name_key(row[name]) for row in rows]
    if name in SEX_COLUMNS:
        return [SEXES.get(text.upper(), text) for text in texts]
    if name in BLOCKS:
        return texts
    numbers, faults = [], []
    for row in rows:
        try:
            numbers.append(row.number(name) or 0.0)
        except InputError as fault:
            faults.append(fault)
    # Among mostly different numbers, a word is a slip and no level of a factor.
    if faults and len(set(numbers)) > len(rows) / 2:
        raise faults[0]
    return texts if faults else numbers


def residual_df(covariates: Sequence[Covariate], membership: Integers) -> int:
    return len(membership) - _rank(covariates, _indicators(membership))


def is_estimable(covariates: Sequence[Covariate], membership: Integers) -> bool:
    """Whether every difference between groups can be told from the covariates."""
    groups, level = _indicators(membership), np.ones((len(membership), 1))
    return _rank(covariates, groups) - _rank(covariates, level) == len(groups.T) - 1


def checked(
    covariates: Sequence[Covariate], membership: Integers, rows: Sequence[Row], job: Job
) -> list[Covariate]:
    """Those that add to the others, the factor with most levels first."""
    kept: list[Covariate] = []
    level = np.ones((len(membership), 1))
    for each in sorted(covariates, key=lambda each: -each.is_factor * each.columns.shape[1]):
        if _rank([*kept, each], level) > _rank(kept, level):
            kept.append(each)
        elif len(set(each.values)) > 1:
            job.note(f"Allowing for {_quoted(kept)} already allows for '{each.name}'.")
    if not is_estimable(kept, membership):
        raise InputError(_confounding(kept, membership), rows[0].sheet)
    # One pair alone has no replicates either way.
    if residual_df([], membership) and not residual_df(kept, membership):
        raise InputError(
            f"{len(membership)} samples are too few to allow for {_quoted(kept)} and still measure "
            "their variation. Rename a column to leave it out.",
            rows[0].sheet,
        )
    return kept


def _confounding(covariates: list[Covariate], membership: Integers) -> str:
    for each in reversed(covariates):
        others = [other for other in covariates if other is not each]
        covariates = covariates if is_estimable(others, membership) else others
    cause = f"the groups follow from {_quoted(covariates)}"
    if len(covariates) == 1 and covariates[0].is_factor and membership.max() == 1:
        cause = f"no {covariates[0].name} holds samples of both groups"
    return (
        f"{cause}, so a difference between the groups cannot be told from an effect of "
        f"{_quoted(covariates)}. Correct the sheet, or rename a column to leave it out."
    )


def check_lanes(lanes: Mapping[str, Sequence[Row]], columns: Sequence[str]) -> None:
    """Rows with one sample name must say the same of that sample."""
    for first, *others in lanes.values():
        for row in others:
            for column in columns:
                if name_key(row[column]) != name_key(first[column]):
                    raise row.error(
                        f"sample '{row['sample']}' has another {column} on line {first.line}. "
                        "Rows with one name are lanes of one library, and must agree."
                    )


def _indicators(membership: Integers) -> Floats:
    return np.asarray(membership[:, None] == np.unique(membership), float)


def _rank(covariates: Sequence[Covariate], more: Floats) -> int:
    matrix = np.hstack([more, *(each.columns for each in covariates)])
    return int(np.linalg.matrix_rank(matrix, tol=1e-6))


def _quoted(covariates: Sequence[Covariate]) -> str:
    return " and ".join(f"'{each.name}'" for each in covariates)
