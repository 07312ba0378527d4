"""The settings of `methloom simulate bisulfite`."""

from methloom.core.analysis import Analysis
from methloom.core.settings import setting


class BisulfiteSimulation(Analysis):
    """The size of a study, and what differs in it."""

    cpgs: int = setting(default=100_000, minimum=1000, maximum=30_000_000, help="CpGs, on chr1.")
    controls: int = setting(default=3, minimum=1, maximum=1000, help="Control samples.")
    cases: int = setting(default=3, minimum=1, maximum=1000, help="Case samples.")
    depth: float = setting(default=15.0, above=0, maximum=10_000, help="Mean reads at a CpG.")
    variation: float = setting(
        default=0.3, minimum=0, maximum=5, help="SD of the log odds between replicates."
    )
    dmrs: int = setting(default=100, minimum=0, help="Sharp regions, of 10 to 50 CpGs.")
    blocks: int = setting(default=2, minimum=0, help="Wide losses, of 1,000 to 4,000 CpGs.")
    shift: float = setting(
        default=0.0, minimum=-10, maximum=10, help="Added to the cases' log odds at every CpG."
    )
