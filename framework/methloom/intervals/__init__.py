"""Arithmetic on half-open intervals."""
