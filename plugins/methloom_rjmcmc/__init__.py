"""Reversible-jump MCMC for models with island-wide events."""

from methloom import hookimpl
from methloom.core.settings import Plugin
from methloom_rjmcmc.sampler import Rjmcmc


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [Rjmcmc]
