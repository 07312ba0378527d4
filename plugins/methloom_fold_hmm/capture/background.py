"""The bins whose reads follow depth and copy number, and hardly methylation.

They are the poorest in CpGs or, where CpG density is unknown, those whose neighbours have the
fewest reads in all groups.
"""

from dataclasses import dataclass

import numpy as np

from methloom.bins.packed import Counts
from methloom.bins.study import CaptureStudy
from methloom.core.dmr import Mask, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import moving_sum

POOR_SHARE, PUREST_SHARE, LARGEST_SHARE = 0.025, 0.005, 0.06  # of the reads
FEWEST_READS = 300  # of an average sample
POOR_SIGNALS = (0.05, 0.2, 0.45)
"""The shares of the reads in poor bins that may still follow methylation."""
HIGHEST_RATE = 0.5
"""Poor bins that have more than this share of the usual reads are no background."""
NEIGHBOURS = 3


@dataclass(frozen=True)
class Background:
    study: CaptureStudy
    pooling: Track
    """(samples,): weights that give each group the same say."""
    poor_limit: float = 0
    purest_limit: float = 0

    @classmethod
    def of(cls, study: CaptureStudy) -> Background | None:
        """None where all bins are about as rich, as in a table of peaks alone."""
        blocks, membership = study.sampled_blocks(), study.membership
        depths = np.sum([study.counts(bins).sum(axis=1, dtype=float) for bins in blocks], axis=0)
        group_depths = np.bincount(membership, depths)
        if not group_depths.all():
            return None
        rule = cls(study, (group_depths.mean() / group_depths)[membership].astype(np.float32))
        parts = []
        for bins in blocks:
            counts = study.coverage(bins)
            reads = counts.sum(axis=0, dtype=float)
            controls = counts[~study.is_case].sum(axis=0, dtype=float)
            mapped = moving_sum(reads, NEIGHBOURS) > reads
            parts.append(
                [rule._richness(bins, counts), reads, controls, study.usable[bins], mapped]
            )
        richness, reads, controls, usable, mapped = np.hstack(parts)
        fewest = FEWEST_READS * len(depths)
        poor_limit = _limit(richness, reads, POOR_SHARE, fewest)
        poor = mapped * (richness <= poor_limit)
        if poor @ controls * mapped.sum() >= HIGHEST_RATE * (mapped @ controls) * poor.sum():
            return None
        purest_limit = _limit(richness, reads * usable, PUREST_SHARE, fewest)
        return cls(study, rule.pooling, poor_limit, purest_limit)

    def poor(self, bins: slice, counts: Counts) -> Mask:
        """Enough bins to show copy number along a chromosome."""
        return self._richness(bins, counts) <= self.poor_limit

    def purest(self, bins: slice, counts: Counts | Track) -> Mask:
        """Enough to show a whole library's background."""
        return self._richness(bins, counts) <= self.purest_limit

    def _richness(self, bins: slice, counts: Counts | Track) -> Track:
        if self.study.cpgs is not None:
            return self.study.fragment_cpgs(bins)
        # A bin's own reads are left out, so that choosing it does not bias them.
        pooled = np.einsum("s,st", self.pooling, counts.astype(np.float32, copy=False))
        return np.asarray(moving_sum(pooled, NEIGHBOURS) - pooled)


def _limit(richness: Floats, reads: Floats, share: float, fewest: float) -> float:
    order = np.argsort(richness, kind="stable")
    wanted = np.clip(fewest, share * reads.sum(), LARGEST_SHARE * reads.sum())
    return float(richness[order[np.searchsorted(reads[order].cumsum(), wanted)]])
