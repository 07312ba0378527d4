"""From a sample sheet and its files to a study that can be trusted."""
