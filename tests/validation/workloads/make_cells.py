#!/usr/bin/env python3
"""Write sparse single-cell methylomes with a known division tree, from no model of methloom's.

Each CpG has two alleles, which flip at the CpG's own rate in each division. Most CpGs are
stable. Cells differ in coverage and in conversion, a read covers several neighbouring CpGs of
one allele, and cell types, which cut across the tree, set blocks of CpGs. Needs numpy.

Output folder: samples.csv (sample, file), typed.csv (the same with cell_type), one Bismark
coverage file per cell, truth.nwk (lengths in divisions) and truth.csv (sample, clone).
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

BLOCK = 20  # CpGs that share a kind: methylated, island or intermediate
READ = 4  # CpGs on a read
LEVELS, SHARES, SPEEDS = (0.93, 0.02, 0.5), (0.7, 0.1, 0.2), (1.0, 0.3, 3.0)


def grow(
    founders: int, cells: int, rng: np.random.Generator
) -> tuple[list[int], list[int], list[int]]:
    """Parents, divisions on each branch, and each node's clone (-1 above the founders)."""
    parents, divisions, leaves = [-1], [0], [0]

    def split(leaf: int, mean: float) -> None:
        leaves.remove(leaf)
        for _ in range(2):
            leaves.append(len(parents))
            parents.append(leaf)
            divisions.append(1 + rng.poisson(mean))

    while len(leaves) < founders:
        split(leaves[rng.integers(len(leaves))], 1)
    clones = [leaves.index(node) if node in leaves else -1 for node in range(len(parents))]
    for leaf in leaves:
        divisions[leaf] += 6
    while len(leaves) < cells:
        leaf = leaves[rng.integers(len(leaves))]
        split(leaf, 1)
        clones += [clones[leaf]] * 2
    return parents, divisions, clones


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cells", type=int, default=128)
    parser.add_argument("--clones", type=int, default=16)
    parser.add_argument("--cpgs", type=int, default=1_000_000)
    parser.add_argument("--rate", type=float, default=0.02, help="redraws per allele and division")
    parser.add_argument("--coverage", type=float, default=0.1, help="median share of CpGs read")
    parser.add_argument("--types", type=int, default=1)
    parser.add_argument("--typed-share", type=float, default=0.05, help="of blocks")
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    blocks = args.cpgs // BLOCK
    cpgs = blocks * BLOCK
    kind = np.repeat(rng.choice(3, blocks, p=SHARES), BLOCK)
    level = np.take(LEVELS, kind)
    rate = args.rate * np.take(SPEEDS, kind) * rng.gamma(1, 1, cpgs)
    gaps = np.where(kind == 1, rng.integers(2, 20, cpgs), rng.integers(2, 200, cpgs))
    positions = 1000 + np.cumsum(gaps)
    marked = np.repeat(rng.random(blocks) < args.typed_share * (args.types > 1), BLOCK)
    profiles = np.repeat(rng.choice([0.05, 0.95], (args.types, blocks)), BLOCK, axis=1)

    parents, divisions, clones = grow(args.clones, args.cells, rng)
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[1:], start=1):
        children[parent].append(node)
    names = iter(f"cell{number:05}" for number in rng.permutation(args.cells))
    (args.out / "cells").mkdir(parents=True, exist_ok=True)
    rows = []

    def sequence(alleles: np.ndarray, clone: int) -> str:
        name, cell_type = next(names), rng.integers(args.types)
        share = min(args.coverage * rng.lognormal(0, 0.5), 1)
        starts = rng.integers(cpgs - READ, size=int(share * cpgs / READ))
        sites = (starts[:, None] + np.arange(READ)).ravel()
        calls = alleles[np.repeat(rng.integers(2, size=len(starts)), READ), sites]
        calls = np.where(marked[sites], rng.random(sites.size) < profiles[cell_type, sites], calls)
        wrong = np.where(calls, rng.uniform(0.005, 0.04), rng.uniform(0.002, 0.02))
        calls ^= rng.random(sites.size) < wrong
        seen, place, depth = np.unique(sites, return_inverse=True, return_counts=True)
        methylated = np.bincount(place, calls).astype(int)
        with gzip.open(args.out / "cells" / f"{name}.cov.gz", "wt", compresslevel=1) as out:
            out.write("".join(
                f"chr1\t{p}\t{p}\t{100 * m / n:.6g}\t{m}\t{n - m}\n"
                for p, m, n in zip(
                    positions[seen].tolist(), methylated.tolist(), depth.tolist(), strict=True
                )
            ))  # fmt: skip
        rows.append((name, f"cells/{name}.cov.gz", f"type{cell_type}", f"clone{clone}"))
        return name

    def descend(node: int, alleles: np.ndarray) -> str:
        redrawn = rng.random((2, cpgs), np.float32) < -np.expm1(-rate * divisions[node])
        alleles = alleles.copy()
        alleles[redrawn] = rng.random(redrawn.sum()) < level[redrawn.nonzero()[1]]
        below = [descend(child, alleles) for child in children[node]]
        label = f"({','.join(below)})" if below else sequence(alleles, clones[node])
        return f"{label}:{divisions[node]}"

    (args.out / "truth.nwk").write_text(descend(0, rng.random((2, cpgs)) < level) + ";\n")
    header = ("sample", "file", "cell_type", "clone")
    for name, columns in {"samples": (0, 1), "typed": (0, 1, 2), "truth": (0, 3)}.items():
        lines = (",".join(row[c] for c in columns) + "\n" for row in [header, *sorted(rows)])
        (args.out / f"{name}.csv").write_text("".join(lines))


if __name__ == "__main__":
    main()
