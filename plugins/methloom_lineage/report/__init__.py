"""The report of a `lineage` run."""
