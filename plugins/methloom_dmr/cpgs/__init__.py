"""What is particular to per-CpG calls: joining the samples, checking them, and their readout."""
