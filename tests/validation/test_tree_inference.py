"""Inferred trees of sparse single cells, against neighbour joining on mean absolute differences."""

import json

import numpy as np
from methloom.topology.distances import neighbour_joining

from lineage_tools import generate, installed, splits_of
from methloom.core.analysis import Job, configure

SPARSE_CELLS = "--tips", 32, "--sites", 10, 100, "--depth", 2, "--missing", 0.6


def baseline_splits(study):
    with np.errstate(invalid="ignore"):
        levels = np.array([each.calls.methylated / each.calls.depth for each in study.samples])
    tree = neighbour_joining(np.nanmean(np.abs(levels[:, None] - levels), axis=2))
    names = [
        study.samples[tip].name if tip >= 0 else f"inner{node}"
        for node, tip in enumerate(tree.tips)
    ]
    return splits_of(
        {names[node]: names[parent] for node, parent in enumerate(tree.parents) if node}
    )


def test_fewer_wrong_splits_and_honest_support(workloads, tmp_path):
    ours, theirs, supported = [], [], []
    for seed in range(201, 221):
        files = generate(workloads, tmp_path / str(seed), "--seed", seed, *SPARSE_CELLS)
        true = splits_of(
            json.loads(files.pop("tree").with_name("truth.json").read_text())["parents"]
        )
        inputs = configure("lineage", [files, {"out": "unused"}], installed()).prepare(
            Job(installed())
        )
        tree = inputs.study.tree
        found = splits_of(
            {
                tree.names[node]: tree.names[parent]
                for node, parent in enumerate(tree.parents)
                if node
            }
        )
        ours.append(len(found.keys() - true.keys()))
        theirs.append(len(baseline_splits(inputs.study).keys() - true.keys()))
        supported += [
            (inputs.support[tree.names.index(node)], split in true) for split, node in found.items()
        ]
    support, is_true = np.array(supported).T
    print(
        f"\nwrong splits of 29: {np.mean(ours):.2f} {ours}\n"
        f"neighbour joining: {np.mean(theirs):.2f} {theirs}"
    )
    for low, high in [(0, 0.7), (0.7, 0.95), (0.95, 1.1)]:
        within = is_true[(support >= low) & (support < high)]
        print(f"support from {low}: {within.sum():.0f} of {len(within)} true")
    assert sum(ours) <= sum(theirs) / 2
    assert is_true[support >= 0.95].mean() >= 0.95
