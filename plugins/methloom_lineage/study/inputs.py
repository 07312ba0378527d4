"""The input settings of every lineage analysis."""

from pathlib import Path

from methloom.core.readers import ReadingInputs
from methloom.core.settings import setting


class LineageInputs(ReadingInputs):
    """The files of a lineage study."""

    samples: Path = setting(
        help="Sample sheet (CSV or TSV): sample, file; optionally node, parent, purity, sex, "
        "time, format."
    )
    regions: Path | None = setting(
        default=None,
        help="CpG islands (BED or UCSC cpgIslandExt). By default they are found in the reference.",
    )
    tree: Path | None = setting(
        default=None,
        help="Rooted tree (Newick or NEXUS). Without it or a parent column, one is inferred.",
    )
    outgroup: tuple[str, ...] = setting(
        default=(),
        help="Tips on which to root the tree. Otherwise a given tree keeps its root, and an "
        "inferred one is rooted at its midpoint.",
    )
    exclude_chromosomes: tuple[str, ...] = setting(
        default=(), help="Chromosomes to leave out, such as chrX,chrY,chrM."
    )
