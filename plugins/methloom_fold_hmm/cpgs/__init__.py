"""What is particular to calls at CpGs: totals, distances, genome-wide shifts and wide regions."""
