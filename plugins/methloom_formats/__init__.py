"""Readers of methylation calls and reads, and the `import` command."""

from methloom.core.registry import hookimpl
from methloom.core.settings import Plugin
from methloom_formats import (
    count_file,
    importing,
    levels,
    long_read_tables,
    named_columns,
    reads,
    states,
    tables,
)


@hookimpl
def methloom_plugins() -> list[type[Plugin]]:
    return [
        importing.Import,
        count_file.CountFile,
        reads.Alignments,
        tables.Allc,
        tables.Biscuit,
        tables.BismarkCoverage,
        tables.BismarkMerged,
        tables.BismarkZeroBased,
        tables.Bsmap,
        tables.CGmap,
        tables.CytosineReport,
        tables.DnmTools,
        tables.Dss,
        tables.Epp,
        tables.MethylDackel,
        tables.MethylKit,
        tables.MethylKitTabix,
        tables.NomeAllc,
        tables.ScNmt,
        tables.WgbsTools,
        tables.ZeroBasedCytosineReport,
        long_read_tables.EncodeBedMethyl,
        long_read_tables.Modbam2Bed,
        long_read_tables.Modkit,
        long_read_tables.Nanopolish,
        long_read_tables.PbCpgTools,
        named_columns.NamedColumns,
        named_columns.ZeroBasedNamedColumns,
        levels.LevelBedGraph,
        levels.LevelTable,
        states.IweInference,
        states.StateTable,
        states.StateTableFromOne,
        states.TwoStateTable,
    ]
