"""Which installed packages, besides methloom, a wrapper needs."""

from methloom.catalogue import entries
from methloom.core.analysis import Analysis
from methloom.core.readers import Reader
from methloom.core.registry import PROJECT, Registry
from methloom.core.settings import Plugin, is_a


def is_outside(plugin: type[Plugin], registry: Registry) -> bool:
    distribution = registry.distributions.get(plugin)
    return distribution is None or distribution.name != PROJECT


def outside_analyses(registry: Registry) -> dict[str, type[Analysis]]:
    analyses = registry.all(Analysis).items()
    return {name: each for name, each in analyses if is_outside(each, registry) and not each.hidden}


def required_packages(analysis: type[Analysis], registry: Registry) -> dict[str, str]:
    """Versions by name, of the packages with the analysis or a plugin that it can choose."""
    settings = {entry.key: entry.declared.type for entry in entries(analysis, registry)}
    kinds = [each for each in settings.values() if is_a(each, Plugin)]
    if settings.keys() & {"samples", "file"}:  # a file's content chooses its reader
        kinds.append(Reader)
    plugins = [analysis, *(each for kind in kinds for each in registry.all(kind).values())]
    found = filter(None, map(registry.distributions.get, plugins))
    return dict(sorted((each.name.lower(), each.version) for each in found if each.name != PROJECT))
