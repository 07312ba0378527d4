"""Read counts in bins or at CpGs: their grid, their storage, and the studies that callers get."""
