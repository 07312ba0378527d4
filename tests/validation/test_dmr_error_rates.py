"""The default DMR caller's error rates and power. Run with -s to see the figures."""

import runpy
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from dmr.studies import Study, call, read, simulate
from dmr.workloads import edger, generated, mean

SEEDS = (201, 202, 203)
MOST_FALSE, MOST_NULL_CALLS = 0.075, 3
BALANCED = [np.isin(range(6), (0, *others)) for others in combinations(range(1, 6), 2)][1:]
"""Every labelling of the real study, 3 against 3, but the true one."""


def capture(workloads, folder, *options):
    return generated(workloads / "make_capture.py", folder, *options)


def shown(scores):
    return ", ".join(f"{key} {mean(scores, key):.3f}" for key in scores[0])


@pytest.fixture(scope="module")
def medip(real_data):
    """(counts, CpGs per bin, inputs)"""
    path = real_data / "chavez2010_medip_chr22" / "counts_100bp.tsv.gz"
    table = pl.read_csv(path, separator="\t")
    counts, inputs = (table.select(f"^.*{kind}.*$").to_numpy().T for kind in ("MeDIP", "Input"))
    return counts, table["CpG"], inputs


@pytest.mark.parametrize("variation", [0.3, 0.5])
@pytest.mark.parametrize("sizes", [(3, 3), (5, 5), (4, 12)])
def test_calibrated_and_at_least_as_powerful_as_edger(workloads, tmp_path, sizes, variation):
    score, ours, theirs = runpy.run_path(workloads / "score_dmrs.py")["score"], [], []
    for seed in SEEDS:
        options = "--seed", seed, "--replicates", *sizes, "--variation", variation
        files = capture(workloads, tmp_path, *options)
        call(tmp_path / "out", **files)
        ours.append(score(tmp_path / "truth.bed", tmp_path / "out" / "dmrs.tsv"))
        theirs.append(score(tmp_path / "truth.bed", edger(workloads, files)))
    ratios = [a["recall"] / b["recall"] for a, b in zip(ours, theirs, strict=True)]
    bases = mean(ours, "base_recall") / mean(theirs, "base_recall")
    worst_false = max(each["false_share"] for each in ours)
    print(f"\n{sizes} {variation}: {shown(ours)}; worst false share {worst_false:.3f}")
    print(
        f"against edgeR: regions {np.mean(ratios):.2f} (least {min(ratios):.2f}), bases {bases:.2f}"
    )
    assert worst_false <= MOST_FALSE
    assert min(each["base_precision"] for each in ours) >= 0.75
    assert np.mean(ratios) >= 1
    assert min(ratios) >= 0.9
    assert bases >= 1.25


@pytest.mark.parametrize(
    "shape",
    [
        {"sizes": (2, 2)},
        {"sizes": (3, 3), "variation": 0.4},
        {"sizes": (4, 8), "variation": 0.5, "bins_per_read": 4},
        {"sizes": (12, 3), "variation": 0.5},
        {"sizes": (3, 3), "regions": 4000, "hyper_share": 0},
    ],
    ids=str,
)
def test_calibrated_on_studies_of_another_shape(tmp_path, shape):
    studies = [simulate(seed, **{"bins": 300_000, "regions": 600, **shape}) for seed in SEEDS]
    scores = [study.score(study.call(tmp_path)) for study in studies]
    print(f"\n{shape}: {shown(scores)}")
    assert mean(scores, "false_share") <= MOST_FALSE
    assert mean(scores, "base_precision") >= 0.75


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (5, 5), (4, 12), (10, 30)])
def test_null_studies(workloads, tmp_path, sizes):
    calls = []
    for seed, variation in zip(SEEDS, (0.3, 0.5, 0.5), strict=True):
        options = "--seed", seed, "--replicates", *sizes, "--variation", variation, "--dmrs", 0
        calls.append(len(call(tmp_path / "out", **capture(workloads, tmp_path, *options))))
    print(f"\nnull {sizes}: {calls} calls")
    assert max(calls) <= MOST_NULL_CALLS


@pytest.mark.parametrize("with_cpgs", [False, True])
def test_real_counts_without_a_difference(medip, tmp_path, with_cpgs):
    (counts, cpgs, _), rng = medip, np.random.default_rng(1)
    studies = [Study(counts, is_case, []) for is_case in BALANCED]
    for group in counts[:3], counts[3:]:
        studies.append(Study(np.vstack([group, rng.binomial(group, 0.25)]), np.arange(6) > 2, []))
    more = {"CpG": cpgs} if with_cpgs else {}
    calls = [len(study.call(tmp_path, table=study.table(**more))) for study in studies]
    print(f"\nshuffled labels: {calls[:-2]} calls; against subsamples: {calls[-2:]}")
    assert max(calls) <= MOST_NULL_CALLS


def test_regions_planted_in_real_counts(medip, workloads, tmp_path):
    (counts, cpgs, _), ours, with_cpgs, theirs = medip, [], [], []
    for seed, is_case in zip(SEEDS, BALANCED[1::3], strict=True):
        study = Study(counts, is_case, []).thinned(np.random.default_rng(seed), 400)
        with_cpgs.append(study.score(study.call(tmp_path, table=study.table(CpG=cpgs))))
        ours.append(study.score(study.call(tmp_path)))
        theirs.append(study.score(read(edger(workloads, study.write(tmp_path)))))
    print(f"\nplanted: {shown(ours)}\nwith CpGs: {shown(with_cpgs)}\nedgeR: {shown(theirs)}")
    for scores in ours, with_cpgs:
        assert mean(scores, "false_share") <= 0.05
        assert mean(scores, "recall") >= mean(theirs, "recall")


@pytest.mark.parametrize("is_case", [BALANCED[3], np.arange(6) > 2], ids=["shuffled", "true"])
def test_a_deletion_planted_in_real_counts(medip, tmp_path, is_case):
    inputs = medip[2].copy()
    study, rng = Study(medip[0].copy(), is_case, []), np.random.default_rng(1)
    deleted = slice(360_000, 380_000)
    study.counts[study.is_case, deleted] = rng.binomial(study.counts[study.is_case, deleted], 0.4)
    inputs[1, deleted] = rng.binomial(inputs[1, deleted], 0.4)
    sheet = study.sheet(input=np.where(study.is_case, "tumour", "normal"))
    table = study.table(normal=inputs[0], tumour=inputs[1], CpG=medip[1])
    unaware = {"name": "fold-hmm", "copy_number": False}
    results = {
        "unaware": study.call(tmp_path, table=table, caller=unaware),
        "from the capture": study.call(tmp_path, table=table),
        "from inputs": study.call(tmp_path, sheet, table),
    }
    lost = pl.col("end").clip(36e6, 38e6) - pl.col("start").clip(36e6, 38e6)
    shares = {
        name: dmrs.filter(direction="hypo").select(lost.sum()).item() / 2e6
        for name, dmrs in results.items()
    }
    calls = [len(each) for each in results.values()]
    print(f"\nshare of a 2 Mb deletion that is called: {shares}; calls anywhere: {calls}")
    assert shares.pop("unaware") > 0.5
    if is_case is BALANCED[3]:
        assert max(shares.values()) == 0
        assert max(calls[1:]) <= MOST_NULL_CALLS
    else:  # the groups truly differ in about 4% of the bases, by loss
        assert max(shares.values()) < 0.08
        assert calls[1] > 0.7 * calls[2]


def test_pairs(tmp_path):
    studies = [simulate(seed, (4, 4), 200_000, 400, pair_variation=0.6) for seed in SEEDS]
    unpaired = [study.score(study.call(tmp_path)) for study in studies]
    paired = [
        each.score(each.call(tmp_path, each.sheet(block=list("abcdabcd")))) for each in studies
    ]
    print(f"\nunpaired: {shown(unpaired)}\npaired: {shown(paired)}")
    assert mean(paired, "false_share") <= MOST_FALSE
    assert mean(paired, "recall") > 1.5 * mean(unpaired, "recall")
