"""Leaving chrX and chrY out where the samples' sexes differ, so that sex is not read as change."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from methloom.core.analysis import Job
from methloom.core.data import ReadCounts, Study
from methloom.core.errors import InputError
from methloom.core.lineage import Floats
from methloom.genome.contigs import contig_key
from methloom_lineage.reads import site_reads

MOST_REGIONS, FEWEST_REGIONS = 1000, 5
X_DEPTH_RATIO, Y_DEPTH_RATIO, FEWEST_READS = 1.6, 5.0, 1000
LEVEL_GAP, LEAST_SHARE, TIMES_AUTOSOMES = 0.2, 0.25, 5.0


def without_sex_differences(study: Study, job: Job) -> Study:
    keys = np.array([contig_key(locus.chrom) for locus in study.islands.loci or ()])
    on_autosome, stated = ~np.isin(keys, ["x", "y"]), {each.sex for each in study.samples}
    if on_autosome.all() or (len(stated) == 1 and None not in stated):
        return study
    if len(stated - {None}) > 1:
        reason = "the sheet has both sexes"
    elif not on_autosome.any():
        job.warn("Without autosomes or a 'sex' column, a change may be one between the sexes.")
        return study
    elif sign := next(_signs(study, [keys == "x", keys == "y", on_autosome]), None):
        reason = f"{sign}, as between sexes. To keep them, give all samples one 'sex'"
    else:
        return study
    if not on_autosome.any():
        raise InputError(f"all regions are on chrX or chrY, and {reason}")
    job.note(f"Left out the {np.sum(~on_autosome):,} regions on chrX and chrY: {reason}.")
    return study.subset(on_autosome)


def _signs(study: Study, parts: list[NDArray[np.bool_]]) -> Iterator[str]:
    """Two copies of chrX give twice the reads, and the inactive one has methylated islands."""
    x, y, autosomes = (_region_reads(study, part) for part in parts)
    if all(isinstance(each.calls, ReadCounts) for each in study.samples):
        usual = autosomes[:, 1].sum(axis=1).clip(1)
        for name, reads, ratio in ("X", x, X_DEPTH_RATIO), ("Y", y, Y_DEPTH_RATIO):
            shares = reads[:, 1].sum(axis=1) / usual
            shares = shares[usual * shares.max() >= FEWEST_READS]
            if len(shares) and shares.max() > ratio * shares.min():
                yield f"the samples' coverage of chr{name} differs"
    on_x, elsewhere = _share_raised(x), _share_raised(autosomes)
    if np.any((on_x >= LEAST_SHARE) & (on_x > TIMES_AUTOSOMES * elsewhere)):
        yield "the samples' levels differ all along chrX"


def _region_reads(study: Study, part: NDArray[np.bool_]) -> Floats:
    """(samples, 2, regions): methylated reads and depth, in some regions spread over the part."""
    offsets, regions = study.islands.offsets, np.flatnonzero(part)
    regions = regions[:: 1 + len(regions) // MOST_REGIONS]
    if not len(regions):
        return np.zeros((len(study.samples), 2, 0))
    pieces = [np.arange(offsets[region], offsets[region + 1]) for region in regions]
    sites, starts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces[:-1])])
    return np.array([np.add.reduceat(site_reads(x, sites), starts, axis=1) for x in study.samples])


def _share_raised(reads: Floats) -> Floats:
    """(samples, samples): of the regions where the second is unmethylated, the share where the
    first is higher by `LEVEL_GAP` or more. 0 if they are few."""
    levels = reads[:, 0] / np.where(reads[:, 1] < 10, np.nan, reads[:, 1])
    low = (levels < 0.1).T.astype(np.float32)
    raised = (levels >= 0.05 + LEVEL_GAP) @ low
    return np.where(raised < FEWEST_REGIONS, 0, raised / (np.isfinite(levels) @ low).clip(1))
