"""Judging from a file's cytosines outside CpGs how its reads were converted, and how well."""

from methloom.calls.conversion import (
    FEWEST_CALLS,
    POORLY_CONVERTED,
    READ_ANYWAY,
    UNCONVERTED,
    Contexts,
    Share,
)
from methloom.core.errors import InputError
from methloom.core.readers import Source
from methloom_formats.reads.context import OTHER_ASSAY
from methloom_formats.reads.letters import Caller, XmTags

ENOUGH_FOR_POOR = 200


def is_inverted(contexts: Contexts, outside: Share, caller: Caller, source: Source) -> bool:
    """Whether C means unmethylated, as in TAPS. Reads that were hardly converted are refused."""
    stated, is_known = source.reading.chemistry, outside.calls >= FEWEST_CALLS
    share = f"{outside.value:.0%} of cytosines outside CpGs read as C"
    if stated == "taps" and is_known and outside.value < UNCONVERTED:
        if isinstance(caller, XmTags):  # DRAGEN's tags say what is methylated, in any chemistry
            return False
        raise InputError(f"is not TAPS or 5-base: only {share}", source.path)
    if stated == "taps" or (stated == "auto" and contexts.is_taps()):
        return True
    if is_known and outside.value > UNCONVERTED:
        raise InputError(
            f"the reads are not converted: {share}. If they are TAPS or 5-base reads with little "
            f"methylation, set reading.chemistry=taps. {OTHER_ASSAY}",
            source.path,
        )
    if stated == "auto" and outside.calls >= ENOUGH_FOR_POOR and outside.value > POORLY_CONVERTED:
        raise InputError(
            f"the library is only partly converted: {share}. {READ_ANYWAY}", source.path
        )
    return False
