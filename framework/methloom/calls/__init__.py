"""Methylation at CpGs: from readers' rows to counts that samples share."""
