"""Read counts in genomic bins: their grid, their files, and the study that DMR callers get."""
