"""The `simulate lineage` analysis."""

from pathlib import Path
from typing import Literal

import numpy as np

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.data import STATES, Tree
from methloom.core.errors import InputError
from methloom.core.lineage import Floats, Model, SiteProcess
from methloom.core.priors import Beta, LogNormal, Prior
from methloom.core.settings import setting
from methloom.storage.outputs import result_folder

# The murine haematopoietic tree of Bock et al. (2012).
BLOOD = Tree(
    ("HSC", "MPP1", "MPP2", "CLP", "CD4", "CD8", "B_cell",
     "CMP", "MEP", "Eryth", "GMP", "Gran", "Mono"),
    (-1, 0, 1, 2, 3, 3, 3, 2, 7, 8, 7, 10, 10),
)  # fmt: skip
MOST_STATES = 2_000_000_000


class SimulateLineage(Analysis):
    """Write a simulated lineage study as ordinary input files, with its truth."""

    name = "simulate lineage"

    tree: Path | None = setting(
        default=None,
        help="Tree to simulate on, with or without lengths; by default, 13 blood cell types.",
    )
    tips: int | None = setting(
        default=None, minimum=2, maximum=10_000, help="Use a random tree with so many tips."
    )
    sampled: Literal["all", "tips"] | None = setting(
        default=None,
        help="The nodes to sample; by default, the tips of a random tree and all of any other.",
    )
    islands: int = setting(default=100, minimum=1, maximum=100_000, help="Number of islands.")
    min_sites: int = setting(default=10, minimum=1, help="Fewest CpGs in an island.")
    max_sites: int = setting(
        default=200, minimum=1, maximum=100_000, help="Most CpGs in an island."
    )
    depth: float = setting(default=30.0, above=0, maximum=1e6, help="Mean reads per CpG.")
    missing: float = setting(
        default=0.0, minimum=0, below=1, help="Share of CpGs without reads, in each sample."
    )
    replicates: int = setting(
        default=1, minimum=1, maximum=100, help="Samples of each sampled node."
    )
    model: Model = setting(
        default="iwe-sse", help="The model of change. What it fixes stays fixed."
    )
    from_priors: bool = setting(
        default=False,
        help="Draw the parameters from the model's priors, in place of the three values below.",
    )
    iwe_rate: float = setting(
        default=0.3, minimum=0, maximum=100, help="Island-wide events per island and unit length."
    )
    gamma_shape: float = setting(
        default=3.0, minimum=0.01, help="Shape of the gamma distribution of the CpGs' rates."
    )
    invariant_share: float = setting(
        default=0.2, minimum=0, below=1, help="Share of CpGs without single-site events."
    )

    def __post_init__(self) -> None:
        if self.tree and self.tips:
            raise InputError("give either --tree or --tips, not both")
        if self.min_sites > self.max_sites:
            raise InputError(f"--min-sites exceeds --max-sites, which is {self.max_sites}")

    def run(self, job: Job) -> Result:
        from methloom.phylo.branch_factors import LENGTH, log_branch_factors
        from methloom.phylo.simulation import drawn, simulate_states
        from methloom_simulator.study_files import Sequencing, Simulated, write_study, write_truth

        process = self.model.process()
        rng = np.random.default_rng(self.seed)
        with result_folder(self, job) as folder:
            tree = self._tree(job, rng)
            stated = tree.lengths or [None] * len(tree.names)
            lengths: Floats = np.array(
                [0, *(drawn(process.length if x is None else x, rng) for x in stated[1:])]
            )
            values = {
                name: drawn(self._given(name, prior), rng)
                for name, prior in process.parameters.items()
            }
            is_drawn = [length is None for length in stated]
            lengths *= np.exp(log_branch_factors(process, values, tree)[LENGTH] * is_drawn)
            if isinstance(process, SiteProcess):
                shares = process.frequencies or rng.dirichlet([1, 1, 1]).tolist()
                values |= {f"frequency_{state}": x for state, x in zip(STATES, shares, strict=True)}
            sizes = rng.integers(self.min_sites, self.max_sites + 1, self.islands)
            offsets = np.append(0, sizes.cumsum())
            if offsets[-1] * len(tree.names) > MOST_STATES:
                raise InputError(f"CpGs times nodes may be at most {MOST_STATES:,}")
            states, events = simulate_states(process, tree, lengths, values, offsets, rng)

            only_tips = (self.sampled or ("tips" if self.tips else "all")) == "tips"
            children = enumerate(tree.children())
            sampled = {node: states[node] for node, below in children if not (only_tips and below)}
            sequencing = Sequencing(self.depth, self.missing, self.replicates)
            write_study(folder, Simulated(tree, lengths, offsets, sampled), sequencing, rng, job)
            write_truth(folder, tree, lengths, values, events)
        return Result(
            self.out,
            f"Simulated {offsets[-1]:,} CpGs with tree length {lengths.sum():.3g} and "
            f"{len(events):,} island-wide events.\nInputs and truth.json are in {self.out}",
        )

    def _given(self, name: str, prior: Prior | float) -> Prior | float:
        """A plugin's own parameters are given as their priors' medians."""
        if self.from_priors or not isinstance(prior, LogNormal | Beta):
            return prior
        given = {
            "iwe_rate": self.iwe_rate,
            "gamma_shape": self.gamma_shape,
            "invariant_share": self.invariant_share,
        }
        if isinstance(prior, LogNormal) and name not in given:
            return float(np.exp(prior.log_mean))
        return given[name]

    def _tree(self, job: Job, rng: np.random.Generator) -> Tree:
        from methloom.trees.reading import read_tree

        if not self.tree:
            return random_tree(self.tips, rng) if self.tips else BLOOD
        tree = read_tree(self.tree, (), job)
        if any(length is not None and not 0 <= length <= 1000 for length in tree.lengths or ()):
            raise InputError("branch lengths must be from 0 to 1000", self.tree)
        return tree


def random_tree(tips: int, rng: np.random.Generator) -> Tree:
    """A pure-birth tree: each node splits its tips uniformly between its two children."""
    names: list[str] = []
    parents: list[int] = []
    waiting = [(-1, tips)]
    while waiting:
        parent, size = waiting.pop()
        names.append(f"{'cell' if size == 1 else 'ancestor'}{len(names)}")
        parents.append(parent)
        if size > 1:
            left = int(rng.integers(1, size))
            waiting += [(len(names) - 1, left), (len(names) - 1, size - left)]
    return Tree(tuple(names), tuple(parents))
