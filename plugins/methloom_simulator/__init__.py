"""Simulated studies with known truth, and the demo that runs on simulated data."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_simulator.cells import SimulateCells
from methloom_simulator.demo import Demo
from methloom_simulator.lineage import SimulateLineage
from methloom_simulator.scoring import Score


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [SimulateLineage, SimulateCells, Score, Demo]
