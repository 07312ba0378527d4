"""The fast parts of the per-CpG caller against slow, obvious ones."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from methloom.bins.grid import CONTIG_STRIDE, CpgGrid
from methloom.bins.packed import BLOCK_BINS, PackedCounts, Packer
from methloom.bins.study import Spans
from methloom.core.dmr import Regions
from methloom.genome.intervals import moving_sum
from methloom_dmr.nesting import disjoint
from methloom_emissions import BetaBinomial, NegativeBinomial
from methloom_fold_hmm.capture import working_counts as captured
from methloom_fold_hmm.cpgs import working_counts as at_cpgs
from methloom_fold_hmm.cpgs.evidence import Scores, _scores


def reads(rng, shape=(4, 60)):
    totals = rng.poisson(8, shape) * (rng.random(shape) > 0.1)
    return rng.binomial(totals, rng.random(shape[1])).astype("f4"), totals.astype("f4")


def test_working_counts_follow_the_score_of_the_likelihood():
    counts, totals = reads(np.random.default_rng(1))
    table = at_cpgs.WorkingTable.of(BetaBinomial(), {"correlation": 0.1})
    working, working_totals = at_cpgs.working_counts(counts, totals, table)

    def score(count, total, level):
        above, below = (expit(logit(level) + step) for step in (1e-5, -1e-5))
        logs = [stats.betabinom.logpmf(count, total, 9 * p, 9 * (1 - p)) for p in (above, below)]
        return (logs[0] - logs[1]) / 2e-5

    pooled = (counts.sum(axis=0) + 0.25) / (totals.sum(axis=0) + 0.5)
    excess, near = (moving_sum(each, 3) for each in (counts[0] - totals[0] * pooled, totals[0]))
    levels = (pooled + excess / (near + at_cpgs.PRIOR_READS)).clip(0, 1)
    for t, (count, total) in enumerate(zip(counts[0], totals[0].astype(int), strict=True)):
        level = at_cpgs.TABLE_LEVELS[table.rows[round(1000 * levels[t])]]
        possible = np.arange(total + 1)
        chances = stats.betabinom.pmf(possible, total, 9 * level, 9 * (1 - level))
        most = chances @ score(possible, total, level) ** 2 / (level * (1 - level))
        expected = np.clip(most * level + score(count, total, level), 0, most)
        assert (working[0, t], working_totals[0, t]) == pytest.approx((expected, most), abs=1e-3)


def test_without_overdispersion_working_counts_are_the_counts():
    counts, totals = reads(np.random.default_rng(2))
    table = at_cpgs.WorkingTable.of(BetaBinomial(), {"correlation": 1e-5})
    assert at_cpgs.working_counts(counts, totals, table) == (
        pytest.approx(counts, abs=0.02),
        pytest.approx(totals, abs=0.02),
    )
    changes = captured._changes(NegativeBinomial(), {"dispersion": 0.3}, captured.MEANS)
    assert np.abs(changes[:, :50]).max() < captured.NEGLIGIBLE


def test_captured_counts_take_their_changes_from_the_table():
    changes = np.random.default_rng(1).random((len(captured.MEANS), 1501), "f4")
    counts, means = np.array([[[3, 3, 600]], [[0.01, captured.MEANS[40], 600]]], "f4")
    top = np.abs(captured.MEANS - captured.MOST_MEAN).argmin()
    expected = counts + means * [0, changes[40, 3], changes[top, 150]]
    assert captured._working_counts(counts, means, changes) == pytest.approx(expected)


def test_scores_are_those_of_a_logistic_regression():
    counts, totals = reads(np.random.default_rng(3))
    labels, quality = np.array([[-0.5, -0.5, 0.3, 0.7], [1, 0.5, 1.2, 1.3]], "f4")
    weights = quality[:, None] * totals
    level = quality @ counts / weights.sum(axis=0)
    centred = labels[:, None] - labels @ weights / weights.sum(axis=0)
    slope, information = scores = Scores(*_scores(counts, totals, labels, quality))
    assert slope == pytest.approx(quality @ (centred * (counts - totals * level)), abs=1e-4)
    assert information == pytest.approx(
        (weights * centred**2).sum(0) * level * (1 - level), abs=1e-4
    )
    baseline = np.outer([-0.3, 0.1], np.ones(len(slope)))
    loss, gain = (
        scores.log_odds(start + effect, slice(None)) - scores.log_odds(start, slice(None))
        for start, effect in ((-0.3, -1), (0.1, 2))
    )
    logs = np.log(scores.evidence(np.array([0.0, -1, 2]), baseline))
    assert logs == pytest.approx(np.column_stack([0 * loss, loss, gain]), abs=1e-4)


def test_counts_packed_in_parts_equal_those_packed_whole():
    counts, packer = (
        np.random.default_rng(1).integers(300, size=2 * BLOCK_BINS + 9, dtype="u4"),
        Packer(),
    )
    for part in np.split(counts, [0, 5, BLOCK_BINS, 2 * BLOCK_BINS + 1]):
        packer.add(part)
    assert packer.finished() == PackedCounts.of(counts)


def test_a_cpg_belongs_to_the_interval_that_holds_its_c():
    grid = CpgGrid.on_used_contigs("abc", np.array([10, 20, 2 * CONTIG_STRIDE + 5]))
    assert grid.lengths == {"a": 22, "c": 7}
    spans = grid.overlapping(*np.array([[0, -50, 11], [0, 11, 20], [0, 20, 99], [1, 0, 6]]).T)
    assert np.transpose(spans).tolist() == [[0, 1], [1, 1], [1, 2], [2, 3]]


def test_nested_regions_in_pieces_and_overlaps():
    first, stop, is_wide = np.array(
        [[0, 50, 1], [0, 5, 0], [20, 30, 0], [45, 60, 0], [70, 90, 1]]
    ).T
    regions = Regions(first, stop, is_wide == 0, *np.zeros((3, 5)), is_wide == 1)
    pieces, owners = disjoint(regions)
    expected = [(0, 5, 1), (5, 20, 0), (20, 30, 2), (30, 45, 0), (45, 60, 3), (70, 90, 4)]
    assert list(zip(pieces.first, pieces.stop, owners, strict=True)) == expected
    pairs = Spans(np.array([25, 55, 60]), np.array([47, 75, 70])).overlaps(regions)
    assert sorted(zip(*pairs, strict=True)) == [(0, 0), (0, 2), (0, 3), (1, 3), (1, 4)]
