"""Copy number: without it, a deletion looks like lost methylation."""
