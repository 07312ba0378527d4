"""The reports of `lineage` and `compare`."""
