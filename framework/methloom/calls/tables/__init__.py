"""The columns of per-cytosine tables: telling what they hold, and scanning them."""
