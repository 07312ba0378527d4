#!/usr/bin/env python3
"""Write capture counts of a clinical study, from methylation levels and the nuisances of tumours.

Reads follow DNA copies x methylation x CpG density, and each library has a fixed depth, so a
loss in one place adds reads everywhere else. Islands gain methylation and their shores lose it.
Needs numpy and scipy.

Output folder: counts.tsv.gz (with a CpG column), samples.csv, truth.bed (name = hyper or hypo, in
the group `case`; score = the share of cases that carry it) and levels.tsv.gz (each group's
mean level).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
from make_capture import BIN, smooth_noise
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

CHROMOSOMES = ("chr1", "chr2", "chr3", "chr4", "chrX")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    span = {"type": float, "nargs": 2, "default": (1, 1), "metavar": ("MIN", "MAX")}
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--bins", type=int, default=30_000, help="on each of five chromosomes")
    parser.add_argument("--replicates", type=int, nargs=2, default=(6, 6))
    parser.add_argument(
        "--dmrs", type=int, default=150, help="of each direction; 0 is a null study"
    )
    parser.add_argument("--change", type=float, default=0.75, help="of the level, in a carrier")
    parser.add_argument("--carriers", **span, help="share of cases with a given DMR")
    parser.add_argument("--purity", **span)
    parser.add_argument("--copy-number", action="store_true", help="recurrent gains and losses")
    parser.add_argument("--lost", type=float, default=0, help="share of the genome that loses 60%%")
    parser.add_argument("--males", type=int, nargs=2, help="in each group; adds the column `sex`")
    parser.add_argument(
        "--age", action="store_true", help="cases are older, and age methylates islands"
    )
    return parser.parse_args()


def main() -> None:
    args = arguments()
    rng, per = np.random.default_rng(args.seed), args.bins
    bins, (controls, cases) = per * len(CHROMOSOMES), args.replicates
    density, base = (
        1.1 * np.exp(0.7 * smooth_noise(rng, bins, 3)),
        expit(1.7 + smooth_noise(rng, bins, 10)),
    )
    slots = rng.permutation([s for s in range(60, bins, 100) if 50 < s % per < per - 90])
    spans = [
        slice(s, s + int(np.clip(rng.lognormal(2.25, 0.45), 5, 35))) for s in slots[: bins // 150]
    ]
    islands, shores = spans[::2], spans[1::2]
    for span in islands:
        density[span], base[span] = rng.uniform(5, 10), 0.04
    for span in shores:
        density[span], base[span] = 2.5 * density[span], 0.85
    cpgs = rng.poisson(density)
    affinity = 14 / (1 + 12 / np.maximum(gaussian_filter1d(cpgs.astype(float), 1), 1e-3) ** 1.5)
    dmrs = [(span, sign, rng.uniform(*args.carriers))
            for kind, sign in ((islands, 1), (shores, -1))
            for span in kind[: args.dmrs]]  # fmt: skip
    wave = smooth_noise(rng, bins, 600)
    lost = (wave > np.quantile(wave, 1 - args.lost)) & (np.arange(bins) % per > 0) & (base > 0.2)

    counts, levels, sheet = [], np.zeros((2, bins)), []
    for number in range(controls + cases):
        is_case = int(number >= controls)
        row = {
            "sample": f"{('control', 'case')[is_case]}_{number}",
            "group": ("control", "case")[is_case],
        }
        normal, normal_copies = base.copy(), np.full(bins, 2.0)
        if args.males:
            row["sex"] = "M" if number - is_case * controls < args.males[is_case] else "F"
            normal_copies[-per:] = 1 if row["sex"] == "M" else 2
            for span in islands if row["sex"] == "F" else ():
                normal[span] = 0.4 if span.start >= bins - per else normal[span]  # the inactive X
        if args.age:
            row["age"] = round(rng.normal((50, 66)[is_case], 9))
            for span in islands[-150:]:
                normal[span] = np.clip(0.04 + 0.006 * (row["age"] - 35), 0.02, 1)
        tumour, copies = np.where(lost, 0.4, 1) * normal, normal_copies.copy()
        for span, sign, carriers in dmrs:
            tumour[span] = (
                normal[span] + sign * args.change if rng.random() < carriers else tumour[span]
            )
        for span, count in (
            (slice(per), 4),
            (slice(per, per * 3 // 2), 1),
            (slice(per * 9 // 4, per * 23 // 10), 8),
        ):
            copies[span] = count if args.copy_number and rng.random() < 0.7 else copies[span]
        purity, biology = is_case * rng.uniform(*args.purity), 0.5 * smooth_noise(rng, bins, 3)
        tumour, normal = (
            expit(logit(np.clip(x, 0.005, 0.995)) + biology) for x in (tumour, normal)
        )
        dna = purity * copies + (1 - purity) * normal_copies
        methylated = purity * copies * tumour + (1 - purity) * normal_copies * normal
        efficiency, depth = np.exp(rng.normal(0, (0.2, 0.3)))
        mean = 0.15 * dna + efficiency * affinity * methylated * np.exp(
            0.15 * smooth_noise(rng, bins, 3)
        )
        counts.append(rng.poisson(2.2 * depth * mean / mean.mean()))
        levels[is_case] += methylated / dna / args.replicates[is_case]
        sheet.append(row)

    args.out.mkdir(parents=True, exist_ok=True)

    def write_bins(name: str, titles: list[str], columns: list[np.ndarray], style: str) -> None:
        with gzip.open(args.out / name, "wt", compresslevel=1) as out:
            out.write("\t".join(["chrom", "start", "end", *titles]) + "\n")
            for chrom, rows in zip(
                CHROMOSOMES, np.split(np.column_stack(columns), len(CHROMOSOMES)), strict=True
            ):
                starts = BIN * np.arange(per)
                np.savetxt(
                    out,
                    np.c_[starts, starts + BIN, rows],
                    f"{chrom}\t%d\t%d" + f"\t{style}" * len(titles),
                )

    write_bins("counts.tsv.gz", ["CpG", *(row["sample"] for row in sheet)], [cpgs, *counts], "%d")
    write_bins("levels.tsv.gz", ["control", "case"], list(levels), "%.3f")
    lines = [sheet[0].keys(), *(map(str, row.values()) for row in sheet)]
    (args.out / "samples.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    runs = np.flatnonzero(np.diff(np.r_[0, lost, 0])).reshape(-1, 2)
    (args.out / "truth.bed").write_text("".join(
        f"{CHROMOSOMES[span.start // per]}\t{span.start % per * BIN}"
        f"\t{((span.stop - 1) % per + 1) * BIN}"
        f"\t{'hyper' if sign > 0 else 'hypo'}\t{carriers:.2f}\n"
        for span, sign, carriers in sorted(
            [*dmrs, *((slice(*run), -1, 1) for run in runs)],
            key=lambda d: d[0].start,
        )
    ))  # fmt: skip


if __name__ == "__main__":
    main()
