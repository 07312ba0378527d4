#!/usr/bin/env python3
"""Write methyl-capture bin counts with planted DMRs and the nuisances of a real study.

The counts follow no HMM. They have unequal library sizes, unequal capture efficiency,
biological variation that is shared by neighbouring bins, and more loss than gain.
Needs numpy and scipy.

Output folder: counts.tsv.gz, samples.csv and truth.bed (name = hyper or hypo, in the
group `case`; score = log2 fold change).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

BIN = 100
BACKGROUND = 0.25  # fragments per bin that do not depend on methylation


def smooth_noise(rng: np.random.Generator, bins: int, width: float) -> np.ndarray:
    noise = gaussian_filter1d(rng.normal(size=bins), width)
    return noise / noise.std()


def plant(rng: np.random.Generator, signal: np.ndarray, count: int) -> list[tuple[int, int, float]]:
    """Non-touching (first bin, end bin, log2 fold change), placed where there is signal."""
    taken = np.zeros(signal.size, bool)
    regions: list[tuple[int, int, float]] = []
    while len(regions) < count:
        length = int(np.clip(rng.lognormal(2.3, 0.7), 3, 80))
        start = int(rng.integers(30, signal.size - 120))
        if (
            signal[start : start + length].mean() < 1
            or taken[start - 20 : start + length + 20].any()
        ):
            continue
        taken[start : start + length] = True
        sign = 1 if rng.random() < 0.25 else -1
        regions.append((start, start + length, sign * rng.uniform(1, 3)))
    return sorted(regions)


def chromosome(
    rng: np.random.Generator, args: argparse.Namespace, groups: list[str], libraries: dict
):
    """Counts (bins x samples) and planted regions. `libraries` keeps each sample's scale."""
    cpg_density = np.exp(0.8 * smooth_noise(rng, args.bins, 3))
    methylated = 1 / (1 + np.exp(-1 - 2 * smooth_noise(rng, args.bins, 12)))
    signal = 1.6 * methylated * cpg_density**1.3
    regions = plant(rng, signal, args.dmrs)
    change = np.ones(args.bins)
    for start, end, log2_fold in regions:
        change[start:end] = 2**log2_fold

    counts = np.empty((args.bins, len(groups)), np.int32)
    for column, group in enumerate(groups):
        biology = np.exp(args.variation * smooth_noise(rng, args.bins, 3))
        efficiency, library = libraries.setdefault(column, np.exp(rng.normal(0, (0.25, 0.35))))
        captured = signal * biology * efficiency * (change if group == "case" else 1)
        counts[:, column] = rng.poisson(library * (BACKGROUND + captured))
    return counts, regions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chromosomes", type=int, default=1)
    parser.add_argument("--bins", type=int, default=500_000, help="per chromosome")
    parser.add_argument("--dmrs", type=int, default=1000, help="per chromosome; 0 is a null study")
    parser.add_argument("--replicates", type=int, nargs=2, default=(3, 3))
    parser.add_argument("--variation", type=float, default=0.3, help="biological SD, log scale")
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    groups = ["control"] * args.replicates[0] + ["case"] * args.replicates[1]
    names = [f"{group}_{i + 1}" for i, group in enumerate(groups)]
    starts = BIN * np.arange(args.bins)
    libraries: dict[int, np.ndarray] = {}
    args.out.mkdir(parents=True, exist_ok=True)
    with (
        gzip.open(args.out / "counts.tsv.gz", "wt", compresslevel=1) as table,
        (args.out / "truth.bed").open("w") as truth,
    ):
        table.write("\t".join(["chrom", "start", "end", *names]) + "\n")
        for chrom in (f"chr{n + 1}" for n in range(args.chromosomes)):
            counts, regions = chromosome(rng, args, groups, libraries)
            rows = np.column_stack([starts, starts + BIN, counts])
            np.savetxt(table, rows, fmt=chrom + "\t%d" * rows.shape[1])
            truth.writelines(
                f"{chrom}\t{BIN * s}\t{BIN * e}\t{'hyper' if fold > 0 else 'hypo'}\t{fold:.3f}\n"
                for s, e, fold in regions
            )
    sheet = [
        "sample,group",
        *(f"{name},{group}" for name, group in zip(names, groups, strict=True)),
    ]
    (args.out / "samples.csv").write_text("\n".join(sheet) + "\n")


if __name__ == "__main__":
    main()
