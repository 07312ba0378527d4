"""Readers of methylation calls and reads, and the `import` command."""

from methloom.core.registry import hookimpl
from methloom.core.settings import Plugin
from methloom_formats import count_file, importing, reads, states, tables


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
        tables.Dss,
        tables.EncodeBedMethyl,
        tables.Epp,
        tables.MethylDackel,
        tables.MethylKit,
        tables.MethylKitTabix,
        tables.Modkit,
        tables.ZeroBasedCytosineReport,
        states.IweInference,
        states.StateTable,
        states.StateTableFromOne,
        states.TwoStateTable,
    ]
