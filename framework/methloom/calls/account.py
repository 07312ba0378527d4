"""Telling the user what reading the samples assumed, measured and left out."""

from collections.abc import Mapping

from methloom.calls.conversion import RATE, RATE_CALLS
from methloom.core.analysis import Job
from methloom.core.readers import Source
from methloom.genome.losses import listed, warn_of_losses

LOWEST_RATE, FEWEST_CALLS = 0.95, 100


def account_for(sources: Mapping[str, Source], job: Job) -> None:
    """`sources` are by sample, and have been read to their ends."""
    for sample, source in sources.items():
        job.dropped[sample].update(source.dropped)
    for note in sorted(set().union(*(source.notes for source in sources.values()))):
        job.note(note)
    warn_of_losses({sample: source.losses for sample, source in sources.items()}, job)
    rates = {sample: each.facts[RATE] for sample, each in sources.items() if RATE in each.facts}
    if not rates:
        return
    job.facts["conversion_rates"] = rates
    worst_first = sorted(rates, key=rates.__getitem__)
    shown = {sample: f"{rates[sample]:.1%} in {sample}" for sample in worst_first}
    job.note(f"Conversion rate, from cytosines outside CpGs: {listed(list(shown.values()))}.")
    if low := [
        text
        for sample, text in shown.items()
        if rates[sample] < LOWEST_RATE and sources[sample].facts[RATE_CALLS] >= FEWEST_CALLS
    ]:
        job.warn(
            f"The conversion rate is low: {listed(low)}. Levels are then too high, unless the "
            "sample is methylated outside CpGs, as plants and neurons are."
        )
