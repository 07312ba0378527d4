"""The `score` analysis: fits of simulated lineage studies against their truth."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.settings import setting

if TYPE_CHECKING:
    import polars as pl

RANK_BINS = 10


class Score(Analysis):
    """Check fits of simulated lineage studies: do their 95% intervals cover the truth?"""

    name = "score"

    truths: Path = setting(help="A folder of folders that `simulate lineage` wrote.")
    results: Path = setting(help="A folder of `lineage` results, each named like its truth.")

    def run(self, job: Job) -> Result:
        import polars as pl

        from methloom.storage.outputs import result_folder
        from methloom.storage.tables import write_table

        studies = sorted(path.parent.name for path in self.truths.glob("*/truth.json"))
        if not studies:
            raise InputError("has no folder with a truth.json", self.truths)
        with result_folder(self, job) as folder:
            rows = [row for study in studies for row in self._estimates(study, job)]
            estimates = pl.DataFrame(rows, schema_overrides={"rank": pl.Float64}).with_columns(
                covered=pl.col("truth").is_between("low", "high")
            )
            coverage = _coverage(estimates)
            write_table(estimates, folder / "estimates.tsv")
            write_table(coverage, folder / "coverage.tsv")
            write_table(_rank_histograms(estimates), folder / "ranks.tsv")
            unconverged = estimates.filter(~pl.col("converged"))["study"].n_unique()
            job.facts["converged"] = not unconverged
        lines = [
            f"Scored {len(studies):,} studies, of which {unconverged:,} did not converge.",
            *(
                f"{row['quantity']}: {row['coverage']:.1%} of {row['intervals']:,} intervals cover."
                for row in coverage.iter_rows(named=True)
            ),
        ]
        return Result(self.out, "\n".join([*lines, f"Results are in {self.out}"]))

    def _estimates(self, study: str, job: Job) -> Iterator[dict[str, Any]]:
        """A row for each estimate whose truth is known. `rank` is the share of draws below it."""
        import polars as pl

        from methloom.storage.reading import read_table

        def read(path: Path) -> Path:
            job.inputs.append(path)
            return path

        fit = self.results / study
        truth = json.loads(read(self.truths / study / "truth.json").read_bytes())
        converged = json.loads(read(fit / "run.json").read_bytes()).get("converged")
        if converged is None:
            raise InputError("holds no whole fit of `methloom lineage`", fit)
        branches = read_table(read(fit / "branches.tsv"))
        if dict(branches.select("node", "parent").iter_rows()) != truth["parents"]:
            raise InputError(f"was not fitted on the tree of {self.truths / study}", fit)
        truth |= {f"length.{node}": value for node, value in truth["branch_lengths"].items()}
        lengths = branches.select("length." + pl.col("node"), "length", "length_low", "length_high")
        others = read_table(read(fit / "parameters.tsv")).filter(pl.col("set_by") != "fixed")
        traces = [read_table(read(path)) for path in sorted(fit.glob("chain*.log"))]
        draws = pl.concat(traces, how="vertical_relaxed") if traces else pl.DataFrame()
        for name, mean, low, high in [
            *lengths.iter_rows(),
            *others.select("parameter", "mean", "low", "high").iter_rows(),
        ]:
            if name in truth:
                yield {
                    "study": study,
                    "quantity": name.partition(".")[0],
                    "parameter": name,
                    "truth": truth[name],
                    "mean": mean,
                    "low": low,
                    "high": high,
                    "rank": (draws[name] < truth[name]).mean() if name in draws.columns else None,
                    "converged": converged,
                }


def _coverage(estimates: pl.DataFrame) -> pl.DataFrame:
    """A study's branches are not independent, so the standard error is taken between studies."""
    import polars as pl

    error = pl.col("mean") - pl.col("truth")
    by_study = estimates.group_by("quantity", "study", maintain_order=True).agg(
        intervals=pl.len(),
        coverage=pl.col("covered").mean(),
        bias=error.mean(),
        squared_error=(error**2).mean(),
    )
    return by_study.group_by("quantity", maintain_order=True).agg(
        intervals=pl.col("intervals").sum(),
        coverage=pl.col("coverage").mean(),
        standard_error=pl.col("coverage").std() / pl.len().sqrt(),
        bias=pl.col("bias").mean(),
        rmse=pl.col("squared_error").mean().sqrt(),
    )


def _rank_histograms(estimates: pl.DataFrame) -> pl.DataFrame:
    """Flat if the truths were drawn from the priors of the fit, and the sampler is right."""
    import polars as pl

    bins = (pl.col("rank") * RANK_BINS).floor().clip(upper_bound=RANK_BINS - 1)
    return (
        estimates.drop_nulls("rank")
        .group_by("quantity", maintain_order=True)
        .agg((bins == index).sum().alias(f"bin{index + 1}") for index in range(RANK_BINS))
    )
