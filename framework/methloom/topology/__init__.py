"""Inferring a tree from its sampled tips: a distance start, a likelihood search, and a root."""
