"""A capture study's results, as reads and their fold changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from methloom.bins.study import CaptureCalls, CaptureStudy, Spans
from methloom.core.analysis import Job
from methloom.core.dmr import DmrCalls, Measures, Regions, Track
from methloom.core.emissions import Floats
from methloom.genome.intervals import Integers, sums_over
from methloom_dmr.capture.levels import Calibration
from methloom_dmr.capture.quality import LibraryQuality
from methloom_dmr.placing import coordinates
from methloom_dmr.readout import Readout, TableColumns, sums_in_steps

ROUGH_LEVELS = 0.2


@dataclass(frozen=True)
class CaptureReadout(Readout):
    figure_steps = 150

    study: CaptureStudy
    calibration: Calibration | None
    quality: LibraryQuality

    @classmethod
    def of(cls, study: CaptureStudy, comparisons: Sequence[DmrCalls], job: Job) -> CaptureReadout:
        first = comparisons[0]
        calibration = Calibration.of(study, first.signal[0]) if first.measures else None
        if first.measures and study.cpgs is not None and not calibration:
            job.note("There are no absolute levels: the controls' reads do not follow CpG density.")
        if calibration and calibration.scatter > ROUGH_LEVELS:
            job.note(
                "Absolute levels are rough: at one CpG density, the controls' methylated bins "
                f"typically differ by {calibration.scatter:.2f} in level, as where mapping is "
                "uneven. Fold changes and q-values do not depend on them."
            )
        return cls(study, calibration, LibraryQuality.of(study, comparisons, job))

    def means(self, signal: Track, spans: Spans) -> Floats:
        return sums_over(signal, *spans) / (spans.stop - spans.first)

    def effect_columns(
        self, regions: Regions, means: Floats, measures: Measures | None
    ) -> TableColumns:
        return {"log2_fold": regions.log2_fold}

    def interval_columns(self, measures: Measures) -> TableColumns:
        low, high = measures.interval
        return {"log2_fold": measures.log2_fold, "log2_fold_low": low, "log2_fold_high": high}

    def mean_columns(self, means: Floats) -> TableColumns:
        return {"control_mean": means[0], "case_mean": means[1]}

    def size_columns(self, regions: Regions) -> TableColumns:
        if self.study.cpgs is None:
            return {}
        return {"cpgs": sums_over(self.study.cpgs, regions.first, regions.stop).round().astype(int)}

    def last_columns(self, spans: Spans, measures: Measures) -> TableColumns:
        if not self.calibration:
            return {}
        control, case = self.calibration.of_regions(spans, measures.means)
        return {"control_level": control, "case_level": case, "level_difference": case - control}

    def own_tables(self, calls: DmrCalls) -> dict[str, pl.DataFrame]:
        """Copy number, in the form that `--segments` reads."""
        if not isinstance(calls, CaptureCalls) or not (segments := calls.copy_number):
            return {}
        segments = segments.subset(np.lexsort((segments.first, segments.sample)))
        segments = segments.subset(segments.ratio != 1)
        names = pl.Series("sample", [each.name for each in self.study.samples])
        places = coordinates(self.study.grid, segments.first, segments.stop)
        ratios = np.log2(segments.ratio)
        return {
            "copy_number": places.select(names.gather(segments.sample), pl.all(), log2_ratio=ratios)
        }

    def tracks(self, signal: Track) -> dict[str, Callable[[], Track]]:
        if not self.calibration:
            return {"signal": signal.view}
        return {"signal": signal.view, "level": partial(self.calibration.track, signal)}

    def sample_columns(self, job: Job) -> tuple[TableColumns, Floats]:
        return {"reads": self.quality.reads.astype(np.int64)}, self.quality.correlations

    def checked_samples(self, samples: pl.DataFrame, job: Job) -> pl.DataFrame:
        return self.quality.checked(samples, job)

    def heights(self, edges: Integers) -> Floats:
        return sums_in_steps(self.study.counts, edges, len(self.study.grid)) / np.diff(edges)
