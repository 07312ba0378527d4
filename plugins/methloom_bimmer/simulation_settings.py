"""The settings of `methloom simulate capture`."""

from methloom.core.analysis import Analysis
from methloom.core.settings import setting


class CaptureSimulation(Analysis):
    """The size of a study, and the parameters of BIMMER's model."""

    bins: int = setting(default=200_000, minimum=1, maximum=50_000_000, help="Bins of 100 bp.")
    controls: int = setting(default=5, minimum=1, maximum=1000, help="Control samples.")
    cases: int = setting(default=5, minimum=1, maximum=1000, help="Case samples.")
    differential_entry: float = setting(
        default=0.002, minimum=0, below=1, help="Chance per bin that a differential run begins."
    )
    differential_stay: float = setting(
        default=0.9, minimum=0, below=1, help="Chance per bin that a differential run goes on."
    )
    methylation_stay: float = setting(
        default=0.98, minimum=0, below=1, help="Chance per bin that a group keeps its state."
    )
    weight: float = setting(
        default=0.1, minimum=0, maximum=1, help="The mixing weight, alpha, of the control state."
    )
    unmethylated_mean: float = setting(
        default=0.5, above=0, maximum=1e6, help="Mean count of an unmethylated bin."
    )
    methylated_mean: float = setting(
        default=4.0, above=0, maximum=1e6, help="Mean count of a methylated bin."
    )
    dispersion: float = setting(
        default=0.2, above=0, maximum=100, help="Negative binomial dispersion of those counts."
    )
    noise: float = setting(
        default=0.5, minimum=0, maximum=1e6, help="Mean of the Poisson noise added to each count."
    )
