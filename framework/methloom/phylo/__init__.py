"""Likelihoods on a lineage tree, shared by models, samplers and the simulator."""
