"""What the figures need of the fit, beyond the result tables."""

from pathlib import Path

from methloom.core.lineage import Evidence
from methloom.core.sampling import Posterior
from methloom.report.folder import write_figure_data
from methloom_lineage.report.event_data import write_event_data
from methloom_lineage.report.predictive import predictive_check


def write_fit_data(evidence: Evidence, posterior: Posterior, folder: Path, seed: int) -> None:
    if posterior.events:
        write_event_data(evidence, folder)
    write_figure_data(folder, "predictive", predictive_check(evidence, posterior, seed))
