"""Priors of a model's parameters. A plain number in a prior's place fixes the parameter."""

from methloom.core.settings import Settings, setting


class LogNormal(Settings):
    log_mean: float = setting(default=0.0, minimum=-15, maximum=10, help="Prior mean of the log.")
    log_sd: float = setting(default=1.0, minimum=0.001, maximum=5, help="Prior SD of the log.")


class Beta(Settings):
    a: float = setting(default=1.0, minimum=0.1, help="First shape of the beta prior.")
    b: float = setting(default=1.0, minimum=0.1, help="Second shape of the beta prior.")


Prior = LogNormal | Beta
