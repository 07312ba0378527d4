"""The tables of regions: those that were found, the user's own, and their samples' values."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from methloom.bins.segments import Segments
from methloom.bins.study import CaptureStudy, Spans
from methloom.core.dmr import DmrCalls, Measures
from methloom.core.emissions import Floats
from methloom.genome.intervals import sums_over
from methloom_dmr.levels import Calibration
from methloom_dmr.placing import coordinates
from methloom_dmr.summaries import benjamini_hochberg


@dataclass(frozen=True)
class RegionTables:
    study: CaptureStudy
    calibration: Calibration | None

    def found(self, calls: DmrCalls) -> pl.DataFrame:
        regions, measures = calls.regions, calls.measures
        first, stop = spans = Spans(regions.first, regions.stop)
        means = (
            measures.means if measures else sums_over(calls.signal, first, stop) / (stop - first)
        )
        table = coordinates(self.study.grid, first, stop).with_columns(
            direction=pl.Series(np.where(regions.is_hyper, "hyper", "hypo"), dtype=pl.String),
            log2_fold=regions.log2_fold,
            q_value=pl.Series(regions.q_value).fill_nan(None),
            score=regions.score,
            rank=np.argsort(regions.order) + 1,
            control_mean=means[0],
            case_mean=means[1],
        )
        if self.study.cpgs is not None:
            table = table.with_columns(
                cpgs=sums_over(self.study.cpgs, first, stop).round().astype(int)
            )
        return table.hstack(self._further(spans, measures)) if measures else table

    def given(self, places: pl.DataFrame, measures: Measures) -> pl.DataFrame:
        """The user's regions, in their file's order. One without reads has empty cells."""
        spans, p_values = self.study.targets, pl.Series(measures.p_value).fill_nan(None)
        assert spans is not None
        return places.with_columns(
            bins=self.study.usable_in(spans),
            log2_fold=measures.log2_fold,
            log2_fold_low=measures.interval[0],
            log2_fold_high=measures.interval[1],
            p_value=p_values,
            q_value=benjamini_hochberg(pl.lit(p_values)),
            control_mean=measures.means[0],
            case_mean=measures.means[1],
        ).hstack(self._further(spans, measures))

    def by_sample(self, places: pl.DataFrame, scaled: Floats) -> pl.DataFrame:
        """A sample that is named like a leading column gets an underscore after its name."""
        names, columns = {each.name for each in self.study.samples}, []
        for sample, values in zip(self.study.samples, scaled, strict=True):
            title = sample.name
            while title in (*places.columns, "group") or (title != sample.name and title in names):
                title += "_"
            columns.append(pl.Series(title, values))
        return places.hstack(columns)

    def copy_number(self, segments: Segments) -> pl.DataFrame:
        """In the form that `--segments` reads."""
        segments = segments.subset(np.lexsort((segments.first, segments.sample)))
        segments = segments.subset(segments.ratio != 1)
        names = pl.Series("sample", [each.name for each in self.study.samples])
        places = coordinates(self.study.grid, segments.first, segments.stop)
        return places.select(
            names.gather(segments.sample), pl.all(), log2_ratio=np.log2(segments.ratio)
        )

    def _further(self, spans: Spans, measures: Measures) -> list[pl.Series]:
        columns = [pl.Series("carriers", measures.carriers).fill_nan(None).cast(int)]
        if self.calibration:
            control, case = self.calibration.of_regions(spans, measures.means)
            levels = {
                "control_level": control,
                "case_level": case,
                "level_difference": case - control,
            }
            columns += [pl.Series(name, values) for name, values in levels.items()]
        return columns
