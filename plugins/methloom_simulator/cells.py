"""The `simulate cells` analysis."""

from methloom.core.analysis import Analysis, Job, Result
from methloom.core.errors import InputError
from methloom.core.settings import setting

MOST_CALLS = 1_000_000_000


class SimulateCells(Analysis):
    """Write sparse single-cell methylomes as ordinary input files, with their tree and clones."""

    name = "simulate cells"

    cells: int = setting(default=64, minimum=2, maximum=12_000, help="Number of cells.")
    clones: int = setting(default=8, minimum=1, help="Number of clones.")
    cpgs: int = setting(default=200_000, minimum=100, maximum=30_000_000, help="Number of CpGs.")
    coverage: float = setting(
        default=0.2, above=0, maximum=100, help="Reads per CpG in the median cell."
    )
    rate: float = setting(
        default=0.02, above=0, maximum=0.5, help="Redraws of an allele's CpG in one division."
    )
    types: int = setting(
        default=1, minimum=1, maximum=100, help="Cell types, which cut across the clones."
    )

    def __post_init__(self) -> None:
        if self.clones > self.cells:
            raise InputError(f"--clones exceeds --cells, which is {self.cells}")
        if self.cells * self.cpgs * self.coverage > MOST_CALLS:
            raise InputError(f"cells times CpGs times coverage may be at most {MOST_CALLS:,}")

    def run(self, job: Job) -> Result:
        import numpy as np

        from methloom.storage.outputs import result_folder
        from methloom_simulator.dividing import Genome, grown, write_cells

        rng = np.random.default_rng(self.seed)
        with result_folder(self, job) as folder:
            genome = Genome(self.cpgs, self.types, rng)
            culture = grown(self.cells, self.clones, rng)
            write_cells(folder, culture, genome, self.rate, self.coverage, rng, job)
        return Result(
            self.out,
            f"Simulated {self.cells:,} cells of {self.clones:,} clones, at {self.cpgs:,} CpGs.\n"
            f"Inputs, true_tree.nwk and true_clones.tsv are in {self.out}",
        )
