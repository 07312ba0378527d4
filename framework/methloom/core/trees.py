"""The tree builder interface: from samples' methylation to the tree that relates them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import Tree
from methloom.core.settings import Plugin


@dataclass(frozen=True)
class Methylome:
    """One sample, at the sites that it covers. Arrays are (covered,), of any numeric type."""

    name: str
    sites: NDArray[np.uint32]
    """Indices into the study's sites, in rising order."""
    methylated: NDArray[Any]
    """Reads; or the level itself, if there is no depth."""
    depth: NDArray[Any] | None = None
    cell_type: str = ""

    def levels(self, part: slice = slice(None)) -> NDArray[np.float32]:
        """The share that is methylated, from 0 to 1."""
        depth = 1 if self.depth is None else self.depth[part]
        return np.asarray(np.divide(self.methylated[part], depth, dtype=np.float32))


@dataclass(frozen=True)
class Methylomes:
    """A study. A site is a CpG, a probe or a region."""

    samples: Sequence[Methylome]
    site_count: int
    gaps: NDArray[np.uint16] | None = None
    """(sites,): bases since the site before, at most 65,535. None if the sites have no order."""

    def subset(self, kept: NDArray[np.bool_]) -> Methylomes:
        return replace(self, samples=list(compress(self.samples, kept)))

    def dense(self) -> NDArray[np.float32]:
        """(samples, sites): the levels, with NaN where a site is not covered."""
        levels = np.full((len(self.samples), self.site_count), np.nan, np.float32)
        for row, sample in zip(levels, self.samples, strict=True):
            row[sample.sites] = sample.levels()
        return levels


@dataclass(frozen=True)
class BuiltTree:
    """Each tree has lengths, and the samples' names on its tips. Its root means nothing."""

    tree: Tree
    similarities: NDArray[np.float32]
    """(samples, samples): higher for closer relatives."""
    replicates: Sequence[Tree] = ()
    """The trees of resampled sites. They give the support of splits and of clones."""
    support: NDArray[np.float64] | None = None
    """By node of `tree`, from a builder that has a better measure than its replicates."""
    clone_tree: Tree | None = None
    """From a builder whose `tree` is made in another way than the replicates: one made as they
    are, in which the clones are called."""


class TreeBuilder(Plugin):
    """A method that infers how samples are related."""

    kind = "tree builder"

    @abstractmethod
    def build(self, methylomes: Methylomes, seed: int, job: Job) -> BuiltTree:
        """There are at least three samples, and those too poor to place are gone."""
