"""From layers of values (preset, YAML, flags or keywords) to checked, typed settings."""

import math
import os
from collections.abc import Iterable, Mapping
from functools import reduce
from numbers import Integral, Real
from pathlib import Path
from typing import Any, get_args, get_origin

from methloom.core.errors import InputError, suggestion
from methloom.core.registry import Registry
from methloom.core.schema import settings_schema
from methloom.core.settings import Declaration, Plugin, Settings, is_a
from methloom.core.yaml_file import Written, place_of

Layer = Mapping[str, Any]

TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def dotted(key: str, value: Any) -> Layer:
    """`dotted("a.b", 1)` is `{"a": {"b": 1}}`."""
    head, _, rest = key.partition(".")
    return {head: dotted(rest, value) if rest else value}


def merged(layers: Iterable[Layer]) -> Layer:
    """Later layers win, key by key. Choosing another plugin drops the old one's settings."""
    return reduce(_overlay, layers, {})


def _overlay(lower: Any, upper: Any) -> Any:
    if not any(isinstance(side, Mapping) for side in (lower, upper)) or None in (lower, upper):
        return upper
    lower, upper = _as_mapping(lower), _as_mapping(upper)
    if "name" in lower and upper.get("name", lower["name"]) != lower["name"]:
        return upper
    return {**lower, **{key: _overlay(lower.get(key), value) for key, value in upper.items()}}


def chosen_name(value: Any) -> str:
    """The plugin that a value names, if any."""
    return str(_as_mapping(value or {}).get("name") or "")


def _as_mapping(value: Any) -> Layer:
    """A plugin's name alone stands for `{name: ...}`."""
    if isinstance(value, Settings):
        return value.resolved()
    return value if isinstance(value, Mapping) else {"name": value}


def build[S: Settings](
    settings: type[S], values: Layer, registry: Registry, paper: bool = False, prefix: str = ""
) -> S:
    """An instance of `settings`, each value checked against its generated schema."""
    from jsonschema import Draft202012Validator

    if paper and issubclass(settings, Plugin):
        values = merged([settings.paper_preset, {k: v for k, v in values.items() if v is not None}])
    declarations = {each.key: each for each in settings.declarations()}
    for key in values:
        if key not in declarations:
            hint = suggestion(key, declarations)
            raise InputError(f"there is no setting '{prefix}{key}'. {hint}", *place_of(key))

    schemas = settings_schema(settings, registry)["properties"]
    fields = {}
    for key, declared in declarations.items():
        name, given = prefix + key, values.get(key)
        if given is None and declared.required:
            raise InputError(f"'{name}' is required: {declared.help}")
        if is_a(declared.type, Settings):
            fields[key] = _build_nested(declared, given, registry, paper, name)
        elif given is None and declared.default is None:
            fields[key] = None
        else:
            value = _typed(declared.default if given is None else given, declared.type)
            for error in Draft202012Validator(schemas[key]).iter_errors(value):
                cause = error.message.replace(", 'null'", "").replace(", None]", "]")
                raise InputError(f"{name}: {cause}", *place_of(given))
            fields[key] = _native(value, declared.type)
    return settings(**fields)


def value_of(key: str, values: Layer, annotation: Any) -> Any:
    """A setting's value before all are checked, or None. It may still be of another type."""
    return None if values.get(key) is None else _typed(values[key], annotation)


def _build_nested(
    declared: Declaration, given: Any, registry: Registry, paper: bool, name: str
) -> Any:
    settings = declared.type
    if not is_a(settings, Plugin):
        if not isinstance(given, Mapping | Settings | None):
            keys = ", ".join(each.key for each in settings.declarations())
            raise InputError(f"{name}: expected some of the keys {keys}", *place_of(given))
        return build(settings, _overlay(declared.default, given or {}), registry, paper, f"{name}.")
    values = {"name": declared.default, **_as_mapping(given or {})}
    choice = values.pop("name")
    try:
        plugin = registry.get(settings, str(choice))
    except InputError as error:
        raise InputError(f"{name}: {error}", *place_of(choice)) from error
    return build(plugin, values, registry, paper, f"{name}.")


def _typed(value: Any, annotation: Any) -> Any:
    """The JSON value that `value` spells. What spells none is left for the schema to refuse."""
    if get_origin(annotation) is tuple:
        if isinstance(value, str):
            value = [item.strip() for item in value.split(",") if item.strip()]
        items = value if isinstance(value, list | tuple) else [value]
        return [_typed(item, get_args(annotation)[0]) for item in items]
    if annotation is Path and isinstance(value, str | os.PathLike):
        folder = value.path.parent if isinstance(value, Written) else Path()
        return str(folder.absolute() / os.path.expanduser(value))  # noqa: PTH111 (never raises)
    if annotation is bool and isinstance(value, str):
        return TRUTH.get(value.lower(), value)
    if annotation in (int, float) and isinstance(value, str | Real) and not isinstance(value, bool):
        return _number(value)
    return value


def _number(value: str | Real) -> int | float | str:
    try:
        if isinstance(value, Integral) or str(value).isdecimal():
            return int(str(value))
        number = float(value)
    except ValueError:
        return str(value)
    return number if math.isfinite(number) else str(value)


def _native(value: Any, annotation: Any) -> Any:
    if get_origin(annotation) is tuple:
        return tuple(_native(item, get_args(annotation)[0]) for item in value)
    return annotation(value) if isinstance(annotation, type) else str(value)
