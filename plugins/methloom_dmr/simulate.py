"""`methloom simulate bisulfite`."""

from methloom.core.analysis import Job, Result
from methloom_dmr.cpgs.simulation_settings import BisulfiteSimulation


class SimulateBisulfite(BisulfiteSimulation):
    """Simulate two groups' per-CpG counts for `dmr`, as input files with their truth."""

    name = "simulate bisulfite"

    def run(self, job: Job) -> Result:
        from methloom_dmr.cpgs.simulation import simulate

        return simulate(self, job)
