"""Numbers and lists as a reader expects them, and the works that reports cite."""

from collections.abc import Sequence

MOST_LISTED = 5

GROSSER_2020 = (
    "Grosser K, Metzler D (2020). Modeling methylation dynamics with simultaneous changes in CpG "
    "islands. BMC Bioinformatics 21:115. doi:10.1186/s12859-020-3438-5"
)
CAPRA_2014 = (
    "Capra JA, Kostka D (2014). Modeling DNA methylation dynamics with approaches from "
    "phylogenetics. Bioinformatics 30(17):i408-i414."
)
MAO_2014 = (
    "Mao Z, Ma C, Huang THM, et al. (2014). BIMMER: a novel algorithm for detecting differential "
    "DNA methylation regions from MBDCap-seq data. BMC Bioinformatics 15(Suppl 12):S6. "
    "doi:10.1186/1471-2105-15-S12-S6"
)


def number(value: float) -> str:
    """Three significant digits, and no exponent for a large number."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float) -> str:
    return f"{number(float(f'{100 * share:.3g}'))}%"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    if len(names) > MOST_LISTED:
        return f"{', '.join(names[:MOST_LISTED])} and {len(names) - MOST_LISTED} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
