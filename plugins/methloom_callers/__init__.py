"""State callers: from a CpG's reads to evidence about its state."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_callers.read_counts import ReadCountCaller
from methloom_callers.single_cell import SingleCellCaller
from methloom_callers.thresholds import ThresholdCaller


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [ReadCountCaller, SingleCellCaller, ThresholdCaller]
