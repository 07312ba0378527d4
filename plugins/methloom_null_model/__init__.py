"""The null model of Grosser and Metzler (2020)."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom.phylo.models import IslandModel


class SseOnly(IslandModel):
    """Only single CpGs change, and each island keeps its frequencies (the null model)."""

    name = "sse-only"


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [SseOnly]
