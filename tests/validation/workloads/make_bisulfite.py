#!/usr/bin/env python3
"""Write per-CpG bisulfite counts of two groups with planted DMRs.

CpGs cluster in islands. Samples differ in depth and conversion, and their biological variation
is partly shared by neighbouring CpGs and differs from place to place. DMRs have sloping edges.
Needs numpy and scipy.

Output folder: samples.csv, one Bismark coverage file per sample, and truth.bed (name = hyper or
hypo, in the group `case`; score = the change of level at the centre).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit


def smooth_noise(rng: np.random.Generator, size: int, width: float) -> np.ndarray:
    noise = gaussian_filter1d(rng.normal(size=size), width)
    return noise / noise.std()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cpgs", type=int, default=200_000)
    parser.add_argument("--dmrs", type=int, default=400, help="0 is a null study")
    parser.add_argument("--replicates", type=int, nargs=2, default=(3, 3))
    parser.add_argument("--depth", type=float, default=12)
    parser.add_argument("--variation", type=float, default=0.4, help="biological SD, logit scale")
    args = parser.parse_args()

    rng, size = np.random.default_rng(args.seed), args.cpgs
    island = expit(6 * (smooth_noise(rng, size, 25) - 1.1))
    positions = 1000 + np.cumsum(2 + rng.exponential(10 + 110 * (1 - island)).astype(int))
    control = expit(
        1.7 - 5.2 * island + 0.7 * smooth_noise(rng, size, 8) + rng.normal(0, 0.5, size)
    )
    spread = args.variation * np.exp(0.4 * smooth_noise(rng, size, 30))

    case, truth = control.copy(), []
    for start in np.sort(rng.choice(np.arange(100, size - 200, 200), args.dmrs, replace=False)):
        span = slice(start, start + int(np.clip(rng.lognormal(2.9, 0.6), 6, 120)))
        change = rng.uniform(0.1, 0.45) * (1 if control[span].mean() < 0.5 else -1)
        edge = (1 - np.abs(np.linspace(-0.9, 0.9, span.stop - start)) ** 3) ** 1.5
        case[span] = np.clip(control[span] + change * edge, 0.01, 0.99)
        where = f"chr1\t{positions[start] - 1}\t{positions[span.stop - 1] + 1}"
        truth.append(f"{where}\t{'hyper' if change > 0 else 'hypo'}\t{change:.3f}\n")

    args.out.mkdir(parents=True, exist_ok=True)
    (args.out / "truth.bed").write_text("".join(truth))
    sheet, reach = ["sample,group,file\n"], np.exp(0.3 * smooth_noise(rng, size, 4))
    groups = ["control"] * args.replicates[0] + ["case"] * args.replicates[1]
    for number, group in enumerate(groups, start=1):
        biology = spread * (0.85 * smooth_noise(rng, size, 6) + rng.normal(0, 0.5, size))
        level = expit(logit(case if group == "case" else control) + biology)
        level += (1 - level) * rng.uniform(0.002, 0.02)  # failed conversion
        library = args.depth * rng.lognormal(0, 0.3) * np.exp(0.25 * smooth_noise(rng, size, 2))
        depth = rng.poisson(library * reach)
        rows = zip(
            positions.tolist(), rng.binomial(depth, level).tolist(), depth.tolist(), strict=True
        )
        name = f"{group}_{number}"
        with gzip.open(args.out / f"{name}.cov.gz", "wt", compresslevel=1) as out:
            out.write(
                "".join(
                    f"chr1\t{p}\t{p}\t{100 * m / n:.6g}\t{m}\t{n - m}\n" for p, m, n in rows if n
                )
            )
        sheet.append(f"{name},{group},{name}.cov.gz\n")
    (args.out / "samples.csv").write_text("".join(sheet))


if __name__ == "__main__":
    main()
