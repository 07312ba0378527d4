"""The default tree builder: neighbour joining on covariances, refined by likelihood."""
