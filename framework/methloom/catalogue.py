"""Declared settings, flattened and put into words, for help, forms and the manual."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from methloom.core.registry import Registry
from methloom.core.settings import Declaration, Plugin, Settings, is_a

PLACEHOLDERS = {bool: "true|false", int: "INTEGER", float: "NUMBER", str: "TEXT", Path: "PATH"}


class Entry(NamedTuple):
    """A setting at any depth. `owners` are the plugins that have it; none for an analysis's own."""

    key: str
    owners: tuple[str, ...]
    declared: Declaration

    def help(self) -> str:
        return (f"({', '.join(self.owners)}) " if self.owners else "") + self.declared.help


def is_group(annotation: Any) -> bool:
    return is_a(annotation, Settings) and not is_a(annotation, Plugin)


def placeholder_of(annotation: Any, registry: Registry) -> str:
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    if get_origin(annotation) is tuple:
        return placeholder_of(get_args(annotation)[0], registry) + ",..."
    if is_a(annotation, Plugin):
        return "|".join(registry.all(annotation))
    return PLACEHOLDERS[annotation]


def default_text(declared: Declaration) -> str:
    """As it would be typed; empty if there is none."""
    default = declared.default
    if declared.required or default is None:
        return ""
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return str(default).lower() if isinstance(default, bool) else str(default)


def entries(settings: type[Settings], registry: Registry) -> list[Entry]:
    """Every setting by its dotted key. One that several plugins share appears once."""
    merged: dict[str, Entry] = {}
    for entry in _walk(settings, registry, "", ()):
        same = merged.get(identity := f"{entry.key} {entry.declared}", entry)
        merged[identity] = entry._replace(owners=tuple(dict.fromkeys(same.owners + entry.owners)))
    return list(merged.values())


def _walk(
    settings: type[Settings], registry: Registry, prefix: str, owners: tuple[str, ...]
) -> Iterator[Entry]:
    for declared in settings.declarations():
        key = prefix + declared.key
        if is_group(declared.type):
            for entry in _walk(declared.type, registry, f"{key}.", owners):
                default = declared.default.get(entry.declared.key, entry.declared.default)
                yield entry._replace(declared=entry.declared._replace(default=default))
            continue
        yield Entry(key, owners, declared)
        if is_a(declared.type, Plugin):
            for name, plugin in registry.all(declared.type).items():
                yield from _walk(plugin, registry, f"{key}.", (name,))
