#!/usr/bin/env python3
"""Write bulk methylomes on a cell-type tree, with continuous levels and no three-state model.

Each CpG keeps its own level and drifts a little, and a few regions switch. A replicate has its
own noise, some of it shared by a whole region. Neighbouring CpGs share reads. The branch to CD8
has no change at all, and the branch to Eryth loses a tenth of all methylation.
Needs numpy and scipy.

Output folder: tree.nwk, islands.bed, samples.csv, one Bismark coverage file per sample, truth.json
and levels.tsv (island, node, the true mean level). With --purity, every sample below the root is
mixed with the root's cells, and purity.csv is the sheet with a `purity` column.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
from make_lineage import HAEMATOPOIESIS, newick
from scipy.optimize import brentq
from scipy.special import expit

READ = 4  # CpGs on a read
STILL, FADING, FADE = "CD8", "Eryth", 0.9
KINDS, SHARES = (-4.0, 0.0, 2.0), (0.55, 0.15, 0.3)  # logit levels of regions


def switched(logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    now = expit(logits).mean()
    room = max(now, 1 - now) - 0.03
    goal = now + rng.uniform(0.2, min(room, 0.7)) * (1 if now < 0.5 else -1)
    return logits + brentq(lambda shift: expit(logits + shift).mean() - goal, -30, 30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--islands", type=int, default=400)
    parser.add_argument("--depth", type=float, default=20)
    parser.add_argument("--replicates", type=int, default=2)
    parser.add_argument("--switches", type=float, default=0.02, help="per region and branch")
    parser.add_argument("--purity", type=float, nargs=2, metavar=("MIN", "MAX"))
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    sizes = READ * rng.integers(1, 13, args.islands)
    offsets, region = np.r_[0, sizes.cumsum()], np.repeat(np.arange(args.islands), sizes)
    positions = 1001 + 12 * np.arange(region.size) + 5000 * region
    centres = rng.choice(KINDS, args.islands, p=SHARES) + rng.normal(0, 0.6, args.islands)
    logits = {"HSC": centres[region] + rng.normal(0, 0.8, region.size)}
    drift = {node: 0 if node == STILL else rng.uniform(0.01, 0.15) for node in HAEMATOPOIESIS}
    for node, parent in HAEMATOPOIESIS.items():
        jumps = rng.normal(0, 2, region.size) * (rng.random(region.size) < drift[node])
        logits[node] = logits[parent] + jumps
        for island in np.flatnonzero(rng.random(args.islands) < args.switches * (node != STILL)):
            span = slice(offsets[island], offsets[island + 1])
            logits[node][span] = switched(logits[node][span], rng)

    def level_at(node: str, noise: np.ndarray | float = 0) -> np.ndarray:
        return expit(logits[node] + noise) * (FADE if node == FADING else 1)

    args.out.mkdir(parents=True, exist_ok=True)
    reach, sheet = rng.lognormal(-0.25, 0.7, region.size // READ), []
    for node in logits:
        for name in (f"{node}_{number + 1}" for number in range(args.replicates)):
            noise = rng.normal(0, 0.25, args.islands)[region] + rng.normal(0, 0.2, region.size)
            purity = rng.uniform(*args.purity) if args.purity and node != "HSC" else 1
            level = purity * level_at(node, noise) + (1 - purity) * level_at("HSC", noise)
            level += (1 - level) * rng.uniform(0.002, 0.02)  # failed conversion
            reads = rng.poisson(
                args.depth * rng.lognormal(0, 0.4) * reach * (rng.random(reach.size) > 0.15)
            )
            sites = np.repeat(np.arange(reach.size), reads)[:, None] * READ + np.arange(READ)
            draws = np.where(
                rng.random(sites.shape) < 0.7, rng.random((len(sites), 1)), rng.random(sites.shape)
            )
            methylated = np.bincount(
                sites.ravel(), (draws < level[sites]).ravel(), region.size
            ).astype(int)
            rows = zip(
                positions.tolist(),
                methylated.tolist(),
                np.repeat(reads, READ).tolist(),
                strict=True,
            )
            with gzip.open(args.out / f"{name}.cov.gz", "wt", compresslevel=1) as out:
                out.write(
                    "".join(
                        f"chr1\t{p}\t{p}\t{100 * m / n:.6g}\t{m}\t{n - m}\n"
                        for p, m, n in rows
                        if n
                    )
                )
            sheet.append((f"{name},{node},{name}.cov.gz", f"{purity:.2f}"))

    def write(name: str, lines) -> None:
        (args.out / name).write_text("".join(f"{line}\n" for line in lines))

    write("tree.nwk", [newick("HSC", HAEMATOPOIESIS) + ";"])
    ends = zip(positions[offsets[:-1]] - 1, positions[offsets[1:] - 1] + 1, strict=True)
    write("islands.bed", (f"chr1\t{s}\t{e}\tisland{i}" for i, (s, e) in enumerate(ends)))
    write("samples.csv", ["sample,node,file", *(row for row, _ in sheet)])
    if args.purity:
        write("purity.csv", ["sample,node,file,purity", *map(",".join, sheet)])
    means = {node: np.bincount(region, level_at(node)) / sizes for node in logits}
    levels = (f"island{i}\t{node}\t{x:.4f}" for node in means for i, x in enumerate(means[node]))
    write("levels.tsv", ["island\tnode\tlevel", *levels])
    write("truth.json", [json.dumps({"parents": HAEMATOPOIESIS, "drift": drift}, indent=1)])


if __name__ == "__main__":
    main()
