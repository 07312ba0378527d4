"""The null model of Grosser and Metzler (2020)."""

from methloom import hookimpl
from methloom.core.lineage import IslandProcess
from methloom.core.settings import Plugin
from methloom.phylo.model_settings import SiteModel


class SseOnly(SiteModel):
    """Only single CpGs change, and each island keeps its frequencies (the null model)."""

    name = "sse-only"

    def process(self) -> IslandProcess:
        parameters = {**self.parameters(), "iwe_rate": 0.0}
        return IslandProcess(self.substitution, self.priors.length, parameters, iwe_kernel=None)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [SseOnly]
