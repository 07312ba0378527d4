"""Loading a lineage study, and screening its samples."""
