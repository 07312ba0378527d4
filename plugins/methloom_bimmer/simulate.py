"""`methloom simulate capture`."""

from methloom.core.analysis import Job, Result
from methloom_bimmer.simulation_settings import CaptureSimulation


class SimulateCapture(CaptureSimulation):
    """Simulate MBD-seq bin counts from BIMMER's model, as input files with their truth."""

    name = "simulate capture"

    def run(self, job: Job) -> Result:
        from methloom_bimmer.simulation import simulate

        return simulate(self, job)
