"""How many chains run, and how long."""

from methloom.core.settings import Settings, setting


class ChainSettings(Settings):
    chains: int = setting(default=4, minimum=1, maximum=64, help="Independent chains.")
    target_ess: int = setting(
        default=400, minimum=20, help="Effective sample size that every parameter must reach."
    )
    max_sweeps: int = setting(
        default=20_000, minimum=10, help="Sweeps after warm-up at which a chain gives up."
    )
