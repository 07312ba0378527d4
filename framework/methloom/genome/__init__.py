"""Contigs, intervals, regions, genes, references and alignment files."""
