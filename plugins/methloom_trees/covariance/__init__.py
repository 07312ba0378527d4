"""The default tree builder: average linkage on covariances, refined by likelihood."""
