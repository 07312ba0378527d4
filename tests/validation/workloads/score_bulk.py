#!/usr/bin/env python3
"""Score a lineage run on make_bulk.py's data. Usage: score_bulk.py STUDY RESULTS

A call (q <= 0.05) is true if the region's level moved by 0.1 or more in its direction. Recall is
of moves of 0.2 or more. The baseline takes the reads as they are: each node's pooled level, and a
call wherever that moves by 0.2 over the CpGs covered at both ends. Needs numpy and scipy.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr


def table(path: Path, delimiter: str = "\t") -> list[dict[str, str]]:
    with path.open() as lines:
        return list(csv.DictReader(lines, delimiter=delimiter))


def pooled(study: Path) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """By node, (methylated, depth) at each CpG; and each CpG's region."""
    rows = [
        (r["node"], np.loadtxt(study / r["file"], usecols=(1, 4, 5)))
        for r in table(study / "samples.csv", ",")
    ]
    sites = np.unique(np.concatenate([calls[:, 0] for _, calls in rows]))
    reads: dict[str, np.ndarray] = {}
    for node, calls in rows:
        place = np.searchsorted(sites, calls[:, 0])
        reads.setdefault(node, np.zeros((2, sites.size)))[:, place] += (
            calls[:, 1],
            calls[:, 1:].sum(1),
        )
    return reads, np.searchsorted(np.loadtxt(study / "islands.bed", usecols=1), sites) - 1


def score(study: Path, results: Path) -> dict[str, float]:
    truth = json.loads((study / "truth.json").read_text())
    true = {(r["island"], r["node"]): float(r["level"]) for r in table(study / "levels.tsv")}
    parents = truth["parents"]
    moves = {(i, n): x - true[i, parents[n]] for (i, n), x in true.items() if n in parents}
    reads, region = pooled(study)

    def means(node: str, used: np.ndarray) -> dict[str, float]:
        methylated, depth = reads[node][:, used]
        weight = depth / (depth + 5)
        sums, weights = (
            np.bincount(region[used], x) for x in (weight * methylated / depth, weight)
        )
        return {f"island{i}": sums[i] / weights[i] for i in np.flatnonzero(weights)}

    def judged(calls: dict[tuple[str, str], float]) -> tuple[int, float, float]:
        right = {key for key, sign in calls.items() if moves[key] * sign >= 0.1}
        large = {key for key, move in moves.items() if abs(move) >= 0.2}
        false_share = 1 - len(right) / len(calls) if calls else 0
        return len(calls), round(false_share, 3), round(len(right & large) / max(len(large), 1), 3)

    raw = {(i, n): x for n in reads for i, x in means(n, reads[n][1] > 0).items()}
    plain = {}
    for node, parent in parents.items():
        both = (reads[node][1] > 0) & (reads[parent][1] > 0)
        before, after = means(parent, both), means(node, both)
        plain |= {
            (i, node): np.sign(x - before[i]) for i, x in after.items() if abs(x - before[i]) >= 0.2
        }
    events = [r for r in table(results / "events.tsv") if float(r["q_value"]) <= 0.05]
    calls = {(r["island"], r["node"]): 1 if r["direction"] == "hyper" else -1 for r in events}
    fitted = {
        (r["island"], r["node"]): float(r["methylation"])
        for r in table(results / "island_methylation.tsv")
    }
    errors = [
        np.sqrt(np.mean([(each[key] - true[key]) ** 2 for key in raw])) for each in (fitted, raw)
    ]
    changes = {r["node"]: float(r["changes"]) for r in table(results / "branches.tsv")}
    return {
        **dict(zip(("calls", "false_share", "recall"), judged(calls), strict=True)),
        **dict(
            zip(
                ("baseline_calls", "baseline_false_share", "baseline_recall"),
                judged(plain),
                strict=True,
            )
        ),
        "level_error": round(errors[0], 4),
        "baseline_level_error": round(errors[1], 4),
        "drift_rank_correlation": round(
            spearmanr([changes[n] for n in parents], [truth["drift"][n] for n in parents])[0], 2
        ),
        "still_branch_over_median": round(changes["CD8"] / np.median(list(changes.values())), 2),
    }


if __name__ == "__main__":
    print(json.dumps(score(Path(sys.argv[1]), Path(sys.argv[2]))))
