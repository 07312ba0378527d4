"""What the report says differently of the two assays."""

from typing import NamedTuple

from methloom.report.folder import RunFolder


class AssayWords(NamedTuple):
    has_levels: bool
    unit: str
    """What the bins are called. In lower case, it is also their column in the tables."""
    effect: str
    """The column of a region's effect."""
    effect_label: str
    data: str
    profiles: str
    """What the samples are compared by."""
    heat_map: str
    top_regions: str
    facts_title: str
    facts: str


CAPTURE = AssayWords(
    has_levels=False,
    unit="bins",
    effect="log2_fold",
    effect_label="log2 fold change",
    data="Read counts in bins",
    profiles="log counts",
    heat_map="Normalised reads",
    top_regions="Reads per bin in every sample, scaled for its depth. The region is tinted, and "
    "the rows of a panel share one scale.",
    facts_title="Depth and normalisation",
    facts="Where the caller estimates them: the size factor scales well-captured bins, efficiency "
    "is signal over background, and a noisy sample gets less weight.",
)
PER_CPG = AssayWords(
    has_levels=True,
    unit="CpGs",
    effect="difference",
    effect_label="Difference in level",
    data="Methylation levels at CpGs",
    profiles="levels",
    heat_map="Levels",
    top_regions="Each line is one sample's level in the reads, over a few CpGs at a time. The "
    "region is tinted.",
    facts_title="Depth and genome-wide levels",
    facts="Failed conversion raises the level of unmethylated DNA. A noisy sample weighs less.",
)


def words_for(run: RunFolder) -> AssayWords:
    return PER_CPG if run.record.get("assay") == "per-CpG" else CAPTURE
