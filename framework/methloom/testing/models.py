"""Conformance tests for lineage models and samplers."""

import json
from pathlib import Path
from typing import Any, ClassVar

from methloom.core.analysis import Result
from methloom.core.lineage import Model
from methloom.core.sampling import Sampler
from methloom.core.settings import Plugin
from methloom.storage.reading import read_table
from methloom.testing.base import PluginTests

STUDY_SIZE = {"islands": 40, "min_sites": 40, "max_sites": 80, "depth": 100}


class RecoveryTests[P: Plugin](PluginTests[P]):
    tree: ClassVar[str] = "((tip1:0.3,tip2:0.2)inner:0.2,tip3:0.4)root;"
    """To simulate on. Lengths that it leaves out are drawn from the model's prior."""

    def fit(self, folder: Path, out: str, **settings: Any) -> Result:
        files = {"samples": folder / "data/samples.csv", "regions": folder / "data/islands.bed"}
        return self.run(
            "lineage", tree=folder / "tree.nwk", out=folder / out, report=False, **files, **settings
        )

    def recovered(self, folder: Path, model: Any, **settings: Any) -> Path:
        """The folder of a fit whose 95% intervals, made twice as wide in logs, hold the truth."""
        (tree := folder / "tree.nwk").write_text(self.tree)
        self.run(
            "simulate lineage",
            tree=tree,
            model=model,
            from_priors=True,
            out=folder / "data",
            **STUDY_SIZE,
        )
        result = self.fit(folder, "fit", model=model, **settings)
        assert result.converged, result.summary
        truth = json.loads((folder / "data" / "truth.json").read_text())
        parameters = read_table(result.out / "parameters.tsv")["parameter", "mean", "low", "high"]
        lengths = read_table(result.out / "branches.tsv")[
            "node", "length", "length_low", "length_high"
        ]
        for table, true in ((parameters, truth), (lengths, truth["branch_lengths"])):
            for name, mean, low, high in table.rows():
                assert mean is not None, f"{name} was not estimated"
                message = f"{name} is {true[name]:.3g}, and the fit gives {low:.3g} to {high:.3g}"
                assert low**2 <= 1.0001 * true[name] * mean <= 1.0002 * high**2, message
        return result.out


class ModelTests(RecoveryTests[Model]):
    """For a model, which its usual sampler fits."""

    interface = Model
    tree = "((tip1,tip2)inner,tip3)root;"

    def test_simulate_then_fit_recovers_every_parameter(self, tmp_path: Path) -> None:
        fit = self.recovered(tmp_path, self.plugin())
        reported = set(read_table(fit / "parameters.tsv")["parameter"])
        assert reported >= self.plugin().process().parameters.keys()


class SamplerTests(RecoveryTests[Sampler]):
    """For a sampler."""

    interface = Sampler
    model: ClassVar[Any] = "iwe-sse"
    """One that it can fit: a name, or a mapping of settings."""

    def test_it_recovers_the_truth_alike_at_any_thread_count(self, tmp_path: Path) -> None:
        fit = self.recovered(tmp_path, self.model, sampler=self.plugin(), threads=1)
        again = self.fit(tmp_path, "again", model=self.model, sampler=self.plugin(), threads=3).out
        for table in ("parameters.tsv", "branches.tsv"):
            assert (again / table).read_text() == (fit / table).read_text(), f"{table} differs"
