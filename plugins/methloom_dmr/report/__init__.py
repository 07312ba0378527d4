"""The report of a `dmr` run."""
