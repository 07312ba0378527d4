"""The settings of `methloom dmr`."""

from pathlib import Path

from methloom.core.dmr import DmrCaller
from methloom.core.emissions import Emission
from methloom.core.readers import ReadingInputs
from methloom.core.settings import setting
from methloom.report.reporting import Reporting
from methloom_dmr.counting_rules import CountingRules


class AutomaticEmission(Emission):
    """negative-binomial for captured reads, and beta-binomial for per-CpG calls."""

    name = "auto"


class DmrInputs(ReadingInputs, CountingRules):
    """What is to be compared."""

    samples: Path = setting(
        help="Sheet with sample, group and file; optionally block, sex, age, format, input and "
        "size_factor."
    )
    control: str = setting(help="The group that the others are compared with.")
    case: str | None = setting(default=None, help="Compare only this group with the control.")
    covariates: str | None = setting(
        default=None, help="Further columns of the sheet to allow for, separated by commas."
    )
    counts: Path | None = setting(
        default=None,
        help="In place of files: a table of bin counts or of CpGs' levels, with positions and a "
        "column per sample.",
    )
    reference: Path | None = setting(
        default=None,
        help="The genome, as FASTA. It gives CpG density, and settles strands and contexts. CRAM "
        "needs it, as do bisulfite reads without XM tags.",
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
    emission: Emission = setting(default="auto", help="Distribution of counts.")
    permutations: int = setting(
        default=9999, minimum=19, maximum=1_000_000, help="Permutations in the test of each gene."
    )
    tracks: bool = setting(default=True, help="Write bigWig tracks.")
