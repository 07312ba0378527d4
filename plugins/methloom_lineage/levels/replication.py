"""Whether the CpGs change along a branch by more than they differ between replicates.

Each end of a branch is seen in two views with independent noise: two replicates, or else samples
in two directions. The product (B1 - A1)(B2 - A2) then has the squared change as its mean, whatever
the noise. A lone sample may be an end's one view; its noise is then estimated and taken off.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from methloom.core.data import ReadCounts, Sample, Study
from methloom.core.lineage import Floats
from methloom.phylo.layout import Singles
from methloom_lineage.levels.spans import Span
from methloom_lineage.reads import depth_weights, levels_of, site_reads

ERROR_RATE = 0.01  # for all branches together
LEAST_CHANGE = 0.005
MOST_VALUES, FEWEST_SITES, FEWEST_REGIONS = 30_000_000, 20_000, 10
MOST_POOLED = 8
CAP_SDS, LEAST_CAP = 3.0, 0.005
LEAST_NOISE_SPREAD = 0.3  # of samples' own noise, as a share of its mean
SCHEMA = {"rms_change": pl.Float64, "exceeds_noise": pl.Boolean}

View = Sequence[Sample]


class _Estimate(NamedTuple):
    mean: float
    capped_mean: float
    variance: float
    """These two are with the largest regions' products capped, which a test needs: a few switches
    would add so much variance that they hid themselves."""
    regions: int


def noise_tests(study: Study, spans: Sequence[Span]) -> pl.DataFrame:
    """A row for each branch. Those of one span share their row."""
    views = _Views(study)
    noise = [each for sample in study.samples if (each := views.own_noise(sample)) is not None]
    usual = max(float(np.mean(noise)), 0) if noise else 0.0
    spread = max(float(np.std(noise)) if noise else 0, LEAST_NOISE_SPREAD * usual)
    rows: dict[int, tuple[float | None, bool | None]] = {}
    for span in spans:
        ends = views.of(span.start, span.nodes[1]), views.of(span.end, span.nodes[-2])
        row: tuple[float | None, bool | None] = None, None
        if all(ends) and (product := views.product(*ends)):
            lone = [end[0] for end in ends if len(end) == 1]
            scales = np.array([views.noise_scale(view) for view in lone])
            square, capped = np.array([product.mean, product.capped_mean]) - usual * scales.sum()
            error = np.sqrt(product.variance + spread**2 * scales @ scales)
            reach = -stdtrit(product.regions - 1, ERROR_RATE / len(spans))
            exceeds = bool(capped - reach * error > LEAST_CHANGE**2)
            is_unknown = (lone and not noise) or len(study.contaminant) == 1
            row = max(square, 0) ** 0.5, None if exceeds and is_unknown else exceeds
        rows |= dict.fromkeys(span.branches(), row)
    return pl.DataFrame([rows[node] for node in sorted(rows)], SCHEMA, orient="row")


class _Views:
    """Of regions spread over the study."""

    def __init__(self, study: Study) -> None:
        sites = max(MOST_VALUES // len(study.tree.names), FEWEST_SITES)
        stride = 1 + int(study.islands.offsets[-1]) // sites
        some = study.subset(np.arange(len(study.islands.names)) % stride == 0)
        self._tree, self._starts = study.tree, some.islands.offsets[:-1]
        self._by_node: dict[int, list[Sample]] = defaultdict(list)
        for sample in some.samples:
            self._by_node[sample.node].append(sample)
        self._by_node = dict(self._by_node)
        self._has_replicates = len(self._by_node) < len(some.samples)
        contaminant = [each for each in some.samples if each.name in study.contaminant]
        halves = (contaminant[half::2] or contaminant for half in range(2))
        self._contaminant = [levels_of(_pooled(half)) for half in halves if half]

    def of(self, node: int, avoided: int, left_out: str = "") -> list[View]:
        """Up to two views of a node: its own samples in two halves, then the nearest others."""
        own = [each for each in self._by_node.get(node, []) if each.name != left_out]
        views: list[View] = [half for half in (own[::2], own[1::2]) if half]
        if node in self._by_node and self._has_replicates and len(self._by_node[node]) == 1:
            return views  # neighbours are a last resort, since their changes can undo the node's
        for neighbour in self._tree.neighbours[node]:
            if len(views) < 2 and neighbour != avoided:
                nodes = self._tree.nearest(neighbour, self._by_node, node)
                views += filter(None, [[each for near in nodes for each in self._by_node[near]]])
        return [view[:MOST_POOLED] for view in views]

    def product(self, before: list[View], after: list[View]) -> _Estimate | None:
        """Less the noise of the reads of an end with one view."""
        (a1, a2), (b1, b2) = (
            [self._seen(end[-half], half) for half in (0, 1)] for end in (before, after)
        )
        changes = np.array([b1[0] - a1[0], b2[0] - a2[0]])
        known = np.isfinite(changes).all(axis=0)
        # A shift of all CpGs may be conversion, and is judged as a genome-wide change.
        changes -= changes.sum(axis=1, where=known, keepdims=True) / max(known.sum(), 1)
        products = changes[0] * changes[1]
        for end, (_, _, read_noise) in (before, a1), (after, b1):
            if len(end) == 1:
                products -= read_noise
        known = np.isfinite(products)
        depth: Singles = np.array([each[1] for each in (a1, a2, b1, b2)]).min(axis=0)
        weights = depth_weights(depth) * known
        sums, totals = (
            np.add.reduceat(each, self._starts, dtype=float)
            for each in (weights * np.where(known, products, 0), weights)
        )
        if (regions := int(np.count_nonzero(totals))) < FEWEST_REGIONS:
            return None
        # Neighbouring CpGs share reads and noise, so regions are the independent units.
        sums, totals = sums[totals > 0], totals[totals > 0]
        centre = max(np.median(sums / totals), 0)
        spread = np.sqrt(2 * np.mean((sums - centre * totals).clip(max=0) ** 2 / totals))
        capped = np.minimum(sums, (centre + LEAST_CAP) * totals + CAP_SDS * spread * totals**0.5)
        mean = capped.sum() / totals.sum()
        variance = (
            np.sum((capped - mean * totals) ** 2) / totals.sum() ** 2 * regions / (regions - 1)
        )
        return _Estimate(sums.sum() / totals.sum(), mean, variance, regions)

    def own_noise(self, sample: Sample) -> float | None:
        """A sample's variance around its node beyond that of its reads, over its `noise_scale`."""
        others = self.of(sample.node, -1, sample.name)
        own: View = [each for each in self._by_node[sample.node] if each.name == sample.name]
        product = self.product(others, [own]) if len(others) == 2 else None
        return product and product.mean / self.noise_scale(own)

    def noise_scale(self, view: View) -> float:
        """A methylome that is nearly all one way has little room for noise."""
        methylated, depth = _pooled(view).sum(axis=1, dtype=float)
        level = (methylated + 1) / (depth + 2)
        return float(level * (1 - level))

    def _seen(self, view: View, half: int) -> tuple[Any, Singles, Floats]:
        """By site: the level without the contaminant, the depth, and the variance from reads."""
        reads = _pooled(view)
        level, depth = levels_of(reads), reads[1]
        noise = level * (1 - level) / np.where(depth > 1, depth - 1, np.nan)
        if not isinstance(view[0].calls, ReadCounts):
            noise *= 0
        if all(each.purity == 1 for each in view):
            return level, depth, noise
        purity = levels_of(np.array([sum(x.purity * _pooled([x])[1] for x in view), depth]))
        own = (level - (1 - purity) * self._contaminant[half]) / purity
        return own, depth * np.nan_to_num(purity) ** 2, noise / purity**2


def _pooled(view: View) -> Singles:
    return np.sum([site_reads(each, slice(None)) for each in view], axis=0)
