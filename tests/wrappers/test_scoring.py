import json

import polars as pl
import pytest

import methloom
from methloom.core.errors import InputError
from methloom.storage.reading import read_table


def write_study(folder, name, length, parent="root"):
    """A fit whose draws are 0.01 to 1, with the interval 0.2 to 0.8, and the truth `length`."""
    truth, fit = folder / "truths" / name, folder / "results" / name
    truth.mkdir(parents=True)
    fit.mkdir(parents=True)
    values = {"parents": {"001": "root"}, "branch_lengths": {"001": length}, "gamma_shape": 3}
    (truth / "truth.json").write_text(json.dumps(values))
    (fit / "run.json").write_text(json.dumps({"converged": name != "b"}))
    (fit / "branches.tsv").write_text(
        f"node\tparent\tlength\tlength_low\tlength_high\n001\t{parent}\t0.5\t0.2\t0.8\n"
    )
    (fit / "parameters.tsv").write_text(
        "parameter\tmean\tlow\thigh\tset_by\ngamma_shape\t3.0\t3.0\t3.0\tfixed\n"
    )
    for chain in (1, 2):
        draws = [draw / 100 for draw in range(chain, 101, 2)]
        pl.DataFrame({"length.001": draws}).write_csv(fit / f"chain{chain}.log", separator="\t")


def score(folder):
    folders = {name: folder / name for name in ("truths", "results", "out")}
    return methloom.run(analysis="score", **folders)


def test_coverage_and_ranks(tmp_path):
    for name, length in {"a": 0.255, "b": 0.955, "c": 0.555, "d": 2.0}.items():
        write_study(tmp_path, name, length)
    result = score(tmp_path)
    assert "4 studies, of which 1 did not converge" in result.summary
    assert read_table(result.out / "estimates.tsv")["rank"].to_list() == [0.25, 0.95, 0.55, 1]
    (coverage,) = read_table(result.out / "coverage.tsv").to_dicts()
    assert (coverage["quantity"], coverage["intervals"], coverage["coverage"]) == ("length", 4, 0.5)
    assert coverage["standard_error"] == pytest.approx((1 / 12) ** 0.5, rel=1e-5)
    assert coverage["bias"] == pytest.approx(0.5 - 3.765 / 4)
    assert read_table(result.out / "ranks.tsv").rows() == [("length", 0, 0, 1, 0, 0, 1, 0, 0, 0, 2)]


def test_a_fit_on_another_tree_is_refused(tmp_path):
    write_study(tmp_path, "a", 0.5, parent="other")
    with pytest.raises(InputError, match="not fitted on the tree"):
        score(tmp_path)
