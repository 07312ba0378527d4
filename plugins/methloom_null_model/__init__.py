"""The null model of Grosser and Metzler (2020)."""

from methloom import hookimpl
from methloom.core.lineage import FrequencyPrior, IslandProcess
from methloom.core.settings import Plugin
from methloom.phylo.model_settings import IslandModel


class SseOnly(IslandModel):
    """Only single CpGs change, and each island keeps its frequencies (the null model)."""

    name = "sse-only"

    def process(self) -> IslandProcess:
        parameters = {**self.parameters(), "iwe_rate": 0.0}
        flat = FrequencyPrior.dirichlet([1, 1, 1])
        learns = self.priors_to_learn()
        return IslandProcess(
            self.substitution, self.priors.length, parameters, None, flat, flat, learns
        )


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [SseOnly]
