"""The settings of `methloom dmr`."""

from pathlib import Path

from methloom.core.dmr import DmrCaller
from methloom.core.emissions import EmissionFamily
from methloom.core.settings import setting
from methloom.report.reporting import Reporting
from methloom_dmr.capture.rules import CountingRules


class DmrInputs(CountingRules):
    """What is to be compared."""

    samples: Path = setting(
        help="Sheet with sample, group and file; optionally block, sex, age, input and size_factor."
    )
    control: str = setting(help="The group that the others are compared with.")
    case: str | None = setting(default=None, help="Compare only this group with the control.")
    covariates: str | None = setting(
        default=None, help="Further columns of the sheet to allow for, separated by commas."
    )
    counts: Path | None = setting(
        default=None, help="Table of chrom, start, end and a column per sample, in place of files."
    )
    blacklist: Path | None = setting(default=None, help="BED of regions to leave out.")
    genes: Path | None = setting(default=None, help="GTF, GFF3, BED12 or refGene, for annotation.")
    islands: Path | None = setting(default=None, help="BED of CpG islands, for annotation.")
    segments: Path | None = setting(
        default=None, help="Copy number as a SEG table: sample, chrom, start, end and log2 ratio."
    )
    regions: Path | None = setting(default=None, help="BED of your own regions, to test each.")


class DmrSettings(DmrInputs, Reporting):
    """How to compare it."""

    fdr: float = setting(
        default=0.05, above=0, maximum=1, help="Report regions up to this q-value."
    )
    caller: DmrCaller = setting(default="fold-hmm", help="The method.")
    emission: EmissionFamily = setting(default="negative-binomial", help="Distribution of counts.")
    permutations: int = setting(
        default=9999, minimum=19, maximum=1_000_000, help="Permutations in the test of each gene."
    )
    tracks: bool = setting(default=True, help="Write bigWig tracks.")
