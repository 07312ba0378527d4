"""Conformance tests for tree builders."""

from dataclasses import replace

import numpy as np

from methloom.core.analysis import Job
from methloom.core.trees import Methylome, Methylomes, TreeBuilder
from methloom.testing.base import PluginTests
from methloom.trees.inference import InferredTree, infer_tree
from methloom.trees.shaping import sums_below

SITES, DIVISIONS, FLIPS, COVERED, DEPTH = 4000, 3, 0.05, 0.7, 8


class TreeBuilderTests(PluginTests[TreeBuilder]):
    """For a tree builder. It gets eight cells, each named by its path through three divisions."""

    interface = TreeBuilder

    def study(self) -> Methylomes:
        rng = np.random.default_rng(1)
        cells = {"c": rng.random(SITES) < 0.5}
        for _ in range(DIVISIONS):
            cells = {
                name + side: states ^ (rng.random(SITES) < FLIPS)
                for name, states in cells.items()
                for side in "01"
            }
        samples = []
        for name in rng.permutation(list(cells)).tolist():
            sites = np.flatnonzero(rng.random(SITES) < COVERED).astype(np.uint32)
            depth = 1 + rng.poisson(DEPTH, len(sites))
            methylated = rng.binomial(depth, np.where(cells[name][sites], 0.98, 0.02))
            samples.append(Methylome(name, sites, methylated.astype("u1"), depth.astype("u1")))
        return Methylomes(samples, SITES, np.full(SITES, 100, np.uint16))

    def inferred(self, study: Methylomes, threads: int = 1) -> InferredTree:
        return infer_tree(self.plugin(), study, (), 1, Job(self.registry(), threads=threads))

    def check_is_true(self, found: InferredTree) -> None:
        paths = [name[1:] if name.startswith("c") else "" for name in found.tree.names]
        bits = [1 << int(path, 2) if path else 0 for path in paths]
        sides = {min(side, 255 - side) for side in sums_below(found.tree, bits).tolist()}
        assert sides >= {0b11, 0b1100, 0b110000, 0b111111, 0b1111}, "a plain split is missing"

    def test_finds_a_plain_tree_in_reads(self) -> None:
        self.check_is_true(self.inferred(self.study()))

    def test_finds_it_in_levels_without_depths_or_positions(self) -> None:
        samples = [replace(x, methylated=x.levels(), depth=None) for x in self.study().samples]
        self.check_is_true(self.inferred(Methylomes(samples, SITES)))

    def test_sisters_are_most_similar(self) -> None:
        names = [sample.name for sample in self.study().samples]
        similarities = self.inferred(self.study()).built.similarities.copy()
        np.testing.assert_allclose(similarities, similarities.T, atol=1e-4)
        np.fill_diagonal(similarities, -np.inf)
        assert [names[at][:-1] for at in similarities.argmax(axis=1)] == [x[:-1] for x in names]

    def test_noise_gets_no_support(self) -> None:
        rng, study = np.random.default_rng(2), self.study()
        samples = [
            replace(each, methylated=rng.random(len(each.sites), np.float32), depth=None)
            for each in study.samples
        ]
        support = self.inferred(replace(study, samples=samples)).support
        assert np.count_nonzero(support >= 0.95) == 0

    def test_one_seed_gives_one_result_and_leaves_the_study_alone(self) -> None:
        study = self.study()
        first, second = self.inferred(study), self.inferred(study, threads=3)
        assert (first.tree, first.tree.lengths) == (second.tree, second.tree.lengths)
        np.testing.assert_array_equal(first.support, second.support)
        np.testing.assert_array_equal(study.dense(), self.study().dense())
