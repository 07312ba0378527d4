"""Compiling Python with numba. Importing from here imports numba, so plugins do it on first use."""
