"""What is particular to captured reads: size factors, copy number, and their evidence."""
