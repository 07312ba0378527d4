"""Simulated capture studies with known regions, and helpers to run and score them.

The counts follow neither caller's model: peaks on a low background, changes with sloping edges,
and variation between replicates that is local, heavy-tailed and stronger in some places.
"""

import json
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

import methloom

BIN = 100


class TwoGroups:
    """What both assays' studies share. Each has `is_case`, `truth`, `size` and `spans`."""

    precision_key = "base_precision"

    @property
    def names(self):
        return [f"s{index:02}" for index in range(len(self.is_case))]

    def sheet(self, **more):
        groups = np.where(self.is_case, "case", "control")
        return pl.DataFrame({"sample": self.names, "group": groups, **more})

    def score(self, dmrs):
        """A call is true if it overlaps a planted region of its direction."""
        labels = np.full((2, self.size), -1)
        for index, (first, stop, is_hyper) in enumerate(self.truth):
            labels[int(is_hyper), first:stop] = index
        ways = dmrs["direction"] == "hyper"
        hits = [labels[int(way), a:b] for (a, b), way in zip(self.spans(dmrs), ways, strict=True)]
        called = np.concatenate([[], *hits])
        return {
            "calls": len(hits),
            "false_share": sum(each.max() < 0 for each in hits) / max(len(hits), 1),
            "recall": len(set(called[called >= 0])) / max(len(self.truth), 1),
            self.precision_key: np.sum(called >= 0) / max(len(called), 1),
        }


@dataclass
class Study(TwoGroups):
    counts: np.ndarray
    """(samples, bins)"""
    is_case: np.ndarray
    truth: list
    """(first bin, stop bin, is hyper)"""

    @property
    def size(self):
        return self.counts.shape[1]

    def table(self, chrom="chr1", **more):
        starts = BIN * np.arange(self.size)
        columns = dict(zip(self.names, self.counts, strict=True))
        return pl.DataFrame(
            {"chrom": chrom, "start": starts, "end": starts + BIN, **columns, **more}
        )

    def write(self, folder, sheet=None, table=None):
        """Returns the settings that analyse it."""
        folder.mkdir(parents=True, exist_ok=True)
        (self.sheet() if sheet is None else sheet).write_csv(folder / "samples.csv")
        (self.table() if table is None else table).write_csv(folder / "counts.tsv", separator="\t")
        return {"samples": folder / "samples.csv", "counts": folder / "counts.tsv"}

    def call(self, folder, sheet=None, table=None, **settings):
        return call(folder / "out", **self.write(folder, sheet, table), **settings)

    def spans(self, dmrs):
        return dmrs["start", "end"].to_numpy() // BIN

    def thinned(self, rng, regions, hyper_share=0.3, least_mean=3):
        """With regions planted by binomial thinning of one group."""
        counts = self.counts.copy()
        changes = plant(rng, counts.mean(axis=0) / least_mean, regions, hyper_share)
        for first, stop, log2_fold in changes:
            side = self.is_case == (log2_fold < 0)
            counts[side, first:stop] = rng.binomial(counts[side, first:stop], 2 ** -abs(log2_fold))
        return replace(self, counts=counts, truth=[(a, b, fold > 0) for a, b, fold in changes])


def call(out, **settings):
    defaults = {"control": "control", "threads": 1, "overwrite": True}
    defaults |= {"tracks": False, "report": False}
    methloom.dmr(out=out, **{**defaults, **settings})
    return read(out / "dmrs.tsv")


def read(path):
    kinds = dict.fromkeys(["chrom", "sample", "other", "direction"], pl.String)
    kinds |= {"start": pl.Int64, "end": pl.Int64}
    header = path.read_text().partition("\n")[0].split("\t")
    overrides = {name: kind for name, kind in kinds.items() if name in header}
    return pl.read_csv(path, separator="\t", schema_overrides=overrides, infer_schema_length=None)


def record(folder):
    """The run.json of `Study.call`."""
    return json.loads((folder / "out/run.json").read_text())


def wander(rng, shape, memory):
    """An autoregressive series of unit variance."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=shape))


def plant(rng, signal, regions, hyper_share):
    """(first, stop, log2 fold) of separate regions where the signal averages 1 or more."""
    taken, changes = np.zeros(len(signal), bool), []
    while len(changes) < regions:
        first = int(rng.integers(20, len(signal) - 220))
        stop = first + int(min(4 + rng.exponential(14), 200))
        if signal[first:stop].mean() >= 1 and not taken[first - 10 : stop + 10].any():
            taken[first:stop] = True
            changes.append(
                (first, stop, rng.uniform(1, 3) * (1 if rng.random() < hyper_share else -1))
            )
    return sorted(changes)


def simulate(
    seed=1,
    sizes=(3, 3),
    bins=30_000,
    regions=60,
    variation=0.25,
    hyper_share=0.4,
    pair_variation=0.0,
    bins_per_read=1,
):
    """With `pair_variation`, sample i of each group shares a pattern of its own."""
    rng = np.random.default_rng(seed)
    is_case = np.repeat([False, True], sizes)
    signal = 1.5 * np.exp(1.1 * wander(rng, bins, 0.93))
    changes = plant(rng, signal, regions, hyper_share)
    log2_fold = np.zeros(bins)
    for first, stop, fold in changes:
        log2_fold[first:stop] = fold
    fold = 2 ** uniform_filter1d(log2_fold, 3)
    spread = variation * np.exp(0.3 * wander(rng, bins, 0.98))
    pairs = pair_variation * wander(rng, (max(sizes), bins), 0.95)
    counts = []
    for case, pair in zip(is_case, [*range(sizes[0]), *range(sizes[1])], strict=True):
        depth, efficiency = np.exp(rng.normal(0, 0.3, 2))
        biology = np.exp(spread * wander(rng, bins, 0.9) + pairs[pair])
        means = depth * (0.15 + efficiency * signal * biology * (fold if case else 1))
        counts.append(np.convolve(rng.poisson(means), np.ones(bins_per_read, int), "same"))
    return Study(np.array(counts), is_case, [(a, b, fold > 0) for a, b, fold in changes])
