#!/usr/bin/env python3
"""Write an IWE-SSE data set with known truth, as the files that a user would bring.

The process is played forward one interval and one event at a time, so this shares no
algebra with an inference engine and can serve as an independent check of one.
Needs numpy and scipy.

Output folder: tree.nwk, islands.bed, samples.csv, one Bismark coverage file per node,
states/CPG_ISLANDS_<node>.txt (the true states, in IWEinference's format), truth.json
and events.tsv.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
from scipy import stats

HAEMATOPOIESIS = {
    "MPP1": "HSC", "MPP2": "MPP1", "CLP": "MPP2", "CD4": "CLP", "CD8": "CLP", "B_cell": "CLP",
    "CMP": "MPP2", "MEP": "CMP", "Eryth": "MEP", "GMP": "CMP", "Granu": "GMP", "Mono": "GMP",
}  # fmt: skip
LEVEL_BETA = np.array([[0.6, 30.0], [6.0, 7.0], [25.0, 1.5]])  # methylation level per state
CPG_SPACING = 12


def random_tree(tips: int, rng: np.random.Generator) -> dict[str, str]:
    """Child -> parent of a pure-birth tree, parents first."""
    parents: dict[str, str] = {}
    leaves = ["n0"]
    while len(leaves) < tips:
        parent = leaves.pop(rng.integers(len(leaves)))
        for _ in range(2):
            child = f"n{len(parents) + 1}"
            parents[child] = parent
            leaves.append(child)
    return parents


def newick(node: str, parents: dict[str, str]) -> str:
    children = [newick(child, parents) for child, parent in parents.items() if parent == node]
    return f"({','.join(children)}){node}" if children else node


def gamma_rates(shape: float) -> np.ndarray:
    """Means of the three equally likely categories of a gamma with mean 1."""
    cuts = stats.gamma.ppf([0, 1 / 3, 2 / 3, 1], shape)
    return 3 * np.diff(stats.gamma.cdf(cuts, shape + 1))


def drift(states, rates, pi, time, rng):
    hit = rng.poisson(rates * time) > 0
    states[hit] = rng.choice(3, hit.sum(), p=pi)


def island_wide_event(states, pi, new_pi, rng):
    gain = np.maximum(new_pi - pi, 0)
    moves = rng.random(states.size) > (new_pi / pi)[states]
    states[moves] = rng.choice(3, moves.sum(), p=gain / gain.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--islands", type=int, default=100)
    parser.add_argument("--sites", type=int, nargs=2, default=(10, 400), metavar=("MIN", "MAX"))
    parser.add_argument("--iwe-rate", type=float, default=0.3)
    parser.add_argument("--shape", type=float, default=3.0)
    parser.add_argument("--invariant", type=float, default=0.2)
    parser.add_argument("--depth", type=float, default=30, help="mean reads per CpG")
    parser.add_argument("--missing", type=float, default=0, help="share of CpGs with no read")
    parser.add_argument("--tips", type=int, help="a random tree of which only tips are sampled")
    args = parser.parse_args()

    rng = np.random.default_rng(args.seed)
    parents = random_tree(args.tips, rng) if args.tips else HAEMATOPOIESIS
    root = next(iter(parents.values()))
    lengths = {node: float(np.exp(rng.normal(-2, 0.7))) for node in parents}
    class_rates = np.r_[0, gamma_rates(args.shape)]
    class_weights = np.r_[args.invariant, np.full(3, (1 - args.invariant) / 3)]
    sizes = rng.integers(args.sites[0], args.sites[1] + 1, args.islands)

    states = {node: [] for node in [root, *parents]}
    events = []
    for island, size in enumerate(sizes):
        rates = rng.choice(class_rates, size, p=class_weights)
        pi_at = {root: rng.dirichlet(np.ones(3))}
        states[root].append(rng.choice(3, size, p=pi_at[root]))
        for node, parent in parents.items():
            current, pi, now = states[parent][island].copy(), pi_at[parent], 0.0
            count = rng.poisson(args.iwe_rate * lengths[node])
            for time in np.sort(rng.uniform(0, lengths[node], count)):
                drift(current, rates, pi, time - now, rng)
                new_pi = rng.dirichlet(np.ones(3))
                island_wide_event(current, pi, new_pi, rng)
                events.append((f"island{island}", node, np.abs(new_pi - pi).sum() / 2))
                pi, now = new_pi, time
            drift(current, rates, pi, lengths[node] - now, rng)
            pi_at[node] = pi
            states[node].append(current)

    (args.out / "states").mkdir(parents=True, exist_ok=True)
    starts = 1000 + np.r_[0, np.cumsum(sizes * CPG_SPACING + 5000)[:-1]]
    positions = np.concatenate(
        [s + 1 + CPG_SPACING * np.arange(n) for s, n in zip(starts, sizes, strict=True)]
    )
    sampled = [n for n in states if not (args.tips and n in parents.values())]
    for node in sampled:
        rows = ("".join(map(str, island.tolist())) for island in states[node])
        (args.out / "states" / f"CPG_ISLANDS_{node}.txt").write_text("\n".join(rows) + "\n")
        level = rng.beta(*LEVEL_BETA[np.concatenate(states[node])].T)
        depth = rng.negative_binomial(4, 4 / (4 + args.depth), level.size)
        depth[rng.random(level.size) < args.missing] = 0
        methylated = rng.binomial(depth, level)
        with gzip.open(args.out / f"{node}.bismark.cov.gz", "wt", compresslevel=1) as out:
            out.writelines(
                f"chr1\t{p}\t{p}\t{100 * m / n:.6g}\t{m}\t{n - m}\n"
                for p, m, n in zip(
                    positions.tolist(), methylated.tolist(), depth.tolist(), strict=True
                )
                if n
            )

    def write(name: str, lines) -> None:
        (args.out / name).write_text("".join(f"{line}\n" for line in lines))

    write("tree.nwk", [newick(root, parents) + ";"])
    ends = starts + sizes * CPG_SPACING
    write(
        "islands.bed",
        (f"chr1\t{s}\t{e}\tisland{i}" for i, (s, e) in enumerate(zip(starts, ends, strict=True))),
    )
    write("samples.csv", ["sample,file", *(f"{n},{n}.bismark.cov.gz" for n in sampled)])
    write("events.tsv", ["island\tnode\tsize", *(f"{i}\t{n}\t{d:.4f}" for i, n, d in events)])
    truth = {
        "parents": parents,
        "branch_lengths": lengths,
        "iwe_rate": args.iwe_rate,
        "shape": args.shape,
        "invariant": args.invariant,
    }
    write("truth.json", [json.dumps(truth, indent=1)])


if __name__ == "__main__":
    main()
