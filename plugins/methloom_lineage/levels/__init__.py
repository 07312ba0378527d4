"""Regions' levels along the tree, on the scale of the reads, and the calls from them."""
