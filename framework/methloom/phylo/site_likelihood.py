"""The likelihood of independent sites, on plain numpy arrays."""

from dataclasses import replace

import numpy as np

from methloom.core.data import Islands
from methloom.core.lineage import Evidence, Floats, SiteProcess
from methloom.phylo.dynamics import Values
from methloom.phylo.kernels import change_rate
from methloom.phylo.layout import Singles
from methloom.phylo.likelihood import Likelihood, Slopes
from methloom.phylo.workers import Helpers

__all__ = ["SiteLikelihood", "Slopes", "Values"]

SITES_TOGETHER = 1024  # that share one filling of the matrices


class SiteLikelihood:
    """Felsenstein's pruning over a study, with one set of state frequencies, (3,), for all sites.

    The lengths in `Values` are in the kernel's own unit of time.
    """

    def __init__(
        self, process: SiteProcess, evidence: Evidence, helpers: Helpers | None = None
    ) -> None:
        sites = evidence.islands.offsets[-1]
        offsets = np.append(np.arange(0, sites, SITES_TOGETHER), sites)
        evidence = replace(evidence, islands=Islands(tuple(map(str, offsets[1:])), offsets))
        self._likelihood = Likelihood(process, evidence, helpers, by_frequencies=True)
        self._islands = len(evidence.islands.names)
        self.kernels = self._likelihood.kernels

    def __call__(self, values: Values, frequencies: Floats) -> tuple[float, Slopes]:
        """The log-likelihood and its derivatives."""
        total, slopes = self._likelihood.with_slopes(values, self._histories(frequencies))
        at_root = slopes.root_states - frequencies * slopes.root_states.sum()
        return total, slopes._replace(frequencies=slopes.frequencies + at_root[1:])

    def states(self, values: Values, frequencies: Floats) -> Singles:
        """(nodes, sites, 3): the posterior probability of each state."""
        return self._likelihood.mean_states(iter([(values, self._histories(frequencies))]))

    def changes(self, values: Values, frequencies: Floats) -> Floats:
        """By node: the expected changes of state per CpG."""
        return self._likelihood.changes(values, self._histories(frequencies))

    def unit(self, values: Values, frequencies: Floats) -> float:
        """The process's length, in changes of state, of one unit of the kernel's time."""
        return change_rate(self.kernels, frequencies, values.kernel)

    def _histories(self, frequencies: Floats) -> list[Floats]:
        return self._likelihood.eventless(np.broadcast_to(frequencies, (self._islands, 3)))
