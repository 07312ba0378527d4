"""Flags and help, derived from an analysis's declared settings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from methloom.core.analysis import Analysis
from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, Settings, is_a

PLACEHOLDERS = {int: "INTEGER", float: "NUMBER", str: "TEXT", Path: "PATH"}


def flags(analysis: type[Analysis], registry: Registry) -> list[click.Parameter]:
    """A flag for each top-level setting, the analysis's own first. Values stay text until built."""
    common = {each.key for each in Analysis.declarations()}
    ordered = sorted(
        analysis.declarations(), key=lambda each: (not each.required, each.key in common)
    )
    return [_flag(each, registry) for each in ordered if not _is_group(each.type)]


def _is_group(annotation: Any) -> bool:
    return is_a(annotation, Settings) and not is_a(annotation, Plugin)


def _flag(declared: Declaration, registry: Registry) -> click.Option:
    flag = declared.key.replace("_", "-")
    if declared.type is bool:
        spelling = f"--{flag}/--no-{flag}" if declared.default else f"--{flag}"
        return click.Option([spelling], is_flag=True, default=None, help=described(declared))
    placeholder = placeholder_of(declared.type, registry)
    return click.Option([f"--{flag}"], metavar=placeholder, help=described(declared))


def placeholder_of(annotation: Any, registry: Registry) -> str:
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    if get_origin(annotation) is tuple:
        return placeholder_of(get_args(annotation)[0], registry) + ",..."
    if is_a(annotation, Plugin):
        return "|".join(registry.all(annotation))
    return PLACEHOLDERS.get(annotation, "true|false")


def described(declared: Declaration) -> str:
    if declared.required:
        return f"{declared.help} [required]"
    default = declared.default
    if default is None or default is False or default == ():
        return declared.help
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    return f"{declared.help} [default: {shown}]"


def nested_settings(
    settings: type[Settings], registry: Registry, prefix: str = "", owner: str = ""
) -> Iterator[tuple[str, str, Declaration]]:
    """(dotted key, the plugin that has it, declaration) of every setting, at any depth."""
    for declared in settings.declarations():
        key = prefix + declared.key
        if _is_group(declared.type):
            for inner_key, inner_owner, inner in nested_settings(
                declared.type, registry, f"{key}.", owner
            ):
                yield (
                    inner_key,
                    inner_owner,
                    inner._replace(default=declared.default.get(inner.key, inner.default)),
                )
            continue
        yield key, owner, declared
        if is_a(declared.type, Plugin):
            for name, plugin in registry.all(declared.type).items():
                yield from nested_settings(plugin, registry, f"{key}.", name)


def set_keys(analysis: type[Analysis], registry: Registry) -> list[tuple[str, str]]:
    """Help rows for the settings that only `--set` and YAML reach."""
    owners: dict[tuple[str, str], list[str]] = {}
    for key, owner, declared in nested_settings(analysis, registry):
        if "." in key:
            row = f"{key}={placeholder_of(declared.type, registry)}", described(declared)
            owners.setdefault(row, []).append(owner)
    return [
        (key, f"({', '.join(dict.fromkeys(names))}) {text}" if any(names) else text)
        for (key, text), names in owners.items()
    ]
