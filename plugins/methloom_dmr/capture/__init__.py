"""From capture reads and count tables to counts in bins."""
