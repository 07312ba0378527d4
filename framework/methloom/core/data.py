"""The plain values that travel from readers to lineage models.

All samples of a study share one list of CpGs, the *sites*, ordered by island and then position.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

STATES = ("unmethylated", "partial", "methylated")
MISSING_STATE = -1


@dataclass(frozen=True)
class Tree:
    """A rooted tree in preorder: node 0 is the root, and each subtree is a run of nodes.

    A branch goes by the index and name of its child node. Names are unique and never empty.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """Each node's parent; -1 for the root."""
    lengths: tuple[float | None, ...] | None = field(default=None, compare=False)
    """As a tree file or a tree builder gave them. Lineage models do not use them."""

    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], start=1):
            children[parent].append(node)
        return children

    @cached_property
    def neighbours(self) -> tuple[tuple[int, ...], ...]:
        """Each node's children, and then its parent."""
        pairs = zip(self.children(), self.parents, strict=True)
        return tuple((*children, *[parent] * (parent >= 0)) for children, parent in pairs)

    def nearest(self, start: int, wanted: Collection[int], avoided: int = -1) -> list[int]:
        """Those of the wanted nodes that are fewest branches away, not going by `avoided`."""
        ring, seen = [start], {start, avoided}
        while ring and not any(node in wanted for node in ring):
            ring = [other for node in ring for other in self.neighbours[node] if other not in seen]
            seen.update(ring)
        return [node for node in ring if node in wanted]


@dataclass(frozen=True)
class Locus:
    """A stretch of a chromosome, 0-based and half-open."""

    chrom: str
    start: int
    end: int


@dataclass(frozen=True)
class Islands:
    """Islands with unique names and at least one site each."""

    names: tuple[str, ...]
    offsets: NDArray[np.int64]
    """(islands + 1,): island i holds the sites from offsets[i] up to offsets[i + 1]."""
    loci: tuple[Locus, ...] | None = None
    """None when the input has no coordinates."""
    positions: NDArray[np.int64] | None = None
    """(sites,): each C's 0-based coordinate or, if the input has none, its place in the file."""

    def subset(self, kept: NDArray[np.bool_]) -> tuple[Islands, NDArray[np.bool_]]:
        """Some of the islands, and which sites those hold."""
        sizes = np.diff(self.offsets)
        names, sites = tuple(compress(self.names, kept)), np.repeat(kept, sizes)
        loci = self.loci and tuple(compress(self.loci, kept))
        positions = None if self.positions is None else self.positions[sites]
        return Islands(names, np.append(0, sizes[kept].cumsum()), loci, positions), sites


@dataclass(frozen=True)
class ReadCounts:
    """One sample's reads at each site, both (sites,). Depth 0 is a missing site."""

    methylated: NDArray[np.uint32]
    depth: NDArray[np.uint32]


@dataclass(frozen=True)
class Levels:
    """One sample's share of methylation at each site, (sites,), with no depth. NaN is missing."""

    levels: NDArray[np.float32]


@dataclass(frozen=True)
class CalledStates:
    """One sample's states, (sites,): an index into `STATES`, or `MISSING_STATE`."""

    states: NDArray[np.int8]

    def likelihoods(self) -> NDArray[np.float32]:
        """(sites, 3): 1 for the called state, and for all three where the call is missing."""
        return np.vstack([np.eye(3), np.ones(3)]).astype(np.float32)[self.states]


@dataclass(frozen=True)
class Sample:
    """Samples on one node are replicates."""

    name: str
    node: int
    calls: ReadCounts | Levels | CalledStates
    time: float | None = None
    purity: float = 1.0
    """The share of its cells that are its node's. The rest are the study's contaminant."""
    sex: str | None = None


@dataclass(frozen=True)
class Study:
    """Everything that the input files say. Samples are sorted by name."""

    tree: Tree
    islands: Islands
    samples: tuple[Sample, ...]
    tree_is_known: bool = True
    """If not, `tree` is a star whose tips are the sampled nodes."""
    contaminant: tuple[str, ...] = ()
    """The pure samples that show what the impure ones are mixed with."""

    def subset(self, kept: NDArray[np.bool_]) -> Study:
        """With only some of the islands."""
        islands, sites = self.islands.subset(kept)
        samples = []
        for each in self.samples:
            arrays = {name: array[sites] for name, array in vars(each.calls).items()}
            samples.append(replace(each, calls=replace(each.calls, **arrays)))
        return replace(self, islands=islands, samples=tuple(samples))
