"""Flags and help, derived from an analysis's declared settings."""

import click

from methloom.catalogue import Entry, default_text, entries, placeholder_of
from methloom.core.analysis import Analysis
from methloom.core.registry import Registry


def flags(
    analysis: type[Analysis], registry: Registry, overriding: bool = False
) -> list[click.Parameter]:
    """A flag for each top-level setting, the analysis's own first. Values stay text until built."""
    common = {each.key for each in Analysis.declarations()}
    top = [entry for entry in entries(analysis, registry) if "." not in entry.key]
    top.sort(key=lambda entry: (not entry.declared.required, entry.key in common))
    if overriding:  # the file has the values, so none is required and no default applies
        top = [each._replace(declared=each.declared._replace(default=None)) for each in top]
    return [_flag(entry, registry) for entry in top]


def set_keys(analysis: type[Analysis], registry: Registry) -> list[tuple[str, str]]:
    """Help rows for the settings that only `--set` and YAML reach."""
    return [
        (f"{entry.key}={placeholder_of(entry.declared.type, registry)}", _described(entry))
        for entry in entries(analysis, registry)
        if "." in entry.key
    ]


def _flag(entry: Entry, registry: Registry) -> click.Option:
    flag, declared = entry.key.replace("_", "-"), entry.declared
    if declared.type is bool:
        spelling = f"--{flag}/--no-{flag}" if declared.default else f"--{flag}"
        return click.Option([spelling], is_flag=True, default=None, help=_described(entry))
    placeholder = placeholder_of(declared.type, registry)
    return click.Option([f"--{flag}"], metavar=placeholder, help=_described(entry))


def _described(entry: Entry) -> str:
    if entry.declared.required:
        return f"{entry.help()} [required]"
    default = default_text(entry.declared)
    return f"{entry.help()} [default: {default}]" if default not in ("", "false") else entry.help()
