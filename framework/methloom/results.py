"""A finished run, as data frames, figures and draws. Each is parsed or drawn on demand."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Analysis, Result
from methloom.core.errors import InputError, suggestion
from methloom.core.sampling import evenly_thinned
from methloom.forking import fork_safe
from methloom.report.reporting import Reporting

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from methloom.report.contents import Plot
    from methloom.report.folder import RunFolder


@dataclass(frozen=True, kw_only=True)
class Results(Result):
    """Of any analysis that has a report."""

    analysis: type[Reporting] = field(repr=False)
    _folder: RunFolder = field(repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        """The plots are closures, which a worker process could not send back."""
        return {key: value for key, value in vars(self).items() if key != "_plots"}

    @cached_property
    def _plots(self) -> dict[str, Plot]:
        return self.analysis.describe(self._folder).plots()

    @property
    def record(self) -> Mapping[str, Any]:
        """run.json: the configuration, versions, input hashes and notes."""
        return self._folder.record

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return sorted(self._folder.files())

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes."""
        return self._figure_names()

    @fork_safe
    def _figure_names(self) -> list[str]:
        return list(self._plots)

    @fork_safe
    def table(self, name: str) -> pl.DataFrame:
        """The table in `<name>.tsv`. Names in it are text, as the inputs spelled them."""
        return self._folder[name].clone()

    @fork_safe
    def figure(self, name: str) -> Figure:
        """One of the report's figures, drawn anew, to change or to save in any format."""
        from methloom.report.figures import drawn

        if name not in self._plots:
            raise InputError(f"has no figure '{name}'. {suggestion(name, self._plots)}", self.out)
        return drawn(self._plots[name])


class LineageResults(Results):
    @property
    def branches(self) -> pl.DataFrame:
        return self.table("branches")

    @property
    def parameters(self) -> pl.DataFrame:
        return self.table("parameters")

    @property
    def events(self) -> pl.DataFrame:
        return self.table("events")

    @fork_safe
    def draws(self) -> dict[str, NDArray[np.float64]]:
        """Each traced quantity as (chain, draw), which is how ArviZ takes a posterior.

        Chains stop at different lengths, so the longer ones are thinned evenly to the shortest.
        """
        chains = self._folder.chains()
        if not chains:
            raise InputError("holds a point estimate, which has no draws", self.out)
        thinned = evenly_thinned(chains)
        return {
            name: np.array([chain[name] for chain in thinned], float) for name in chains[0].columns
        }


class TreeResults(Results):
    @property
    def clones(self) -> pl.DataFrame:
        return self.table("clones")

    @property
    def branches(self) -> pl.DataFrame:
        return self.table("branches")

    @property
    def samples(self) -> pl.DataFrame:
        return self.table("samples")


class CompareResults(Results):
    @property
    def models(self) -> pl.DataFrame:
        return self.table("models")

    @property
    def lengths(self) -> pl.DataFrame:
        return self.table("lengths")


class DmrResults(Results):
    @property
    def dmrs(self) -> pl.DataFrame:
        return self.table("dmrs")

    @property
    def genes(self) -> pl.DataFrame:
        return self.table("genes")

    @property
    def samples(self) -> pl.DataFrame:
        return self.table("samples")


def result_type(analysis: type[Analysis]) -> type[Result]:
    kinds = {
        "lineage": LineageResults,
        "compare": CompareResults,
        "dmr": DmrResults,
        "tree": TreeResults,
    }
    return kinds.get(analysis.name, Results if issubclass(analysis, Reporting) else Result)


def results_of(analysis: type[Reporting], result: Result, folder: RunFolder) -> Results:
    kind = cast("type[Results]", result_type(analysis))
    return kind(result.out, result.summary, result.converged, analysis=analysis, _folder=folder)
