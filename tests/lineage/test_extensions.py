"""Ancestral states, the learned prior, single cells, scattered chains, and DMRs as regions."""

import gzip
import json

import numpy as np
import polars as pl
import pytest

import methloom
from lineage_tools import evidence_of, process_of, study_files, table
from methloom.core.data import STATES, CalledStates
from methloom_rjmcmc.frequency_prior import with_learned_prior

QUICK = {"sampler": {"chains": 2, "target_ess": 60}, "report": False}


def learned_from(concentrations, **settings):
    rng = np.random.default_rng(1)
    states = np.concatenate([rng.choice(3, 30, p=rng.dirichlet(each)) for each in concentrations])
    evidence = evidence_of(
        [-1, 0], [30] * len(concentrations), {0: CalledStates(states).likelihoods()}
    )
    return with_learned_prior(process_of(**settings), evidence).root_prior


def test_the_learned_prior_expresses_mostly_unmethylated_islands():
    prior = learned_from([[100, 1, 1]] * 400 + [[1, 1, 30]] * 100)
    means = prior.concentrations / prior.concentrations.sum(axis=1, keepdims=True)
    assert prior.weights @ (means > 0.75) == pytest.approx([0.8, 0, 0.2], abs=0.04)


def test_the_papers_prior_stays_where_it_fits_or_is_asked_for():
    assert learned_from([[1, 1, 1]] * 500).concentrations.tolist() == [[1, 1, 1]]
    assert learned_from([[100, 1, 1]] * 500, frequency_prior="fixed").concentrations.tolist() == [
        [1, 1, 1]
    ]


@pytest.mark.parametrize("model", ["iwe-sse", "sse-only"])
def test_the_paper_preset_holds_for_each_model(model, study, tmp_path):
    methloom.lineage(**study, **QUICK, preset="paper", model=model, out=tmp_path)
    configuration = json.loads((tmp_path / "run.json").read_text())["configuration"]
    assert configuration["model"]["frequency_prior"] == "fixed"
    assert not configuration["model"].get("branch_rates")
    assert configuration["state_caller"]["name"] == "thresholds"


def test_an_unobserved_ancestor_is_reconstructed(tmp_path):
    (tmp_path / "given.nwk").write_text("((a:0.1,b:0.1)hidden:0.1)top;")
    data = methloom.simulate_lineage(
        tree=tmp_path / "given.nwk", islands=25, missing=0.2, out=tmp_path / "data"
    ).out
    pl.read_csv(data / "samples.csv").filter(pl.col("node") != "hidden").write_csv(
        data / "samples.csv"
    )
    out = methloom.lineage(**study_files(data), **QUICK, site_states=True, out=tmp_path / "out").out

    lines = (data / "states" / "CPG_ISLANDS_hidden.txt").read_text().split()
    starts = pl.read_csv(data / "islands.bed", separator="\t", has_header=False)[:, 1]
    truth = {
        start + 10 * rank: int(state)
        for start, line in zip(starts, lines, strict=True)
        for rank, state in enumerate(line)
    }
    hidden = table(out / "site_states.tsv.gz").filter(node="hidden")
    chances = hidden[list(STATES)].to_numpy()
    right = chances.argmax(axis=1) == [truth[position] for position in hidden["position"]]
    assert not hidden["observed"].any()
    assert right.mean() > 0.93
    assert right.mean() == pytest.approx(chances.max(axis=1).mean(), abs=0.015)

    islands = table(out / "island_methylation.tsv").filter(node="hidden")
    true_levels = [np.mean(list(map(int, line))) / 2 for line in lines]
    assert (
        islands["partial"] / 2 + islands["methylated"] - pl.Series(true_levels)
    ).abs().mean() < 0.015
    flows = (
        table(out / "class_flows.tsv")
        .filter(node="hidden")
        .group_by("class_after")
        .agg(pl.sum("islands"))
    )
    assert dict(flows.filter(pl.col("islands") > 0).rows()) == dict(
        islands["class"].value_counts().rows()
    )


def test_chains_run_apart_combine_to_the_single_run(study, tmp_path):
    whole = methloom.lineage(**study, **QUICK, out=tmp_path / "whole").out
    parts = [methloom.lineage(**study, **QUICK, chain=n, out=tmp_path / str(n)).out for n in (2, 1)]
    combined = methloom.lineage(**study, **QUICK, combine=parts, out=tmp_path / "combined").out
    for path in [*whole.glob("*.tsv"), *whole.glob("*.log")]:
        assert (combined / path.name).read_bytes() == path.read_bytes()
    with pytest.raises(methloom.InputError, match="have changed: seed"):
        methloom.lineage(**study, **QUICK, combine=parts, seed=2, out=tmp_path / "other")
    with pytest.raises(methloom.InputError, match="no chain 3"):
        methloom.lineage(**study, **QUICK, chain=3, out=tmp_path / "other")


def test_dmrs_work_as_regions_and_show_where_each_arose(tmp_path):
    reads = methloom.simulate_capture(out=tmp_path / "reads").out
    called = methloom.dmr(
        samples=reads / "samples.csv",
        counts=reads / "counts.tsv.gz",
        control="control",
        report=False,
        out=tmp_path / "dmr",
    ).out
    dmrs = table(called / "dmrs.tsv").filter(pl.col("end") - pl.col("start") >= 300).head(30)
    arose = ["early", "late", None] * 10
    for node, gained in {"normal": [], "early": ["early"], "late": ["early", "late"]}.items():
        with gzip.open(tmp_path / f"{node}.cov.gz", "wt") as file:
            for (chrom, start), branch in zip(dmrs["chrom", "start"].rows(), arose, strict=True):
                methylated = 20 * (branch in gained)
                file.writelines(
                    f"{chrom}\t{p}\t{p}\t{5 * methylated}\t{methylated}\t{20 - methylated}\n"
                    for p in range(start + 1, start + 300, 10)
                )
    (tmp_path / "s.csv").write_text(
        "sample,parent,file\nnormal,,normal.cov.gz\nearly,normal,early.cov.gz\nlate,early,late.cov.gz\n"
    )
    out = methloom.lineage(
        samples=tmp_path / "s.csv", regions=called / "dmrs.bed", **QUICK, out=tmp_path / "out"
    ).out
    events = table(out / "events.tsv").filter(pl.col("probability") > 0.9)
    assert set(events["start", "node"].rows()) == {
        each for each in zip(dmrs["start"], arose, strict=True) if each[1]
    }
