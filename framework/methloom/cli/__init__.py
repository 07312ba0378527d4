"""The command line. Its subcommands and flags are generated from the installed analyses."""

from methloom.cli.commands import main

__all__ = ["main"]
