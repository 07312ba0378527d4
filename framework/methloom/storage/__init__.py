"""Writing results: tables, provenance, and folders that appear whole or not at all."""
