"""The plain values that travel from readers to lineage models.

All samples of a study share one list of CpGs, the *sites*, ordered by island and then position.
"""

from dataclasses import dataclass, field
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
    """As a tree file gave them. Inference does not use them."""

    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], start=1):
            children[parent].append(node)
        return children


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

    def subset(self, kept: NDArray[np.bool_]) -> tuple["Islands", NDArray[np.bool_]]:
        """Some of the islands, and which sites those hold."""
        sizes = np.diff(self.offsets)
        names = tuple(compress(self.names, kept))
        return Islands(names, np.append(0, sizes[kept].cumsum())), np.repeat(kept, sizes)


@dataclass(frozen=True)
class ReadCounts:
    """One sample's reads at each site, both (sites,). Depth 0 is a missing site."""

    methylated: NDArray[np.uint32]
    depth: NDArray[np.uint32]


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
    calls: ReadCounts | CalledStates
    time: float | None = None


@dataclass(frozen=True)
class Study:
    """Everything that the input files say. Samples are sorted by name."""

    tree: Tree
    islands: Islands
    samples: tuple[Sample, ...]
    tree_is_known: bool = True
    """If not, `tree` is a star whose tips are the sampled nodes."""
