"""Trees: reading, rooting and writing them."""
