"""The regions of a study as disjoint, named windows, and the rows that fall in them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from methloom.calls.sites import POSITION_BITS, Keys, keys_of
from methloom.core.analysis import Job
from methloom.core.data import Islands, Locus
from methloom.core.errors import InputError
from methloom.core.readers import Cytosines, Source
from methloom.genome.contigs import Contigs, contig_key, contig_order
from methloom.genome.losses import LARGE_SHARE
from methloom.genome.regions import Region, region_names

OUTSIDE, EXCLUDED = "outside the regions", "chromosome left out"
MARGIN = 32  # bases kept beside a window, so that strands pair alike wherever its edge is


class Windows:
    """A CpG belongs to the region that holds its C; if several do, to the one that starts first."""

    def __init__(
        self, regions: Sequence[Region], path: Path, excluded: Iterable[str], job: Job
    ) -> None:
        self.path, self._job = path, job
        self._excluded = set(map(contig_key, excluded))
        spelling: dict[str, str] = {}
        for chrom in sorted({region.chrom for region in regions}, key=contig_order):
            spelling.setdefault(contig_key(chrom), chrom)
        self.contigs = Contigs(spelling.values())
        index = {key: index for index, key in enumerate(spelling)}

        by_place = {
            (index[contig_key(region.chrom)], region.start, region.end): region
            for region in sorted(regions, reverse=True)
        }
        places = sorted(by_place)
        self._regions = [by_place[place] for place in places]
        self._names = region_names(self._regions)
        contigs, starts, ends = np.array(places, np.int64).T
        self._wanted = ~self._is_excluded(self.contigs.names)[contigs]
        self._ends = np.maximum.accumulate(keys_of(contigs, ends))
        self._starts = keys_of(contigs, starts)
        overlapping = np.count_nonzero(self._starts[1:] < self._ends[:-1])
        self._starts[1:] = np.maximum(self._starts[1:], self._ends[:-1])

        job.dropped[path.name]["repeated region"] += len(regions) - len(places)
        job.dropped[path.name][EXCLUDED] += int(np.count_nonzero(~self._wanted))
        if not self._wanted.any():
            raise InputError("every region is on a chromosome that is left out", path)
        if overlapping:
            job.note(f"Regions that overlap an earlier one, which keeps the CpGs: {overlapping:,}.")

    def _is_excluded(self, chroms: Iterable[str]) -> NDArray[np.bool_]:
        return np.array([contig_key(chrom) in self._excluded for chrom in chroms], bool)

    def near(self, pieces: Iterable[Cytosines], source: Source) -> Iterator[Cytosines]:
        """The rows in or beside a window, with the windows' own chromosome names."""
        rows_on: Counter[str] = Counter()
        for rows in pieces:
            sizes = np.bincount(rows.contigs, minlength=len(rows.chroms))
            rows_on.update(
                {rows.chroms[at]: int(sizes[at]) for at in np.flatnonzero(sizes).tolist()}
            )
            if self._excluded:
                rows = source.keep(rows, ~self._is_excluded(rows.chroms)[rows.contigs], EXCLUDED)
            contigs = self.contigs.indices(rows.chroms)[rows.contigs]
            rows = replace(rows, chroms=self.contigs.names, contigs=contigs)
            yield source.keep(rows, self.contain(keys_of(contigs, rows.positions), MARGIN), OUTSIDE)
        self.contigs.require_overlap(rows_on, source.path, self.path.name)
        self._weigh_unmatched(rows_on, source)

    def _weigh_unmatched(self, rows_on: Counter[str], source: Source) -> None:
        """What is lost because a chromosome has rows and no region, or regions and no row."""
        indices, sizes = self.contigs.indices(rows_on), np.array(list(rows_on.values()))
        sizes *= ~self._is_excluded(rows_on)
        title = f"Rows left out, on chromosomes where {self.path.name} has no region"
        source.losses[title] = float(sizes[indices < 0].sum() / max(1, sizes.sum()))
        bare = ~np.isin(self._starts >> POSITION_BITS, indices)
        title = "Regions without data, on chromosomes where the sample has no row"
        source.losses[title] = float(bare[self._wanted].mean())

    def contain(self, keys: Keys, margin: int = 0) -> NDArray[np.bool_]:
        window = np.searchsorted(self._starts, keys + margin, "right") - 1
        return np.asarray((window >= 0) & (keys < self._ends[window] + margin))

    def islands(self, sites: Keys) -> Islands:
        """The windows that hold any of `sites`, which are sorted and all within one."""
        sizes = np.searchsorted(sites, self._ends) - np.searchsorted(sites, self._starts)
        empty = int(np.count_nonzero((sizes == 0) & self._wanted))
        self._job.dropped[self.path.name]["region with no covered CpG"] += empty
        if (share := empty / np.count_nonzero(self._wanted)) >= LARGE_SHARE:
            self._job.warn(f"Regions left out, as no sample covers a CpG in them: {share:.0%}.")
        kept = np.flatnonzero(sizes)
        return Islands(
            names=tuple(self._names[i] for i in kept),
            offsets=np.r_[0, np.cumsum(sizes[kept])],
            loci=tuple(Locus(*self._regions[i][:3]) for i in kept),
            positions=sites % (1 << POSITION_BITS),
        )
